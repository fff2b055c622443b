// Package generated checks that committed files match their generators, and rewrites them under go test -update.
package generated

import (
	"flag"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

var update = flag.Bool("update", false, "rewrite the generated files")

// AssertCurrent fails the test unless the file at path contains expected. With -update, it writes the file first.
func AssertCurrent(t *testing.T, path, expected string) {
	t.Helper()
	if *update {
		if err := os.WriteFile(path, []byte(expected), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	actual, err := os.ReadFile(path)
	if err != nil {
		t.Fatalf("%v; run this test with -update to create it", err)
	}
	if diff := cmp.Diff(strings.Split(expected, "\n"), strings.Split(string(actual), "\n")); diff != "" {
		t.Errorf("%s is stale; if the change is correct, run this test with -update (-expected +actual):\n%s", path, diff)
	}
}
