// Package launcher prepares real pi on a scripted model for a test.
package launcher

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pirig/pirig/internal/realpi"
	"github.com/pirig/pirig/scenario"
	"github.com/pirig/pirig/wire"
)

// Start installs a version of pi, and serves s as its model until the test ends.
func Start(t *testing.T, version wire.Version, s *scenario.Scenario, options realpi.Options) *realpi.Pi {
	t.Helper()
	program, err := realpi.Install(t.Context(), version.String(), t.Output())
	if err != nil {
		t.Fatal(err)
	}
	pi, err := realpi.Start(program, s, options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := pi.Close(); err != nil {
			t.Error(err)
		}
	})
	return pi
}

// WriteScript writes a POSIX shell script named pi in a new directory, and returns its path. The script
// runs the newest pi with only its scratch environment, and with s as its model until the test ends.
func WriteScript(t *testing.T, s *scenario.Scenario) string {
	t.Helper()
	pi := Start(t, wire.Newest, s, realpi.Options{})
	script := "#!/bin/sh\nexec env -i"
	for _, word := range slices.Concat(pi.Env, pi.Argv) {
		script += " '" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	}
	path := filepath.Join(t.TempDir(), "pi")
	if err := os.WriteFile(path, []byte(script+` "$@"`+"\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	return path
}
