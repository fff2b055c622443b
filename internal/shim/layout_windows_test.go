package shim

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func TestShimHasPiExeOnlyWhileAnotherIsOnPath(t *testing.T) {
	directory := t.TempDir()
	installation := t.TempDir()
	t.Setenv("PATH", directory+";"+installation)
	standalone := filepath.Join(installation, "pi.exe")
	if err := os.WriteFile(standalone, nil, 0o700); err != nil {
		t.Fatal(err)
	}
	writeTestShim(t, directory)
	assertReadsSettings(t, filepath.Join(directory, "pi.exe"))

	if err := os.Remove(standalone); err != nil {
		t.Fatal(err)
	}
	writeTestShim(t, directory)
	var actual []string
	for _, entry := range must(os.ReadDir(directory)) {
		actual = append(actual, entry.Name())
	}
	expected := []string{"libexec", "pi", "pi.cmd", "pi.js", "pi.ps1", SettingsFile}
	if !slices.Equal(actual, expected) {
		t.Errorf("the shim has %q, expected %q", actual, expected)
	}
	assertReadsSettings(t, BatchFile(directory))
}
