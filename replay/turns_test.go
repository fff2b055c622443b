package replay_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/pirig/pirig/replay"
	"github.com/pirig/pirig/transcript"
	"github.com/pirig/pirig/wire"
)

const toolText = "Running.Hello from pi."

func TestWithNoFixtureEveryPromptIsEchoed(t *testing.T) {
	p := start(t, "")
	expect(t, "first", p.turn("a b"), "You said: a b")
	expect(t, "second", p.turn("<\u2028>"), "You said: <\u2028>")
}

func TestAPromptTakesTheTurnThatMatchesElseTheNextSpareOne(t *testing.T) {
	p := start(t, "", "FIXTURE="+write(t, "s.yaml", `turns:
  - replies: [{say: spare}]
  - {when: ^list, repeat: true, replies: [{say: listed}]}
  - {when: once, replies: [{say: only once}]}
`))
	for _, c := range [][2]string{{"list a", "listed"}, {"once", "only once"}, {"list b", "listed"}, {"once", "spare"}} {
		expect(t, c[0], p.turn(c[0]), c[1])
	}
	p.send(prompt("more"))
	status, stderr := p.wait()
	expect(t, "status", status, replay.ExitMismatch)
	contains(t, "stderr", stderr, "fakepi: ", `s.yaml:3: expected a prompt that matches "^list", but got the prompt "more"`)
}

func TestARecordingCarriesTheClientsOwnPromptIDAndModel(t *testing.T) {
	p := start(t, "--model other/big:high", "FIXTURE="+golden("tool"), "STRICT=0")
	p.send(`{"id":[1,"x"],"type":"prompt","message":"my \"words\""}`)
	expect(t, "id", p.until(wire.CmdPrompt).Get("id").Raw, `[1,"x"]`)
	end := p.until(wire.TypeAgentEnd)
	expect(t, "prompt", end.Get(`messages.#(role=="user").content.0.text`).Str, `my "words"`)
	expect(t, "model", end.Get(`messages.#(role=="assistant")#.[provider,model,thinkingLevel]`).Raw, `[["other","big","high"],["other","big","high"]]`)
	if all := strings.Join(p.seen, ""); strings.Contains(all, `"run echo hi"`) || strings.Contains(all, transcript.Cwd) {
		t.Errorf("the recorded prompt or a placeholder shows: %s", all)
	}
}

func TestAScrubbedSecretMatchesAnything(t *testing.T) {
	fixture := write(t, "r.jsonl", strings.ReplaceAll(read(t, golden("tool")), "run echo hi", "use "+transcript.Secret+" now"))
	expect(t, "text", start(t, "", "FIXTURE="+fixture, "STRICT=1").turn("use sk-anything now"), toolText)
}

func TestMismatchesNameTheLineAndWhatCame(t *testing.T) {
	lineOf := func(name, text string) int {
		before, _, _ := strings.Cut(read(t, golden(name)), text)
		return strings.Count(before, "\n") + 1
	}
	for name, c := range map[string]struct {
		fixture, setting string
		send             []string
		expected         string
	}{
		"strict prompt": {"tool", "STRICT=1", []string{prompt("other")},
			fmt.Sprintf(`tool.jsonl:%d: expected the prompt "run echo hi", but got the prompt "other"`, lineOf("tool", `"type":"prompt"`))},
		"strict command": {"tool", "STRICT=1", []string{wire.CmdNewSession}, `but got the command {"type":"new_session"}`},
		"no turn left":   {"no-key", "STRICT=0", []string{prompt("a"), prompt("b")}, `all of the fixture's 1 turns are used, but got the prompt "b"`},
		"gate": {"steer", "GATE_TIMEOUT=1ms", []string{prompt("hello")},
			fmt.Sprintf(`steer.jsonl:%d: timed out after 1ms (FAKEPI_GATE_TIMEOUT) waiting for the steer "change course"`, lineOf("steer", `"type":"steer"`))},
	} {
		t.Run(name, func(t *testing.T) {
			p := start(t, "", "FIXTURE="+golden(c.fixture), c.setting)
			p.send(c.send...)
			status, stderr := p.wait()
			expect(t, "status", status, replay.ExitMismatch)
			contains(t, "stderr", stderr, "fakepi: ", c.expected)
		})
	}
}

