package cli_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func TestRunPrintsAndCheckAcceptsTextWithoutDeltas(t *testing.T) {
	t.Parallel()
	golden, err := os.ReadFile("../../../../golden/1.11.0/tool.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	for removedDeltas, expected := range map[string]string{
		`"text_delta"`:     "Running.\nHello from pi.\n",
		`"delta":"Hello "`: "Running.\nfrom pi.\nHello from pi.\n",
	} {
		home := t.TempDir()
		fixture := filepath.Join(home, "fixture.jsonl")
		if err := os.WriteFile(fixture, regexp.MustCompile(".*"+removedDeltas+".*\n").ReplaceAll(golden, nil), 0o600); err != nil {
			t.Fatal(err)
		}
		cmd := exec.Command("pirig", "run", "--fixture", fixture, "run echo hi")
		cmd.Env = append(os.Environ(), "HOME="+home)
		if actual, err := cmd.Output(); err != nil || !strings.HasPrefix(string(actual), expected) {
			t.Errorf("run without %s: output %q, error %v; expected %q", removedDeltas, actual, err, expected)
		}
		if output, err := exec.Command("pirig", "check", fixture).CombinedOutput(); err != nil {
			t.Errorf("check without %s: %v: %s", removedDeltas, err, output)
		}
	}
}
