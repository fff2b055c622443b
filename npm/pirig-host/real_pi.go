package main

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"

	"github.com/tidwall/gjson"

	"github.com/pirig/pirig/client"
	"github.com/pirig/pirig/internal/backend"
	"github.com/pirig/pirig/internal/pi/record"
	"github.com/pirig/pirig/internal/sandbox"
	"github.com/pirig/pirig/internal/shim"
	"github.com/pirig/pirig/wire"
)

// driverOptions are the options of createPi for real pi and for runPrompt. Their paths are absolute.
type driverOptions struct {
	RealPi     string   `json:"realPi"`
	Extensions []string `json:"extensions"`
	Args       []string `json:"args"`
	Cwd        string   `json:"cwd"`
}

// copyHost returns a copy of this program, which is the proxy when it is started as the pi of a shim.
func (h *host) copyHost() (string, error) {
	path := filepath.Join(h.directory, "proxy")
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	return path, shim.CopyExecutable(self, path)
}

// selectBackend chooses between the fake and real pi, and prepares the client of runPrompt.
func (pi *instance) selectBackend(opts driverOptions) (err error) {
	if pi.piSandbox.Backend, err = sandbox.SelectBackend(opts.RealPi); err != nil {
		return err
	} else if len(opts.Extensions) > 0 && !pi.piSandbox.Backend.IsReal() {
		return errors.New(`"extensions" needs real pi: use the option realPi, or set ` + backend.EnvPi)
	}
	pi.driver, err = pi.piSandbox.NewDriver(opts.Cwd, opts.Extensions, opts.Args)
	return err
}

// callDriverMethod serves runPrompt, reset and getModelRequests.
func (pi *instance) callDriverMethod(method, firstArg, secondArg string) (wire.Raw, error) {
	switch method {
	case "reset":
		return "", pi.driver.Reset("scenario", firstArg)
	case "getModelRequests":
		if !pi.piSandbox.Backend.IsReal() {
			return "", errors.New("getModelRequests needs real pi: use the option realPi, or set " + backend.EnvPi)
		}
		requests, err := pi.piSandbox.Controller.GetModelRequests()
		return record.Encode(requests), err
	}
	var responses []client.Answer
	for _, value := range gjson.Parse(cmp.Or(secondArg, "[]")).Array() {
		var response client.Answer // null cancels the dialog
		if value.IsBool() {
			response = client.Confirm(value.Bool())
		} else if value.Type == gjson.String {
			response = client.Value(wire.Unquote(value.Raw))
		}
		responses = append(responses, response)
	}
	events, err := pi.driver.RunPrompt(firstArg, responses)
	return record.Encode(events), err
}
