package recorder_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/tidwall/gjson"

	"github.com/pirig/pirig/golden"
	"github.com/pirig/pirig/recorder"
	"github.com/pirig/pirig/transcript"
	"github.com/pirig/pirig/wire"
)

func importText(t *testing.T, text string) (*transcript.Transcript, recorder.Imported, error) {
	o := recorder.ImportOptions{Input: filepath.Join(t.TempDir(), "in"), Output: filepath.Join(t.TempDir(), "out.jsonl.gz")}
	if err := os.WriteFile(o.Input, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	result, err := recorder.Import(o)
	if err != nil {
		return nil, result, err
	}
	return read(t, o.Output), result, nil
}

// outline gives a line to each event and to each command that is not a query.
// How text is cut into deltas, and how blocks overlap, is left out unless exact is set.
func outline(tr *transcript.Transcript, exact bool) (lines []string) {
	for _, e := range tr.Entries {
		kind := wire.KindOf(e.Data)
		switch {
		case e.Kind != transcript.In && e.Kind != transcript.Out, wire.IsQuery(kind), wire.IsQuery(gjson.Get(e.Data, "command").Str):
		case !exact && (wire.TypeOf(e.Data) == wire.TypeMessageUpdate || kind == wire.TypeToolUpdate):
		case e.Kind == transcript.In:
			lines = append(lines, "> "+kind+" "+wire.StringAt(e.Data, "message"))
		case exact:
			lines = append(lines, e.Data)
		default:
			lines = append(lines, kind+gjson.Get(e.Data, `[message.role,command,willRetry,reason,attempt,success,aborted,messages.#,toolResults.#]`).Raw)
		}
	}
	return lines
}

func TestALogOfStdoutGetsItsCommandsBack(t *testing.T) {
	for _, v := range wire.Golden {
		for _, name := range []string{"tool", "unicode", "steer", "follow-up", "abort-in-text", "abort-in-tool", "abort-in-retry-wait", "overflow", "extension-continues", "dialog"} {
			expected, err := golden.Read(v.String(), name)
			if err != nil {
				t.Fatal(err)
			}
			actual, _, err := importText(t, stream(expected, transcript.Out))
			if err != nil {
				t.Fatal(err)
			}
			// When a command was sent is a race. What was sent, and what came back, are not.
			for _, sent := range []bool{true, false} {
				other := func(line string) bool { return strings.HasPrefix(line, ">") != sent }
				if diff := cmp.Diff(slices.DeleteFunc(outline(expected, true), other), slices.DeleteFunc(outline(actual, true), other)); diff != "" {
					t.Errorf("%s/%s:\n%s", v, name, diff)
				}
			}
			expectedVersion := strings.Replace(expected.Pi, "1.12.0", "1.11.0", 1)                                          // the oldest of the versions with the same records
			if actual.Pi != expectedVersion && strings.Contains(stream(expected, transcript.Out), wire.TypeMessageUpdate) { // else 0.80.6 and 0.84.0 are alike
				t.Errorf("%s/%s was taken for pi %s", v, name, actual.Pi)
			}
			if lines := outline(actual, false); strings.HasPrefix(name, "abort") {
				next := lines[slices.Index(lines, "> abort ")+1]
				if expected := map[string]string{"abort-in-text": "message_end", "abort-in-tool": "tool_execution_end", "abort-in-retry-wait": "auto_retry_end"}[name]; !strings.HasPrefix(next, expected) {
					t.Errorf("%s/%s: the abort stands before %s, not %s", v, name, next, expected)
				}
			}
		}
	}
}

func TestALogOfJSONModeGetsAPromptAndItsAck(t *testing.T) {
	for _, v := range wire.Golden {
		recorded, err := golden.Read(v.String(), "json-mode")
		if err != nil {
			t.Fatal(err)
		}
		actual, result, err := importText(t, stream(recorded, transcript.Out))
		if err != nil {
			t.Fatal(err)
		}
		expected := append([]string{"> prompt " + recorded.Argv[len(recorded.Argv)-1], `response["prompt",true]`}, outline(recorded, false)[1:]...)
		if diff := cmp.Diff(expected, outline(actual, false)); diff != "" || result.Prompts != 1 {
			t.Errorf("%s: %d prompts\n%s", v, result.Prompts, diff)
		}
	}
}

const sessionHeader = `{"type":"session","version":3,"id":"s","timestamp":"2026-01-01T00:00:00Z","cwd":"/Users/bo/app"}` + "\n"

func entry(id, parent, message string) string {
	return fmt.Sprintf(`{"type":"message","id":%q,"parentId":%s,"timestamp":"2026-01-01T00:00:0%sZ","message":%s}`+"\n", id, parent, id, message)
}

func TestASessionGivesItsCurrentBranchScrubbed(t *testing.T) {
	token := "ghp_" + "Zx81kQp0Lm3Vb7Nc2Rt5Yw9Hd4Gf6Js8Ae1U"
	text := sessionHeader +
		entry("1", "null", `{"role":"user","content":"read /Users/bo/app/a and /Users/bo/b"}`) +
		entry("2", `"1"`, `{"role":"assistant","content":[{"type":"text","text":"abandoned"}],"stopReason":"stop"}`) +
		entry("3", `"1"`, `{"role":"assistant","content":[{"type":"text","text":"It is\n`+token+`"}],"stopReason":"stop"}`) +
		`{"type":"label","id":"4","parentId":"3"}` + "\n" + `{"type":"mess`
	expected, _, _ := importText(t, text)
	actual, result, err := importText(t, "\uFEFF"+strings.ReplaceAll(text, "\n", "\r\n"))
	if err != nil {
		t.Fatal(err)
	}
	data := string(actual.Bytes())
	if data != string(expected.Bytes()) || len(result.Notes) != 3 || strings.Contains(data, "abandoned") || strings.Contains(data, token[4:12]) ||
		!strings.Contains(data, `{"ms":1000,"in":{"id":"2","type":"prompt","message":"read /__CWD__/a and /__HOME__/b"}}`) || !strings.Contains(data, `"delta":"It is\n"`) {
		t.Errorf("notes %q; actual:\n%s", result.Notes, data)
	}
}

func TestImportSaysWhatIsWrongWithItsInput(t *testing.T) {
	for text, expected := range map[string]string{
		"":                              "in:1: no conversation found",
		"hello\n":                       "in:1: no conversation found",
		sessionHeader:                   "in:1: no conversation found",
		`{"pirig":1}`:                   "is a transcript already",
		"\n" + strings.Repeat("[", 1e6): "in:2: JSON is nested too deeply",
	} {
		if _, _, err := importText(t, text); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("%.60q: actual %v, expected %s", text, err, expected)
		}
	}
}