func TestBadSettingsExitTwoAndNameTheCause(t *testing.T) {
	for setting, expected := range map[string]string{
		"VERSION=0.79.0":                    `unknown pi version "0.79.0"; use a version from 0.80.3 to ` + wire.LastKnown.String(),
		"VERSION=99.0.0":                    "use a version from 0.80.3 to",
		"VERSION=new":                       "use a version from 0.80.3 to",
		"PACE=fast":                         "FAKEPI_PACE (--pace): expected instant, recorded",
		"SEED=x":                            "FAKEPI_SEED",
		"STRICT=maybe":                      "FAKEPI_STRICT",
		"GATE_TIMEOUT=5":                    "FAKEPI_GATE_TIMEOUT",
		"FAULTS=crsh":                       `did you mean "crash"?`,
		"FAULTS=slow-tool":                  "needs a fixture with a tool call",
		"FIXTURE=absent.yaml":               "absent.yaml",
		"FIXTURE=" + t.TempDir():            "has 0 transcripts",
		"FIXTURE=" + write(t, "r.txt", "x"): "r.txt:1: not a transcript",
		"FIXTURE=" + write(t, "s.yml", "faults: [splt]"): `s.yml: faults: unknown fault "splt"; did you mean "split"?`,
	} {
		stdout, stderr, status := run(t, "", []string{"--mode", "rpc"}, setting)
		expect(t, setting, fmt.Sprint(status, stdout), "2")
		contains(t, setting, stderr, "fakepi: ", expected)
	}
}

func TestARecordingFromANewerPiReplaysAsRecorded(t *testing.T) {
	const novel = `{"type":"novel_event","n":1.0}`
	text := strings.Replace(read(t, golden("tool")), `"pi":"1.11.0"`, `"pi":"9.0.0"`, 1)
	text = strings.Replace(text, `"out":{"type":"turn_start"}`, `"out":`+novel+`}`+"\n"+`{"ms":1,"out":{"type":"turn_start"}`, 1)
	fixture := "FIXTURE=" + write(t, "r.jsonl", text)
	p := start(t, "", fixture)
	expect(t, "text", p.turn("run echo hi"), toolText)
	contains(t, "stdout", strings.Join(p.seen, ""), novel+"\n")
	version, _, _ := run(t, "", []string{"--version"}, fixture, "VERSION=9.0.0")
	expect(t, "version", version, "9.0.0\n")
}

func TestACommandThatComesEarlyWaitsForItsGate(t *testing.T) {
	p := start(t, "", "FIXTURE="+golden("steer"), "STRICT=0")
	p.send(prompt("hello"), `{"type":"steer","message":"my way"}`)
	p.until(wire.TextDelta)
	expect(t, "queue", p.until(wire.TypeQueueUpdate).Get("steering").Raw, `["my way"]`)
	expect(t, "messages", p.until(wire.TypeAgentEnd).Get(`messages.#(role=="user")#.content.0.text`).Raw, `["hello","my way"]`)
}

func TestAnUnrecordedSteerLeavesLaterTurnsAlone(t *testing.T) {
	p := start(t, "", "FIXTURE="+golden("threshold-compaction"), "FAULTS=hold")
	p.send(prompt("one"))
	p.until(wire.TextDelta)
	p.send(`{"type":"steer","message":"wait"}`)
	p.until(wire.TypeAgentSettled)
	expect(t, "first turn", textOf(p.seen), "One.You said: wait")
	expect(t, "second turn", p.turn("two"), "Two.")
}

func TestATurnThatAFaultKeptBackServesTheNextPrompt(t *testing.T) {
	p := start(t, "", "FIXTURE="+golden("tool"), "FAULTS=reject")
	p.send(prompt("run echo hi"))
	expect(t, "ack", p.until(wire.CmdPrompt).Get("success").Bool(), false)
	expect(t, "text", p.turn("run echo hi"), toolText)
}

func TestASeedFixesEveryByte(t *testing.T) {
	play := func(seed string) string {
		p := start(t, "--no-session", "SEED="+seed, "FAULTS=chaos dialog:timeout=1ms")
		p.send(prompt("hi"))
		for !strings.Contains(strings.Join(p.seen, ""), wire.TypeAgentSettled) {
			line, err := p.stdout.ReadString('\n')
			if p.seen = append(p.seen, line); err != nil {
				t.Fatal(err)
			}
		}
		p.send(wire.CmdGetEntries)
		_, stderr := p.end()
		return strings.Join(p.seen, "") + stderr
	}
	first := play("7")
	contains(t, "output", first, "chaos: seed 7 stands for: ", `"leafId"`)
	expect(t, "the same seed", play("7"), first)
	if play("8") == first {
		t.Error("another seed gives the same bytes")
	}
}

