package controller

import (
	"slices"

	"github.com/pirig/pirig/internal/control"
	"github.com/pirig/pirig/internal/provider"
	"github.com/pirig/pirig/wire"
)

// SetScenario replaces the scenario of every process with one in JSON or YAML. name is for errors.
// It discards the commands, model requests and breakpoints so far, and what later processes would have been sent.
func (c *Controller) SetScenario(name, text string) error {
	document, err := c.convertToJSON(name, text)
	if err != nil {
		return err
	}
	err = c.synchronize(func() {
		c.setup = nil
		c.events = slices.DeleteFunc(c.events, func(e *event) bool {
			return e.Type == control.EventCommand || e.Type == control.EventModelRequest || e.Type == control.EventBreakpoint
		})
	})
	if err != nil {
		return err
	}
	return c.callAll(control.Request{Type: control.RequestSetScenario, Scenario: wire.Raw(document)})
}

// GetModelRequests returns the requests that real pi has sent to the loopback model.
func (c *Controller) GetModelRequests() (requests []provider.Request, err error) {
	err = c.synchronize(func() {
		for _, e := range c.events {
			if e.Type == control.EventModelRequest && e.Request != nil {
				requests = append(requests, *e.Request)
			}
		}
	})
	return requests, err
}
