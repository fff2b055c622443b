package replay_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/pirig/pirig/replay"
	"github.com/pirig/pirig/wire"
)

// saying returns the lines of a golden recording with other text deltas, and the index of the first of them.
func saying(t *testing.T, texts []string) (lines []string, first int) {
	lines = slices.Collect(strings.Lines(read(t, golden("plain"))))
	isDelta := func(line string) bool { return wire.KindOf(gjson.Get(line, "out").Raw) == wire.TextDelta }
	first = slices.IndexFunc(lines, isDelta)
	deltas := make([]string, len(texts))
	for i, text := range texts {
		deltas[i], _ = sjson.SetRaw(lines[first], "out.assistantMessageEvent.delta", wire.Quote(text))
	}
	return slices.Insert(slices.DeleteFunc(lines, isDelta), first, deltas...), first
}

func TestAnUpdateOfNoKindIsStillARecordOnAnotherVersion(t *testing.T) {
	lines, _ := saying(t, []string{"a"})
	first := slices.IndexFunc(lines, func(line string) bool { return strings.Contains(line, wire.TypeMessageUpdate) })
	lines = slices.Insert(lines, first, `{"ms":1,"out":{"type":"message_update"}}`+"\n")
	p := start(t, "", "FIXTURE="+write(t, "f.jsonl", strings.Join(lines, "")), "VERSION=0.87.1")
	p.turn("hello")
	for _, line := range p.seen {
		expect(t, line+" is a record", wire.IsRecord(line), true)
	}
}

func TestAnAbortEndsALongRecordedAnswerWhereItArrives(t *testing.T) {
	texts := make([]string, 1000)
	for i := range texts {
		texts[i] = fmt.Sprint(i, " ")
	}
	lines, first := saying(t, texts)
	journal := t.TempDir()
	p := start(t, "", "FIXTURE="+write(t, "f.jsonl", strings.Join(lines, "")), "JOURNAL="+journal, "FAULTS=hold:at=text_delta,nth=700")
	p.send(prompt("hello"))
	for range 700 {
		p.until(wire.TextDelta)
	}
	p.send(wire.CmdAbort)
	message := p.until(wire.TypeTurnEnd).Get("message")
	sent := strings.Join(texts[:700], "")
	expect(t, "stop reason", message.Get("stopReason").Str, wire.StopAborted)
	expect(t, "deltas", textOf(p.seen), sent)
	expect(t, "the message's text", message.Get(`content.#(type=="text").text`).Str, sent)
	p.end()
	files, _ := filepath.Glob(filepath.Join(journal, "*"))
	contains(t, "the journal", read(t, files[0]), fmt.Sprintf(`f.jsonl:%d"`, first+701))
}

// Deltas that nothing watches are written many at a time. None of this may show it.
func TestALongAnswerHeedsThePaceTheFaultsAndTheClient(t *testing.T) {
	for name, fixture := range map[string]func(texts []string) string{
		"recording": func(texts []string) string {
			lines, _ := saying(t, texts)
			return write(t, "f.jsonl", strings.Join(lines, ""))
		},
		"scenario": func(texts []string) string {
			return write(t, "s.json", `{"turns":[{"replies":[{"say":`+wire.Quote(strings.Join(texts, ""))+`}]}]}`)
		},
	} {
		texts := make([]string, 10_000)
		for i := range texts {
			texts[i] = fmt.Sprint(i, " ")
		}
		short, long := "FIXTURE="+fixture(texts[:50]), "FIXTURE="+fixture(texts)

		var paced writes
		replay.Process{Args: []string{"--mode", "json", "-p", "hello"}, Env: environ(t, []string{short, "PACE=100us"}), Stdout: &paced}.Run(t.Context())
		expect(t, name+": paced deltas", textOf(strings.Split(strings.Join(paced, ""), "\n")), strings.Join(texts[:50], ""))
		expect(t, name+": each paced delta has its own write", len(paced) >= 50, true)

		for _, faults := range []string{"", "hold:at=text_delta,nth=3"} {
			p := start(t, "", long, "FAULTS="+faults)
			p.send(prompt("hello"))
			for range 3 {
				p.until(wire.TextDelta)
			}
			p.send(wire.CmdAbort)
			message := p.until(wire.TypeTurnEnd).Get("message")
			if faults != "" {
				expect(t, name+": deltas up to the hold", textOf(p.seen), strings.Join(texts[:3], ""))
			}
			if message.Get("stopReason").Str == wire.StopAborted { // without a hold the answer can win the race
				expect(t, name+": the aborted message is its deltas", message.Get(`content.#(type=="text").text`).Str == textOf(p.seen), true)
			}
		}
	}
}
