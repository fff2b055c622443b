package conform

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"testing"
)

// preventRemoval makes [os.RemoveAll] fail on directory, even for root.
func preventRemoval(t *testing.T, directory string) error {
	if runtime.GOOS == "windows" {
		file, err := os.Create(filepath.Join(directory, "open"))
		t.Cleanup(func() { file.Close() })
		return err
	}
	parent := filepath.Dir(directory)
	return errors.Join(os.RemoveAll(parent), os.Symlink(parent, parent))
}

func TestCleanupErrorKeepsTheReport(t *testing.T) {
	temporaryDirectory := t.TempDir()
	t.Setenv("TMPDIR", temporaryDirectory)
	t.Setenv("TMP", temporaryDirectory)
	opts := options(t, false, "none", Plain)
	opts.Progress = func(int, int, string) {
		directories, err := filepath.Glob(filepath.Join(temporaryDirectory, "pirig-conform-*"))
		if err = errors.Join(err, preventRemoval(t, directories[0])); err != nil {
			t.Error(err)
		}
	}
	report := run(t, opts)
	if !report.OK() || report.Passed != 1 || report.CleanupError == nil {
		t.Errorf("the result is %q with the cleanup error %v, expected one pass and an error", report.Summary(), report.CleanupError)
	}
}
