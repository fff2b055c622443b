// Package shim writes and reads a shim: a directory whose pi executable is the fake or the recorder.
package shim

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/pirig/pirig/internal/sys/textfile"
	"github.com/pirig/pirig/wire"
)

// SettingsFile is the name of the file in a shim directory that holds its [Settings].
const SettingsFile = "pirig-shim.json"

// Settings say what a shim's pi does.
type Settings struct {
	// Env holds NAME=value for the fake's settings. The process's own environment overrides them.
	Env []string `json:"env,omitempty"`
	// Pirig, if set, is the pirig command that runs instead of the fake. pi's arguments follow it.
	Pirig []string `json:"pirig,omitempty"`
	// RealPi, if set, is the JSON of the real pi that plays the fixture instead of the fake. See package backend.
	RealPi wire.Raw `json:"realPi,omitzero"`
}

// Current returns the settings of the shim that this process was started from, or nil if it is none.
// It reads them once, and the caller must not modify them.
func Current() (*Settings, error) { return readCurrentOnce() }

var readCurrentOnce = sync.OnceValues(readCurrent)

func readCurrent() (*Settings, error) {
	self, err := os.Executable()
	// A case-insensitive file system reports the name as the caller wrote it, such as pi.EXE from PATHEXT.
	if err != nil || strings.TrimSuffix(strings.ToLower(filepath.Base(self)), ".exe") != "pi" {
		return nil, nil
	}
	path := filepath.Join(getShimDirectory(self), SettingsFile)
	text, err := textfile.Read(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	} else if !wire.IsRecord(strings.TrimSpace(text)) {
		return nil, fmt.Errorf("%s is not a JSON object; run pirig shim again", path)
	}
	getStrings := func(key string) (values []string) {
		for _, v := range gjson.Get(text, key).Array() {
			values = append(values, v.Str)
		}
		return values
	}
	return &Settings{Env: getStrings("env"), Pirig: getStrings("pirig"), RealPi: wire.Raw(gjson.Get(text, "realPi").Raw)}, nil
}
