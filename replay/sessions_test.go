package replay_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pirig/pirig/wire"
)

func TestASessionIsWrittenAsItGoesAndResumedEveryWay(t *testing.T) {
	home := t.TempDir()
	first := start(t, "--name demo", "HOME="+home)
	first.turn("remember this")
	state := first.call(wire.CmdGetState)
	id, file := state.Get("sessionId").Str, state.Get("sessionFile").Str
	if !strings.HasPrefix(file, filepath.Join(home, "sessions")) {
		t.Errorf("%s is not under the fake's home", file)
	}
	contains(t, "the file of a live process", read(t, file), "You said: remember this")
	first.end()
	for _, args := range []string{"--session " + file, "--session " + id, "--session " + id[:13], "--session-id " + id, "--continue", "-c"} {
		state := start(t, args, "HOME="+home).call(wire.CmdGetState)
		expect(t, args, state.Get("[sessionId,sessionFile,sessionName,messageCount]").Raw, `["`+id+`",`+wire.Quote(file)+`,"demo",3]`)
	}
	fork := start(t, "--fork "+id, "HOME="+home).call(wire.CmdGetState)
	if fork.Get("sessionId").Str == id || fork.Get("messageCount").Int() != 3 {
		t.Errorf("--fork gave %s", fork.Raw)
	}
}

func TestNoSessionWritesNothing(t *testing.T) {
	home := t.TempDir()
	p := start(t, "--no-session", "HOME="+home)
	p.turn("hi")
	expect(t, "sessionFile", p.call(wire.CmdGetState).Get("sessionFile").Exists(), false)
	if _, err := os.Stat(filepath.Join(home, "sessions")); err == nil {
		t.Error("a directory of sessions was made")
	}
}

func TestAFileThatPiHasWrittenToIsOnlyCopied(t *testing.T) {
	own := start(t, "")
	own.turn("one")
	text := read(t, own.call(wire.CmdGetState).Get("sessionFile").Str)
	pis := strings.ReplaceAll(text, " \n", "\n")
	for name, text := range map[string]string{
		"pi's":                       pis,
		"pi added to it":             strings.TrimSuffix(text, " \n") + "\n",
		"saved on Windows, and torn": "\uFEFF" + strings.ReplaceAll(pis, "\n", "\r\n") + `{"type":"mess`,
	} {
		path := write(t, "session.jsonl", text)
		p := start(t, "--session "+path)
		p.turn("two")
		state := p.call(wire.CmdGetState)
		expect(t, name+": the original", read(t, path), text)
		expect(t, name+": messages", state.Get("messageCount").Int(), 5)
		contains(t, name+": the copy", read(t, state.Get("sessionFile").Str), "You said: one", "You said: two")
	}
}

func TestSeededProcessesUnderOneHomeKeepTheirSessionsApart(t *testing.T) {
	home, ids := "HOME="+t.TempDir(), map[string]bool{}
	for range 3 {
		p := start(t, "", home, "SEED=1")
		p.turn("hi")
		ids[p.call(wire.CmdGetState).Get("sessionId").Str] = true
	}
	expect(t, "sessions", len(ids), 3)
}

func TestTheReportedSessionFileIsNeverTheFixture(t *testing.T) {
	state := start(t, "", "FIXTURE="+golden("plain")).call(wire.CmdGetState)
	if strings.Contains(read(t, golden("plain")), state.Get("sessionId").Str) || strings.Contains(state.Get("sessionFile").Str, "golden") {
		t.Errorf("the state names the recording: %s", state.Raw)
	}
}

func TestARelativeSessionDirectoryIsReportedAsGiven(t *testing.T) {
	file := start(t, "--session-dir stored").call(wire.CmdGetState).Get("sessionFile").Str
	expect(t, "the directory of sessionFile", filepath.Dir(file), "stored")
}

func TestASubcommandOrResumeThatTheFakeLacksIsABadSetting(t *testing.T) {
	for argv, expected := range map[string]string{"install npm:x": `"install npm:x" is not implemented`, "--mode rpc --resume": "interactive session picker"} {
		_, stderr, status := run(t, "", strings.Fields(argv))
		expect(t, argv+": the exit status", status, 2)
		contains(t, argv+": stderr", stderr, expected)
	}
}

func TestARecordedRetryIsNotPlayedIfTheSettingsDisableRetries(t *testing.T) {
	agentDirectory := filepath.Dir(write(t, "settings.json", `{"retry":{"enabled":false}}`))
	p := start(t, "--agent-dir "+agentDirectory, "FIXTURE="+golden("retry-recovers"), "STRICT=0")
	p.send(prompt("hi"))
	expect(t, "willRetry", p.until(wire.TypeAgentEnd).Get("willRetry").Raw, "false")
}
