package scripts

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pirig/pirig/scenario"
	"github.com/pirig/pirig/transcript"
)

// releasedDirectory has files of pirig 0.1.0. Never regenerate them: they stand for the files that users have.
// That release wrote the transcripts, and wrote scenario.json from scenario.yaml.
const releasedDirectory = "testdata/0.1.0"

func TestReleasedTranscriptsOpenCompletely(t *testing.T) {
	for _, name := range []string{"recording.jsonl", "journal.jsonl", "import.jsonl"} {
		path := filepath.Join(releasedDirectory, name)
		if actual := must(transcript.ReadFile(path)).Bytes(); !bytes.Equal(actual, must(os.ReadFile(path))) {
			t.Errorf("%s changes when it is read and written:\n%s", name, actual)
		}
	}
}

func TestReleasedScenariosOpenCompletely(t *testing.T) {
	expected := bytes.TrimSpace(must(os.ReadFile(filepath.Join(releasedDirectory, "scenario.json"))))
	for _, name := range []string{"scenario.yaml", "scenario.json"} {
		if actual := must(must(scenario.ReadFile(filepath.Join(releasedDirectory, name))).JSON()); !bytes.Equal(actual, expected) {
			t.Errorf("%s:\nexpected %s\n  actual %s", name, expected, actual)
		}
	}
}

func TestReleasedFilesPlay(t *testing.T) {
	type conversation struct{ prompts, expectedLines []string }
	list := conversation{[]string{"list the files"}, []string{`[tool-call: bash {"command":"ls"}]`, "There is one file.", "[turn-end: completed]"}}
	listAndDeploy := conversation{[]string{"list the files", "/deploy"}, []string{
		"Running 😀.", `[tool-call: read {"path":"a.txt","offset":1.5,"tags":["007","x: y",null]}]`, `[retry 1: 503: {"message":"overloaded"}]`,
		"There is one file.", "[turn-end: completed]", "Deployed up to the limit", "[compaction: overflow]", "[turn-end: max_turns]",
	}}
	for name, c := range map[string]conversation{
		"recording.jsonl": list, "import.jsonl": list, "journal.jsonl": listAndDeploy, "scenario.yaml": listAndDeploy, "scenario.json": listAndDeploy,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			output := runPirig(t, append([]string{"run", "--strict", "--home", t.TempDir(), "--fixture", filepath.Join(releasedDirectory, name)}, c.prompts...)...)
			assertContainsInOrder(t, output, c.expectedLines...)
		})
	}
}

func assertContainsInOrder(t *testing.T, output string, expectedTexts ...string) {
	t.Helper()
	remaining := output
	for _, expected := range expectedTexts {
		var found bool
		if _, remaining, found = strings.Cut(remaining, expected); !found {
			t.Fatalf("expected %q at its position in the output:\n%s", expected, output)
		}
	}
}
