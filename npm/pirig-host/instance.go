package main

import (
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/pirig/pirig/internal/pi/config"
	"github.com/pirig/pirig/internal/sandbox"
	"github.com/pirig/pirig/internal/transcriptdir"
	"github.com/pirig/pirig/replay"
)

// options are the options of createPi.
type options struct {
	Settings    []string           `json:"settings"` // the fake's, as NAME=value
	Scenario    string             `json:"scenario"` // JSON text
	Driver      driverOptions      `json:"driver"`
	RecordMode  string             `json:"recordMode"`
	WaitTimeout float64            `json:"waitTimeout"`
	Cwd         string             `json:"cwd"` // the test's
	Env         config.Environment `json:"env"` // the test's
}

// An instance is the pi of one test.
type instance struct {
	piSandbox      *sandbox.Sandbox
	driver         *sandbox.Driver // nil while real pi is being recorded
	env            map[string]string
	stopProcesses  func() error
	recording      *transcriptdir.Recording // nil unless real pi is being recorded
	timelinePrefix string                   // random, because the temporary directory is shared
}

func newInstance(directory string, opts options) (*instance, error) {
	piSandbox, err := sandbox.New(directory)
	if err != nil {
		return nil, err
	}
	pi := &instance{piSandbox: piSandbox, env: map[string]string{}, stopProcesses: sync.OnceValue(piSandbox.Close), timelinePrefix: "pirig-timeline-" + rand.Text()[:10]}
	isRecording, err := opts.shouldRecord()
	if err := errors.Join(err, pi.addLookupEnv(opts.Env)); err != nil {
		return nil, err
	} else if isRecording {
		return pi, pi.startRecording(opts)
	}
	if err := errors.Join(pi.addIsolationEnv(), pi.selectBackend(opts.Driver)); err != nil {
		return nil, err
	}
	piSandbox.ScrubsOnRead = true
	if opts.Scenario != "" {
		path := filepath.Join(directory, "scenario.json")
		opts.Settings = append(opts.Settings, replay.EnvFixture+"="+path)
		if err := os.WriteFile(path, []byte(opts.Scenario), 0o600); err != nil {
			return nil, err
		}
	}
	if err := piSandbox.InstallSelf(opts.Settings); err != nil {
		return nil, err
	}
	if opts.WaitTimeout > 0 {
		piSandbox.Controller.Timeout = time.Duration(opts.WaitTimeout * float64(time.Millisecond))
	}
	return pi, nil
}

// addLookupEnv adds the variables through which clients find pi, and empties those of testEnv that would override its settings.
func (pi *instance) addLookupEnv(testEnv config.Environment) error {
	for _, entry := range testEnv {
		if name, _, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "FAKEPI_") {
			pi.env[name] = ""
		}
	}
	entries, err := pi.piSandbox.Env(testEnv.Get("PATH"))
	for _, entry := range entries {
		name, value, _ := strings.Cut(entry, "=")
		pi.env[name] = value
	}
	return err
}

// addIsolationEnv adds the variables that keep a client away from the user's files and from the network.
// pi-acp, for example, writes to ~/.pi and runs "npm view" to look for a newer pi.
func (pi *instance) addIsolationEnv() error {
	home := filepath.Join(filepath.Dir(pi.piSandbox.Bin), "home")
	agentDirectory := filepath.Join(home, ".pi", "agent")
	pi.env["HOME"] = home
	pi.env["USERPROFILE"] = home
	pi.env["PI_CODING_AGENT_DIR"] = agentDirectory
	pi.env["PI_CODING_AGENT_SESSION_DIR"] = ""
	pi.env["PI_OFFLINE"] = "1"
	pi.env["npm_config_offline"] = "true"
	pi.env["npm_config_update_notifier"] = "false"
	pi.env["npm_config_cache"] = filepath.Join(home, ".npm")
	return os.MkdirAll(agentDirectory, 0o700)
}
