package inject

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/pirig/pirig/internal/pi/record"
	"github.com/pirig/pirig/wire"
)

// A filter receives every line of its turn, and returns the lines to write instead.

func addNoise(in *Injector, f *injection, line string) (lines []string) {
	if !f.hasFired.Load() {
		in.markFired(f)
		lines = []string{"Loading extensions..."}
	}
	switch wire.KindOf(line) {
	case wire.TypeAgentStart:
		return append(lines, "", "[extension] ready, version 1.0", line, "   ")
	case wire.TextDelta:
		return append(lines, "\x1b[2K\x1b[0m"+line)
	case wire.TypeAgentEnd:
		return append(lines, "\x1b]777;notify;pi;Ready for input\a"+line)
	}
	return append(lines, line)
}

func addUnknownEvents(in *Injector, f *injection, line string) []string {
	if !strings.HasPrefix(line, "{") || !wire.IsRecord(line) {
		return []string{line}
	}
	in.markFired(f)
	extended, _ := sjson.SetRaw(line, "novelField", `{"since":"a later pi"}`)
	switch wire.KindOf(line) {
	case wire.TypeAgentStart:
		request := record.EncodeEvent(wire.TypeUIRequest, record.UIRequest{ID: "novel-1", Method: "novelMethod"})
		return []string{extended, `{"type":"novel_event","delta":"not text","willRetry":true}`, request}
	case wire.TextStart:
		delta, _ := sjson.Set(line, "assistantMessageEvent.type", "novel_delta")
		delta, _ = sjson.Set(delta, "assistantMessageEvent.delta", "not text")
		return []string{extended, delta}
	case wire.TypeTurnStart:
		event := record.MessageEvent{Message: `{"role":"novelRole","content":"not text"}`}
		return []string{extended, record.EncodeEvent(wire.TypeMessageStart, event), record.EncodeEvent(wire.TypeMessageEnd, event)}
	}
	return []string{extended}
}

func removeMessages(in *Injector, f *injection, line string) []string {
	if wire.TypeOf(line) == wire.TypeAgentEnd && wire.IsRecord(line) {
		in.markFired(f)
		line, _ = sjson.SetRaw(line, "messages", "[]")
	}
	return []string{line}
}

func isPromptResponse(line string) bool {
	return wire.TypeOf(line) == wire.TypeResponse && gjson.Get(line, "command").Str == wire.CmdPrompt && gjson.Get(line, "id").Str != foreignID
}

func duplicateAck(in *Injector, f *injection, line string) []string {
	if !isPromptResponse(line) {
		return []string{line}
	}
	in.markFired(f)
	return []string{line, line}
}

// holdResponse holds responses until the delay has passed or an event is written.
func holdResponse(in *Injector, f *injection, line string) []string {
	if wire.TypeOf(line) != wire.TypeResponse {
		return []string{line}
	}
	in.heldResponses = append(in.heldResponses, line)
	if len(in.heldResponses) == 1 {
		in.process.Scheduler.StartAfter(f.GetDuration("delay"), in.Release)
	} else {
		in.markFired(f)
	}
	return nil
}

// Release writes the responses that the fault reorder holds, in reverse order. Call it before the process exits.
func (in *Injector) Release() {
	for _, line := range slices.Backward(in.heldResponses) {
		in.process.WriteLine(line)
	}
	in.heldResponses = nil
}