func TestADirectoryHasOneTranscriptForEachProcess(t *testing.T) {
	directory, home := t.TempDir(), "HOME="+t.TempDir()
	for i, name := range []string{"tool", "unicode"} {
		if err := os.WriteFile(filepath.Join(directory, fmt.Sprint("part-", 9+i, ".jsonl")), []byte(read(t, golden(name))), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	run(t, "", []string{"--version"}, "FIXTURE="+directory, home) // not counted
	expect(t, "first", start(t, "", "FIXTURE="+directory, home, "STRICT=0").turn("x"), toolText)
	contains(t, "second", start(t, "", "FIXTURE="+directory, home, "STRICT=0").turn("x"), "世界 😀")
	_, stderr, status := run(t, "", []string{"--mode", "rpc"}, "FIXTURE="+directory, home)
	expect(t, "status", status, replay.ExitMismatch)
	contains(t, "stderr", stderr, "has 2 transcripts, one for each process, and this is process 3")
}

func TestTheJournalHasTheConversationAndNoSecret(t *testing.T) {
	const key = "sk-test-0123456789abcdefghij"
	directory := t.TempDir()
	p := start(t, "--model lab/thinker --api-key "+key, "FIXTURE="+golden("tool"), "JOURNAL="+directory, "STRICT=0", "FAULTS=retry crash:turn=2")
	p.turn("my key is " + key)
	_, stderr := p.end()
	contains(t, "stderr", stderr, "the fault crash:turn=2 never fired")
	files, _ := filepath.Glob(filepath.Join(directory, "*.jsonl"))
	if len(files) != 1 || strings.Contains(read(t, files[0]), key[8:]) {
		t.Fatalf("expected one journal without the key, actual %q", files)
	}
	journal, err := transcript.ReadFile(files[0])
	if err != nil {
		t.Fatal(err)
	}
	var notes, out []string
	for _, e := range journal.Entries {
		if e.Kind == transcript.Note && e.Topic != transcript.NoteFallback && e.Topic != transcript.NoteTurn {
			notes = append(notes, e.Topic+" "+e.Data)
		} else if e.Kind == transcript.Out {
			out = append(out, e.Data)
		}
	}
	expect(t, "notes", strings.Join(notes, "|"), "turns 1|armed retry|armed crash:turn=2|fault retry|idle |never-fired crash:turn=2")
	expect(t, "text", textOf(out), toolText)
}

func TestANestingBombIsRefused(t *testing.T) {
	_, stderr, status := run(t, strings.Repeat("[", 1e6)+"\n", []string{"--mode", "rpc"})
	expect(t, "status", status, replay.ExitBadSetting)
	contains(t, "stderr", stderr, "nested too deeply")
}

func TestCannedResponsesStandInForTheFakesOwn(t *testing.T) {
	p := start(t, "", "FIXTURE="+write(t, "s.yaml", "responses: {get_state: {data: {z: 1, a: 2}}, compact: {error: no}, bash: {data: {output: hi}}}"))
	expect(t, "data", p.call(wire.CmdGetState).Raw, `{"z":1,"a":2}`)
	p.send(wire.CmdCompact, `{"type":"bash","command":"touch never"}`)
	expect(t, "error", p.until(wire.CmdCompact).Get("error").Str, "no")
	expect(t, "bash", p.until(wire.CmdBash).Get("data").Raw, `{"output":"hi","exitCode":0,"cancelled":false,"truncated":false}`)
}

func Example() {
	var stdout strings.Builder
	fake := replay.Process{Args: []string{"--no-session", "--mode", "json", "-p", "hello"}, Env: []string{"FAKEPI_FAULTS=retry:times=1"}, Stdout: &stdout}
	fake.Run(context.Background())
	for line := range strings.Lines(stdout.String()) {
		if wire.TypeOf(line) == wire.TypeAgentEnd {
			fmt.Println("willRetry:", gjson.Get(line, "willRetry"))
		}
	}
	// Output:
	// willRetry: true
	// willRetry: false
}
