package cli_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/pirig/pirig/cmd/pirig/internal/cli"
)

func TestMain(m *testing.M) {
	pirig := func() { os.Exit(cli.Main(os.Args[1:])) }
	testscript.Main(m, map[string]func(){"pirig": pirig, "pi": pirig}) // a shim is a copy named pi
}

// TestCommands runs the commands that write and read transcripts.
func TestCommands(t *testing.T) {
	testscript.Run(t, testscript.Params{Dir: "testdata", Setup: func(env *testscript.Env) error {
		golden, err := filepath.Abs("../../../../golden")
		env.Setenv("GOLDEN", golden)
		env.Setenv("HOME", filepath.Join(env.WorkDir, "home"))
		return err
	}})
}
