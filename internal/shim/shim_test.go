package shim

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

// TestMain prints the settings if the test binary was started as a shim's pi.
func TestMain(m *testing.M) {
	if len(os.Args) == 2 && os.Args[1] == "print-settings" {
		settings, err := Current()
		if settings == nil {
			fmt.Print("no settings: ", err)
		} else {
			fmt.Print(settings.Env)
		}
		return
	}
	os.Exit(m.Run())
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func writeTestShim(t *testing.T, directory string) {
	t.Helper()
	if err := Write(directory, must(os.Executable()), Settings{Env: []string{"A=1"}}); err != nil {
		t.Fatal(err)
	}
}

func assertReadsSettings(t *testing.T, executable string) {
	t.Helper()
	const expected = "[A=1]"
	if actual, err := exec.Command(executable, "print-settings").Output(); err != nil || string(actual) != expected {
		t.Errorf("%s printed %q (%v), expected %q", executable, actual, err, expected)
	}
}

func TestExecutableNameIsCaseInsensitive(t *testing.T) {
	for _, directoryName := range []string{"bin", executableSubdirectory} {
		directory := filepath.Join(t.TempDir(), directoryName)
		writeTestShim(t, directory)
		path := Binary(directory)
		for _, name := range []string{"pi.EXE", "PI.exe"} {
			renamed := filepath.Join(filepath.Dir(path), name)
			if runtime.GOOS != "windows" {
				if err := os.Rename(path, renamed); err != nil {
					t.Fatal(err)
				}
			}
			path = renamed
			assertReadsSettings(t, path)
		}
	}
}

func TestFindRealPiSkipsEveryPathToTheShim(t *testing.T) {
	directory := t.TempDir()
	writeTestShim(t, directory)
	alias := strings.ToUpper(directory)
	if runtime.GOOS != "windows" {
		alias = filepath.Join(t.TempDir(), "link")
		if err := os.Symlink(directory, alias); err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv("PATH", alias+string(os.PathListSeparator)+filepath.Dir(Binary(directory)))
	if path, err := FindRealPi("", directory); err == nil {
		t.Errorf("FindRealPi returned %s, expected an error", path)
	}
}
