//go:build live

package parity

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/pirig/pirig/internal/realpi"
	"github.com/pirig/pirig/internal/shim"
	"github.com/pirig/pirig/replay"
	"github.com/pirig/pirig/wire"
)

// runClient runs a script of testdata/ with a shim of the fake first on PATH. The script fails by throwing.
func runClient(t *testing.T, v wire.Version, script string, args ...string) {
	dir, home := t.TempDir(), t.TempDir()
	fixture := must(filepath.Abs(filepath.Join("testdata", "clients.yaml")))
	settings := shim.Settings{Env: []string{replay.EnvFixture + "=" + fixture, replay.EnvVersion + "=" + v.String(), replay.EnvHome + "=" + home}}
	if err := shim.Write(dir, must(os.Executable()), settings); err != nil {
		t.Fatal(err)
	}
	// pi-acp asks npm for the newest pi when it starts.
	if err := os.WriteFile(filepath.Join(dir, "npm"), []byte("#!/bin/sh\nexit 1\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, "node", append([]string{must(filepath.Abs(filepath.Join("testdata", script))), shim.Script(dir)}, args...)...)
	cmd.Dir = createWorkDirectory(t)
	cmd.Env = []string{
		envFake + "=1", "HOME=" + home, "PI_CODING_AGENT_DIR=" + filepath.Join(home, "agent"), "PI_OFFLINE=1",
		"PATH=" + dir + string(filepath.ListSeparator) + os.Getenv("PATH"),
	}
	cmd.WaitDelay = time.Second
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, out)
	}
}

func TestPisOwnRpcClientRunsUnchanged(t *testing.T) {
	for _, v := range wire.Golden {
		t.Run(v.String(), func(t *testing.T) {
			t.Parallel()
			prog := must(realpi.Install(t.Context(), v.String(), os.Stderr))
			runClient(t, v, "rpc-client.mjs", prog.Argv[len(prog.Argv)-1])
		})
	}
}

func TestPiACPRunsUnchanged(t *testing.T) {
	packages := must(realpi.InstallPackages(t.Context(), os.Stderr, "pi-acp@0.0.34"))
	runClient(t, wire.Newest, "pi-acp.mjs", filepath.Join(packages, "node_modules", ".bin", "pi-acp"))
}
