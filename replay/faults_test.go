package replay_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/pirig/pirig/replay"
	"github.com/pirig/pirig/replay/fault"
	"github.com/pirig/pirig/wire"
)

// writes keeps each write apart.
type writes []string

func (w *writes) Write(data []byte) (int, error) {
	*w = append(*w, string(data))
	return len(data), nil
}

var jsonMode = []string{"--no-session", "--mode", "json", "-p", "run echo hi"}

func TestFaultsShapeTheBytes(t *testing.T) {
	play := func(faults string) (w writes) {
		replay.Process{Args: jsonMode, Env: environ(t, []string{"FIXTURE=" + golden("tool"), "SEED=1", "FAULTS=" + faults}), Stdout: &w}.Run(t.Context())
		return w
	}
	plain := strings.Join(play(""), "")
	split := play("split:bytes=3")
	expect(t, "split, joined", strings.Join(split, ""), plain)
	if len(split) < len(plain)/3 {
		t.Errorf("%d bytes came in %d writes", len(plain), len(split))
	}
	expect(t, "coalesce", fmt.Sprint(play("coalesce")), fmt.Sprint(writes{plain}))
	expect(t, "crlf", strings.Join(play("crlf"), ""), strings.ReplaceAll(plain, "\n", "\r\n"))
	expect(t, "drop", strings.Join(play("drop:at=turn_start,nth=2"), ""), removeNth(plain, `{"type":"turn_start"}`+"\n", 2))
	truncated := strings.Join(play("torn-line:at=turn_end"), "")
	if !strings.HasPrefix(plain, truncated) || !strings.HasPrefix(truncated[strings.LastIndex(truncated, "\n")+1:], `{"type":"turn_end"`) {
		t.Errorf("torn-line ends with %q", truncated[len(truncated)-80:])
	}
	contains(t, "u2028", strings.Join(play("u2028"), ""), "a\u2028b\u2029c\\ud83d\"", `"delta":"\ude00"`, "c😀")
	contains(t, "noise", strings.Join(play("noise"), ""), "Loading extensions...\n", "\n\n", "\x1b[0m{", "\a{")
	contains(t, "bad-json", strings.Join(play("bad-json"), ""), "\nnull\n[]\n", "[\n")
	contains(t, "unknown-event", strings.Join(play("unknown-event"), ""), `"novel_event"`, `"novel_delta"`, `"novelRole"`, `"novelField"`)
}

func removeNth(text, part string, n int) string {
	chunks := strings.SplitAfter(text, part)
	chunks[n-1] = strings.TrimSuffix(chunks[n-1], part)
	return strings.Join(chunks, "")
}

// Every fault either does its part in --mode json or is refused there. stall and freeze never end.
func TestEveryFaultFiresInJSONModeOrIsRefused(t *testing.T) {
	for _, kind := range fault.Catalogue {
		if kind.Name == "stall" || kind.Name == "freeze" {
			continue
		}
		t.Run(kind.Name, func(t *testing.T) {
			t.Parallel()
			stdout, stderr, status := run(t, "", jsonMode, "FIXTURE="+golden("tool"), "FAULTS="+kind.Name, "SEED=1")
			plain, _, _ := run(t, "", jsonMode, "FIXTURE="+golden("tool"), "SEED=1")
			switch {
			case kind.Needs&fault.NeedsRPC != 0:
				expect(t, "status", status, replay.ExitBadSetting)
				contains(t, "stderr", stderr, "needs --mode rpc")
			case strings.Contains(stderr, "fakepi:"):
				t.Errorf("stderr: %s", stderr)
			case kind.End == fault.Completed && kind.Name != "no-run" && kind.Name != "noise" && kind.Name != "chaos":
				contains(t, "text", textOf(strings.Split(stdout, "\n")), toolText)
			case kind.Name != "chaos" && stdout == plain:
				t.Error("the output is that of a healthy pi")
			}
		})
	}
}

