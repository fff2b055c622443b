package pitest_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pirig/pirig/internal/testutil/programs"
	"github.com/pirig/pirig/pitest"
)

// runConversation runs a test that starts pi once for each prompt, and returns its failures.
// The reply to each prompt must be "You said: <prompt>". The prompt "fail" fails the test.
func runConversation(t *testing.T, fixture string, mode pitest.Mode, prompts ...string) string {
	return failures(t, func(t testing.TB) {
		pi := pitest.New(t, fixture, pitest.RecordMode(mode))
		for _, prompt := range prompts {
			// JSON mode has no commands that race with the events, so equal conversations give equal transcripts.
			stdout, err := pi.Command("pi", "--mode", "json", "-p", prompt).Output()
			if !strings.Contains(string(stdout), `"You said: `+prompt+`"`) || prompt == "fail" {
				t.Fatalf("prompt %q: stdout %q, error %v", prompt, stdout, err)
			}
		}
	})
}

func assertConversationPasses(t *testing.T, fixture string, mode pitest.Mode, prompts ...string) {
	t.Helper()
	if actual := runConversation(t, fixture, mode, prompts...); actual != "" {
		t.Fatalf("%s in mode %q: %s", fixture, mode, actual)
	}
}

// readFiles returns the modification time and content of each file in directory, by name.
func readFiles(t *testing.T, directory string) map[string]string {
	entries, err := os.ReadDir(directory)
	if err != nil {
		t.Fatal(err)
	}
	files := map[string]string{}
	for _, entry := range entries {
		content, err := os.ReadFile(filepath.Join(directory, entry.Name()))
		info, infoErr := entry.Info()
		if err != nil || infoErr != nil {
			t.Fatal(err, infoErr)
		}
		files[entry.Name()] = info.ModTime().String() + "\n" + string(content)
	}
	return files
}

// setUpRecording makes realPi the pi that is recorded, by the pirig of the checkout.
func setUpRecording(t *testing.T, realPi string) {
	t.Setenv("PATH", programs.GetDirectory(t)+string(os.PathListSeparator)+os.Getenv("PATH"))
	t.Setenv("AGENTPROTO_PI_BIN", realPi)
	t.Setenv(pitest.EnvRecord, "")
}

// assertRecordModes records and replays a directory and a file with realPi, which must echo its prompt.
func assertRecordModes(t *testing.T, realPi string) {
	setUpRecording(t, realPi)
	directory, fileParent := filepath.Join(t.TempDir(), "chat"), filepath.Join(t.TempDir(), "new")
	file := filepath.Join(fileParent, "one.jsonl")
	assertConversationPasses(t, directory, pitest.RecordOnce, "a", "b", "c")
	assertConversationPasses(t, file, pitest.RecordOnce, "a")
	expected, expectedFile := readFiles(t, directory), readFiles(t, fileParent)

	assertConversationPasses(t, file, pitest.RecordReplace, "a")
	if diff := cmp.Diff(expectedFile, readFiles(t, fileParent)); diff != "" {
		t.Errorf("an equal recording changed the file:\n%s", diff)
	}
	assertConversationPasses(t, file, pitest.RecordReplace, "b")

	assertConversationPasses(t, directory, pitest.RecordReplace, "c", "b")
	actual := readFiles(t, directory)
	if len(actual) != 2 || actual["1.jsonl"] == expected["1.jsonl"] || actual["2.jsonl"] == "" {
		t.Errorf("expected a new 1.jsonl and the old 2.jsonl, actual %q", actual)
	}
	if diff := cmp.Diff(expected["2.jsonl"], actual["2.jsonl"]); diff != "" {
		t.Errorf("an equal recording changed 2.jsonl:\n%s", diff)
	}

	t.Setenv("AGENTPROTO_PI_BIN", filepath.Join(t.TempDir(), "missing"))
	assertConversationPasses(t, directory, pitest.RecordOnce, "c", "b")
	assertConversationPasses(t, file, pitest.RecordNone, "b")
}

func TestRecordModes(t *testing.T) {
	t.Setenv(pitest.EnvRecord, "")
	assertRecordModes(t, pitest.New(t, "").Path)
}

func TestRecordVariableOverridesTheMode(t *testing.T) {
	setUpRecording(t, pitest.New(t, "").Path)
	for _, testCase := range []struct {
		value           string
		mode            pitest.Mode
		expectedFailure string
	}{
		{"1", pitest.RecordNone, ""},
		{"once", "", ""},
		{"0", pitest.RecordReplace, "does not exist"},
		{"none", pitest.RecordOnce, "does not exist"},
		{"replac", "", `did you mean "replace"`},
	} {
		t.Setenv(pitest.EnvRecord, testCase.value)
		actual := runConversation(t, filepath.Join(t.TempDir(), "one.jsonl"), testCase.mode, "a")
		if (actual == "") != (testCase.expectedFailure == "") || !strings.Contains(actual, testCase.expectedFailure) {
			t.Errorf("%+v: actual failure %q", testCase, actual)
		}
	}
}

func TestFailedRecordingChangesNoFile(t *testing.T) {
	setUpRecording(t, pitest.New(t, "").Path)
	directory := t.TempDir()
	file, dataFile := filepath.Join(directory, "one.jsonl"), filepath.Join(directory, "rows.jsonl")
	assertConversationPasses(t, file, pitest.RecordOnce, "a")
	if err := os.WriteFile(dataFile, []byte(`{"row":1}`), 0o600); err != nil {
		t.Fatal(err)
	}
	expected := readFiles(t, directory)
	for _, testCase := range []struct{ fixture, prompts, expectedFailure string }{
		{file, "fail", `prompt "fail"`},
		{file, "a b", "name a directory"},
		{file, "", "nothing started pi"},
		{dataFile, "a", "rows.jsonl is not a pirig transcript"},
		{directory, "a", "rows.jsonl is not a pirig transcript"},
	} {
		actual := runConversation(t, testCase.fixture, pitest.RecordReplace, strings.Fields(testCase.prompts)...)
		if !strings.Contains(actual, testCase.expectedFailure) || !cmp.Equal(expected, readFiles(t, directory)) {
			t.Errorf("%+v: actual failure %q, or a file changed", testCase, actual)
		}
	}
}
