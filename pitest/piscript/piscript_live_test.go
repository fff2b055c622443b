//go:build live && unix

package piscript_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/pirig/pirig/internal/realpi"
	"github.com/pirig/pirig/internal/testutil/programs"
	"github.com/pirig/pirig/pitest"
	"github.com/pirig/pirig/pitest/piscript"
	"github.com/pirig/pirig/wire"
)

func TestScriptsRunOnRealPi(t *testing.T) {
	t.Setenv(pitest.EnvPi, "")
	pi, err := realpi.Install(t.Context(), wire.Newest.String(), os.Stderr)
	if err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, piscript.With(testscript.Params{Dir: "testdata/real_pi", Setup: func(env *testscript.Env) error {
		env.Setenv("HOME", env.WorkDir)
		env.Setenv("NEWEST", wire.Newest.String())
		return os.Symlink(pi.Argv[len(pi.Argv)-1], filepath.Join(env.WorkDir, "local-pi"))
	}}))
}

func TestPirigTestSelectsRealPiAndNamesSkips(t *testing.T) {
	newest, oldest := wire.Newest.String(), wire.Oldest.String()
	checkVersion := "\nexec pi --version\nstdout ^" + oldest + "$"
	for _, c := range []struct{ name, variable, script, expectedPattern string }{
		{"the variable selects real pi", oldest, "pi-fake" + checkVersion, "1 passed"},
		{"the variable overrides the flag", oldest, "pi-fake --pi " + newest + checkVersion, "1 passed"},
		{"a flag of the fake", "", "pi-fake --pi " + newest + " --seed 1\nexec false", `^skip .*\n +not supported on real pi: .*--seed.*\n0 passed, 0 failed, 1 skipped`},
		{"an added turn", newest, "pi-fake\npi-add-turn '{replies: [{tools: [{name: a, calls: [{name: bash}]}]}]}'\nexec false", `^skip .*\n +not supported on real pi: .*"calls"`},
		{"a position that the version lacks", oldest, "pi-fake --fault crash:at=agent_settled\nexec false", `^skip .*\n +not supported on real pi: .*agent_settled`},
	} {
		t.Run(c.name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "script.txtar")
			if err := os.WriteFile(path, []byte(c.script), 0o600); err != nil {
				t.Fatal(err)
			}
			cmd := exec.CommandContext(t.Context(), filepath.Join(programs.GetDirectory(t), "pirig"), "test", path)
			cmd.Env = append(os.Environ(), pitest.EnvPi+"="+c.variable)
			if output, err := cmd.CombinedOutput(); err != nil || !regexp.MustCompile(c.expectedPattern).Match(output) {
				t.Errorf("expected status 0 and a match of %q, actual error %v and output:\n%s", c.expectedPattern, err, output)
			}
		})
	}
}
