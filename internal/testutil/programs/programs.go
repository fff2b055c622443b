// Package programs builds pirig and fakepi for the tests that start them as processes.
package programs

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/gofrs/flock"
)

// GetDirectory returns the directory that contains pirig and fakepi, built from the checkout.
// All test packages share it, so the programs are linked once for each change of the source.
func GetDirectory(t testing.TB) string {
	t.Helper()
	directory, err := buildOnce()
	if err != nil {
		t.Fatal(err)
	}
	return directory
}

var buildOnce = sync.OnceValues(func() (string, error) {
	root, err := runGo("", "list", "-m", "-f", "{{.Dir}}")
	if err != nil {
		return "", err
	}
	directory := filepath.Join(root, "bin", "test")
	if err := os.MkdirAll(directory, 0o755); err != nil {
		return "", err
	}
	lock := flock.New(directory + ".lock")
	if err := lock.Lock(); err != nil {
		return "", err
	}
	defer lock.Close()
	if _, err := runGo(root, "build", "-buildvcs=false", "-o", directory+string(filepath.Separator), "./cmd/pirig", "./fakepi"); err != nil {
		return "", err
	}
	return directory, registerSourceDirectories(root)
})

// registerSourceDirectories reads the directories of the programs' packages. go test tracks
// what a test reads, so a change to the programs invalidates the cached test result.
func registerSourceDirectories(root string) error {
	directories, err := runGo(root, "list", "-deps", "-f", "{{if and .Module .Module.Main}}{{.Dir}}{{end}}", "./cmd/pirig", "./fakepi")
	if err != nil {
		return err
	}
	for directory := range strings.SplitSeq(directories, "\n") {
		if _, err := os.ReadDir(directory); err != nil {
			return err
		}
	}
	_, err = os.Stat(filepath.Join(root, "go.mod"))
	return err
}

func runGo(workingDirectory string, args ...string) (string, error) {
	var stderr strings.Builder
	cmd := exec.Command("go", args...)
	cmd.Dir, cmd.Stderr = workingDirectory, &stderr
	stdout, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("go %s: %w\n%s", strings.Join(args, " "), err, stderr.String())
	}
	return strings.TrimSpace(string(stdout)), nil
}
