package client_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/pirig/pirig/client"
	"github.com/pirig/pirig/mapper"
)

func TestDefaultIdleTimeoutExceedsTheRequestTimeoutOfPi(t *testing.T) {
	const userDirectory, hourSettings = ".pi/agent", `{"httpIdleTimeoutMs":3600000}`
	for name, c := range map[string]struct {
		directory, settings string
		args, env           []string
		expected            time.Duration
	}{
		"no settings":      {expected: 10 * time.Minute},
		"shorter":          {directory: userDirectory, settings: `{"httpIdleTimeoutMs":1000}`, expected: 10 * time.Minute},
		"user":             {directory: userDirectory, settings: hourSettings, expected: 2 * time.Hour},
		"project":          {directory: ".pi", settings: hourSettings, expected: 2 * time.Hour},
		"variable":         {directory: "other", settings: hourSettings, env: []string{"PI_CODING_AGENT_DIR=~/other"}, expected: 2 * time.Hour},
		"flag":             {directory: "other", settings: hourSettings, args: []string{"--agent-dir", "other"}, expected: 2 * time.Hour},
		"provider retries": {directory: userDirectory, settings: `{"retry":{"provider":{"timeoutMs":600000,"maxRetries":2}}}`, expected: time.Hour},
		"disabled":         {directory: userDirectory, settings: `{"httpIdleTimeoutMs":"disabled"}`, expected: client.Never},
		"zero":             {directory: userDirectory, settings: `{"httpIdleTimeoutMs":0}`, expected: client.Never},
	} {
		t.Run(name, func(t *testing.T) {
			home := t.TempDir()
			directory := filepath.Join(home, c.directory)
			if err := os.MkdirAll(directory, 0o700); err != nil {
				t.Fatal(err)
			}
			if err := os.WriteFile(filepath.Join(directory, "settings.json"), []byte(c.settings), 0o600); err != nil {
				t.Fatal(err)
			}
			runWithMockPi(t, client.Options{Dir: home, Args: c.args, Env: append(c.env, "HOME="+home)}, func(p *mockPi) {
				turn := p.startTurn(p.Context(), "a")
				if c.expected != client.Never {
					p.expectEndAfter(turn, c.expected)
					return
				}
				time.Sleep(1000 * time.Hour)
				p.finishTurn()
				expectTurn(p, turn, mapper.Completed, "a")
			})
		})
	}
}
