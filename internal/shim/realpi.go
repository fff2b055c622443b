package shim

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// FindRealPi returns the absolute path of the pi that a shim in directory records.
// name is a path or a name on PATH, and defaults to "pi". The shim's own pi is skipped.
func FindRealPi(name, directory string) (string, error) {
	name = cmp.Or(name, "pi")
	candidates := []string{name}
	if filepath.Base(name) == name {
		candidates = nil
		for _, pathEntry := range filepath.SplitList(os.Getenv("PATH")) {
			candidates = append(candidates, filepath.Join(pathEntry, name))
		}
	}
	for _, candidate := range candidates {
		path, err := filepath.Abs(candidate)
		if err == nil {
			path, err = exec.LookPath(path)
		}
		if err == nil && !isSameFile(getShimDirectory(path), directory) {
			return path, nil
		}
	}
	return "", fmt.Errorf("there is no real pi to record: %q was not found outside the shim's directory", name)
}

// isSameFile reports whether two paths name one existing file, despite links and letter case.
func isSameFile(firstPath, secondPath string) bool {
	first, firstErr := os.Stat(firstPath)
	second, secondErr := os.Stat(secondPath)
	return firstErr == nil && secondErr == nil && os.SameFile(first, second)
}