func TestImportReportsWhatItSkippedOrInferredAndWhatTheClientMustSend(t *testing.T) {
	user := entry("1", "null", `{"role":"user","content":"hi"}`)
	for text, expected := range map[string]string{
		sessionHeader + "<<<<\n" + user:                                                         "in:2: the line is not a JSON object",
		sessionHeader + entry("2", `"2"`, `{"role":"user"}`):                                    `in:2: the entry's parent "2" is missing`,
		sessionHeader + user + entry("2", `"1"`, `{"role":"assistant","stopReason":"aborted"}`): `in:3: the client must send "abort" during the run of prompt 1`,
		sessionHeader + user + `{"type":"compaction","id":"2","parentId":"1"}`:                  `in:3: a session file does not have the reason for a compaction; "threshold" was inferred`,
		`{"type":"response","command":"get_state","success":true}`:                              "the input has no prompt",
	} {
		if _, result, err := importText(t, text); err != nil || !strings.Contains(strings.Join(result.Notes, "\n"), expected) {
			t.Errorf("%q: the notes are %q and the error is %v, expected the note %s", text, result.Notes, err, expected)
		}
	}
}

func TestAForkKeepsTheIntervalsOfItsEntries(t *testing.T) {
	actual, _, err := importText(t, strings.Replace(sessionHeader, "2026", "2027", 1)+
		entry("1", "null", `{"role":"user","content":"hi"}`)+entry("4", `"1"`, `{"role":"assistant","stopReason":"stop"}`))
	if err != nil {
		t.Fatal(err)
	}
	if first, last := actual.Entries[0].At, actual.Entries[len(actual.Entries)-1].At; first != 0 || last != 3*time.Second {
		t.Errorf("the times are from %v to %v, expected from 0s to 3s", first, last)
	}
}
