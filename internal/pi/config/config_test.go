package config_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/pirig/pirig/internal/pi/args"
	"github.com/pirig/pirig/internal/pi/config"
)

func TestAgentDirectoryFollowsFlagThenVariableThenDefault(t *testing.T) {
	home, cwd := t.TempDir(), t.TempDir()
	for _, c := range []struct{ argv, variable, expected string }{
		{"", "", filepath.Join(home, ".pi", "agent")},
		{"", "~/a", filepath.Join(home, "a")},
		{"", "~a", filepath.Join(cwd, "~a")},
		{"--agent-dir b", "~/a", filepath.Join(cwd, "b")},
		{"-- --agent-dir b", cwd, cwd},
	} {
		p := config.Process{Args: args.Parse(strings.Fields(c.argv)), Cwd: cwd, Env: []string{"PI_CODING_AGENT_DIR=overridden", "HOME=" + home, "PI_CODING_AGENT_DIR=" + c.variable}}
		if actual := p.GetAgentDirectory(); actual != c.expected {
			t.Errorf("%+v: the agent directory is %s", c, actual)
		}
	}
}
