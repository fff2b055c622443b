// Package scripts holds scenarios that drive the built programs. "pirig test scripts" runs them too, with fakepi on PATH.
package scripts

import (
	"flag"
	"os"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/pirig/pirig/internal/testutil/programs"
	"github.com/pirig/pirig/pitest/piscript"
)

var update = flag.Bool("update", false, "write the actual output into the scripts")

func TestScripts(t *testing.T) {
	bin := programs.GetDirectory(t)
	root, err := filepath.Abs("..")
	if err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, piscript.With(testscript.Params{
		Dir: ".", UpdateScripts: *update,
		Setup: func(env *testscript.Env) error {
			env.Setenv("PATH", bin+string(os.PathListSeparator)+env.Getenv("PATH"))
			env.Setenv("HOME", filepath.Join(env.WorkDir, ".home"))
			env.Setenv("ROOT", root)
			return nil
		},
	}))
}
