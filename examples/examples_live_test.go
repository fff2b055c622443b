//go:build live

package examples

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pirig/pirig/internal/realpi"
	"github.com/pirig/pirig/internal/testutil/programs"
	"github.com/pirig/pirig/pitest"
	"github.com/pirig/pirig/wire"
)

// It needs node, python3 and actionlint on PATH. The Go example is an ordinary test.
func TestExamples(t *testing.T) {
	bin := programs.GetDirectory(t)
	packages, err := realpi.InstallPackages(t.Context(), os.Stderr, "pi-acp@0.0.34")
	if err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", strings.Join([]string{bin, filepath.Join(packages, "node_modules", ".bin"), os.Getenv("PATH")}, string(os.PathListSeparator)))
	t.Setenv("PYTHONDONTWRITEBYTECODE", "1")
	for _, example := range []struct{ dir, command, expected string }{
		{"node", "pirig conform --baseline known.txt -- node ask.mjs {prompt}", " 0 failed"},
		{"python", "python3 -m unittest", "Ran 5 tests"},
		{"python", "pirig conform --baseline known.txt -- python3 ask.py {prompt}", " 0 failed"},
		{".", "pirig test script", "1 passed"},
		{"github", "actionlint conform.yml", ""},
	} {
		t.Run(example.command, func(t *testing.T) {
			args := strings.Fields(example.command)
			cmd := exec.CommandContext(t.Context(), args[0], args[1:]...)
			cmd.Dir = example.dir
			if out, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(out), example.expected) {
				t.Errorf("%v\n%s", err, out)
			}
		})
	}
}

// The tests of tools/npmpack do the same for the TypeScript examples.
func TestGoExamplesPassOnRealPi(t *testing.T) {
	const expectedPassCount = 2 + 3 + 4 // in the order of the packages; subtests and their parent count
	for _, version := range []wire.Version{wire.Oldest, wire.Newest} {
		t.Run(version.String(), func(t *testing.T) {
			cmd := exec.CommandContext(t.Context(), "go", "test", "-tags=live", "-count=1", "-v", "./go", "./piacp", "./extension")
			cmd.Env = append(os.Environ(), pitest.EnvPi+"="+version.String())
			output, err := cmd.CombinedOutput()
			passCount, skipCount := strings.Count(string(output), "--- PASS"), strings.Count(string(output), "--- SKIP")
			if err != nil || passCount != expectedPassCount || skipCount != 0 {
				t.Errorf("expected %d passed and 0 skipped tests, actual %d and %d with error %v:\n%s", expectedPassCount, passCount, skipCount, err, output)
			}
		})
	}
}
