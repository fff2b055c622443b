package scripts

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/pirig/pirig/internal/shim"
	"github.com/pirig/pirig/internal/testutil/programs"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// runPirig runs the built pirig, which must succeed, and returns its stdout and stderr.
func runPirig(t *testing.T, args ...string) string {
	t.Helper()
	output, err := exec.Command(filepath.Join(programs.GetDirectory(t), "pirig"), args...).CombinedOutput()
	if err != nil {
		t.Fatalf("pirig %q: %v\n%s", args, err, output)
	}
	return string(output)
}

func TestShimIsNotLinkedToTheInstallation(t *testing.T) {
	installation := programs.GetDirectory(t)
	for _, flags := range [][]string{nil, {"--record", t.TempDir(), "--seed", "1"}} {
		directory := t.TempDir()
		runPirig(t, append([]string{"shim", directory}, flags...)...)
		for _, entry := range must(os.ReadDir(installation)) {
			if os.SameFile(must(entry.Info()), must(os.Stat(shim.Binary(directory)))) {
				t.Errorf("shim %q: pi is a hard link to %s", flags, entry.Name())
			}
		}
	}
}

func TestScriptProgramsAreNotLinkedToTheInstallation(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the script needs sh")
	}
	installed := filepath.Join(programs.GetDirectory(t), "pirig")
	const isSeparate = `for name in pi pirig; do if test "$(command -v $name)" -ef "$0"; then exit 1; fi; done`
	script := filepath.Join(t.TempDir(), "link.txtar")
	if err := os.WriteFile(script, []byte("pi-fake\nexec sh -c '"+isSeparate+"' '"+installed+"'\n"), fs.ModePerm); err != nil {
		t.Fatal(err)
	}
	runPirig(t, "test", script)
	runPirig(t, "conform", "--only", "plain", "--", "sh", "-c", `test "$1" -ef "$0" || pi -p "$2"`, installed, "{pi}", "{prompt}")
}
