package parity

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/pirig/pirig/internal/pi/record"
	"github.com/pirig/pirig/internal/realpi"
	"github.com/pirig/pirig/recorder"
	"github.com/pirig/pirig/transcript"
	"github.com/pirig/pirig/wire"
)

// A storedSession is a session file, and the text of each message that real pi has after it opens the file.
type storedSession struct{ name, text, expected string }

// formatSession returns a session file. An element of entries is the JSON members of an entry, or the text of
// a user message (q...) or of an assistant message (a...), or a truncated line ({...). Entry ids count from 1.
func formatSession(version int, entries ...string) string {
	const timestamp = `"timestamp":"2026-01-01T00:00:00.000Z"`
	lines, entryCount := []string{fmt.Sprintf(`{"type":"session","version":%d,"id":"s",%s}`, version, timestamp)}, 0
	if version == 1 {
		lines[0] = strings.Replace(lines[0], `"version":1,`, "", 1)
	}
	for _, members := range entries {
		message := `"type":"message","message":{"content":` + string(record.EncodeContent(members)) + `,"timestamp":1,`
		switch members[0] {
		case '{':
			lines = append(lines, members)
			continue
		case 'q':
			members = message + `"role":"user"}`
		case 'a':
			members = message + `"role":"assistant","api":"openai-completions","provider":"lab","model":"basic","stopReason":"stop","usage":` + string(record.Encode(record.Usage{})) + "}"
		}
		entryCount++
		if version > 1 {
			members += fmt.Sprintf(`,"id":"%08d","parentId":`, entryCount) + strings.Replace(fmt.Sprintf(`"%08d"`, entryCount-1), `"00000000"`, "null", 1)
		}
		lines = append(lines, "{"+members+","+timestamp+"}")
	}
	return strings.Join(lines, "\n") + "\n"
}

func listStoredSessions() []storedSession {
	const compaction = `"type":"compaction","summary":"summary","tokensBefore":9,`
	const hook = `"type":"message","message":{"role":"hookMessage","customType":"x","content":"hook","display":true,"timestamp":1}`
	const edit = `"type":"context_edit","targetId":"00000002","replacement":`
	return []storedSession{
		{"version 1", formatSession(1, "q1", "a1", "q2", "a2"), "q1 a1 q2 a2"},
		{"version 1 compaction", formatSession(1, "q1", "a1", "q2", "a2", compaction+`"firstKeptEntryIndex":3`, "q3", "a3"), "summary q2 a2 q3 a3"},
		{"version 2", formatSession(2, "q1", hook, "a1"), "q1 hook a1"},
		{"compaction", formatSession(3, "q1", "a1", "q2", "a2", compaction+`"firstKeptEntryId":"00000003"`, "q3", "a3"), "summary q2 a2 q3 a3"},
		{"kept entry is no message", formatSession(3, "q1", "a1", `"type":"session_info","name":"n"`, "q2", "a2", compaction+`"firstKeptEntryId":"00000003"`), "summary q2 a2"},
		{"nothing is kept", formatSession(3, "q1", "a1", compaction+`"firstKeptEntryId":"00000003"`, "q2", "a2"), "summary q2 a2"},
		{"truncated line", formatSession(3, "q1", "a1", `{"type":"mess`, "q2", "a2"), "q1 a1 q2 a2"},
		{"missing parent", strings.Replace(formatSession(3, "q1", "a1", "q2", "a2"), `"id":"00000002"`, `"id`, 1), "q2 a2"},
		{"omitted message", formatSession(3, "q1", "a1", "q2", "a2", edit+"null"), "q1 q2 a2"},
		{"replaced message", formatSession(3, "q1", "a1", "q2", "a2", edit+`{"content":"edited"}`), "q1 edited q2 a2"},
	}
}

// getMessages takes steps, and returns the response to a subsequent get_messages.
func getMessages(t *testing.T, target realpi.Target, steps ...realpi.Step) *transcript.Transcript {
	t.Helper()
	observed, err := realpi.Drive(t.Context(), target, append(steps, realpi.Call(wire.CmdGetMessages))...)
	if err != nil {
		t.Fatal(err)
	}
	observed.Entries = slices.DeleteFunc(observed.Entries, func(e transcript.Entry) bool { return wire.StringAt(e.Data, "command") != wire.CmdGetMessages })
	return observed
}

// resumeSession returns the response to get_messages after target has opened a copy of a session file.
func resumeSession(t *testing.T, target realpi.Target, text string) *transcript.Transcript {
	target.Args = []string{"--mode", "rpc", "--session", writeFixture(t, "session.jsonl", []byte(text))}
	return getMessages(t, target)
}

// replayImport imports a session file, sends the inferred commands to the fake, and returns the response to get_messages.
func replayImport(t *testing.T, directory, text string) *transcript.Transcript {
	options := recorder.ImportOptions{Input: writeFixture(t, "session.jsonl", []byte(text)), Output: filepath.Join(t.TempDir(), "import.jsonl"), NoScrub: true}
	must(recorder.Import(options))
	var steps []realpi.Step
	for _, e := range must(transcript.ReadFile(options.Output)).Entries {
		if e.Kind == transcript.In && wire.TypeOf(e.Data) == wire.CmdPrompt {
			steps = append(steps, realpi.Idle(), realpi.Send(e.Data), realpi.AwaitResponses())
		} else if e.Kind == transcript.In {
			steps = append(steps, realpi.Send(e.Data))
		}
	}
	return getMessages(t, fake(t, wire.Newest, directory, options.Output), append(steps, realpi.Idle())...)
}

func joinMessageTexts(response *transcript.Transcript) string {
	var texts []string
	for message := range gjson.Get(response.Entries[0].Data, "data.messages").Values() {
		texts = append(texts, cmp.Or(message.Get("summary").Str, record.ParseMessage(wire.Raw(message.Raw)).GetText()))
	}
	return strings.Join(texts, " ")
}

func TestStoredSessionsResumeAndImportWithTheirMessages(t *testing.T) {
	for _, s := range listStoredSessions() {
		t.Run(s.name, func(t *testing.T) {
			t.Parallel()
			directory := createWorkDirectory(t)
			if actual := joinMessageTexts(resumeSession(t, fake(t, wire.Newest, directory, ""), s.text)); actual != s.expected {
				t.Errorf("the resumed messages are %q, expected %q", actual, s.expected)
			}
			if actual := joinMessageTexts(replayImport(t, directory, s.text)); actual != s.expected {
				t.Errorf("the imported messages are %q, expected %q", actual, s.expected)
			}
		})
	}
}

func TestAPromptEndsAHeldSummaryBeforeCompactionRefusesPrompts(t *testing.T) {
	fixture := writeFixture(t, "held.yaml", []byte("settings: {compaction: {keepRecentTokens: 5}}\nsummary: {say: Held., hold: true}\nturns: [{repeat: true, replies: [{say: An answer.}]}]"))
	actual := joinMessageTexts(getMessages(t, fake(t, wire.Version{Minor: 83}, createWorkDirectory(t), fixture),
		realpi.Prompt("one"), realpi.Idle(), realpi.Prompt("a question of five tokens"), realpi.Idle(),
		realpi.Post(wire.CmdCompact), realpi.Await(wire.TypeCompactionStart, 1), realpi.Prompt("three"), realpi.AwaitResponses()))
	if !strings.HasPrefix(actual, "Held.") {
		t.Errorf("the messages are %q, expected the summary first", actual)
	}
}