func TestFaultsThatImitatePiAgreeWithTheStateAndTheFile(t *testing.T) {
	p := start(t, "", "FIXTURE="+golden("tool"), "FAULTS=retry:times=4,at=tool_execution_end overflow continue:nth=2")
	expect(t, "text", p.turn("run echo hi"), toolText)
	stats := p.call(wire.CmdGetSessionStats)
	expect(t, "assistant messages: one overflow, a tool call, four failures and two halves", stats.Get("assistantMessages").Int(), 8)
	file := read(t, stats.Get("sessionFile").Str)
	expect(t, "context edits in the file", strings.Count(file, `"type":"context_edit"`), 5)
	expect(t, "compactions in the file", strings.Count(file, `"type":"compaction"`), 1)
	expect(t, "roles in the context", p.call(wire.CmdGetMessages).Get("messages.#.role").Raw,
		`["system","compactionSummary","user","assistant","toolResult","assistant","user","assistant"]`)
}

func TestTurnAndProcessChooseWhereAFaultFires(t *testing.T) {
	home := "HOME=" + t.TempDir()
	for process, expected := range []string{"0 1 0", "1 2 1"} {
		p := start(t, "", home, "FAULTS=retry:times=1,turn=2 retry:times=1,turn=all,process=2")
		var retries []string
		for range 3 {
			from := len(p.seen)
			p.turn("hi")
			retries = append(retries, fmt.Sprint(strings.Count(strings.Join(p.seen[from:], ""), wire.TypeRetryStart)))
		}
		expect(t, fmt.Sprint("process ", process+1), strings.Join(retries, " "), expected)
	}
}

func TestResponsesMisbehave(t *testing.T) {
	p := start(t, "", "FAULTS=reorder:delay=1h fail-command:message=broken duplicate-ack stray-response")
	p.send(`{"id":1,"type":"get_state"}`, `{"id":2,"type":"get_session_stats"}`, `{"id":3,"type":"prompt","message":"hi"}`)
	p.until(wire.TypeAgentSettled)
	var responses []string
	for _, line := range p.seen {
		if wire.TypeOf(line) == wire.TypeResponse {
			responses = append(responses, gjson.Get(line, "[id,success]").Raw)
		}
	}
	expect(t, "responses", strings.Join(responses, ""), `[3,true][3,true][2,false][1,true]["another-client-1",false]`)
}

func TestADialogCanComeBeforeTheAck(t *testing.T) {
	p := start(t, "", "FAULTS=dialog:at=prompt,method=select")
	p.send(prompt("hi"))
	request := p.until(wire.TypeUIRequest)
	expect(t, "records so far", len(p.seen), 1)
	expect(t, "busy", p.call(wire.CmdGetState).Get("isStreaming").Bool(), false)
	p.send(`{"type":"extension_ui_response","id":` + request.Get("id").Raw + `,"value":"Yes"}`)
	p.until(wire.TypeAgentSettled)
	expect(t, "text", textOf(p.seen), "You said: hi")
}

func TestAnUnsolicitedRunFollowsTheTurn(t *testing.T) {
	p := start(t, "", "FAULTS=unsolicited:delay=1ms")
	p.turn("hi")
	from := len(p.seen)
	p.until(wire.TypeAgentSettled)
	expect(t, "text", textOf(p.seen[from:]), fault.UnsolicitedText)
}

func TestChaosLeavesTheEndAndTheTextAsTheyWere(t *testing.T) {
	for _, v := range wire.Golden {
		t.Run(v.String(), func(t *testing.T) {
			t.Parallel()
			for seed := range 60 {
				stdout, stderr, _ := run(t, "", jsonMode, "FIXTURE="+golden("tool"), "VERSION="+v.String(), "FAULTS=chaos", fmt.Sprint("SEED=", seed))
				var records []string
				stop := ""
				for line := range strings.Lines(stdout) {
					_, record := wire.CutRecord(strings.TrimSpace(line))
					if records = append(records, record); wire.TypeOf(record) == wire.TypeTurnEnd {
						stop = gjson.Get(record, "message.stopReason").Str
					}
				}
				drawn, _, _ := strings.Cut(stderr, "\n")
				expect(t, drawn, stop+" "+textOf(records), "stop "+toolText)
			}
		})
	}
}
