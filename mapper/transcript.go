package mapper

import (
	"slices"
	"strconv"

	"github.com/tidwall/gjson"

	"github.com/pirig/pirig/transcript"
	"github.com/pirig/pirig/wire"
)

// Transcript returns the events of a recording: one slice for each turn, in the
// order in which the turns began.
//
// A recording cannot be probed, so a turn lasts until pi answers a later prompt
// with nothing open, or until the recording ends. A prompt that pi refused in
// mid-turn is a failed turn of its own; one that it queued belongs to the running turn.
func Transcript(t *transcript.Transcript) [][]Event {
	var p playback
	if v, err := wire.ParseVersion(t.Pi); err == nil {
		p.session.sendsAgentSettled = v.Has(wire.AgentSettled)
	}
	message, isStatusZero := "the recording ends in mid-turn", true
	for _, e := range t.Entries {
		switch e.Kind {
		case transcript.In:
			p.command(e.Data)
		case transcript.Out:
			if r, err := p.decoder.Decode([]byte(e.Data)); err == nil {
				p.record(r)
			}
		case transcript.Exit:
			message, isStatusZero = DescribeExit(e.Code, e.Data), e.Code == 0 && e.Data == ""
		}
	}
	if t := p.current; t != nil && t.acked && !t.run.Started && !t.IsActive() && !t.isRecordPending() {
		t.End() // a prompt that started no run
	} else if t != nil {
		t.Exited(message, isStatusZero)
	}
	return slices.DeleteFunc(p.turns, func(events []Event) bool { return events == nil })
}

// DescribeExit describes how pi ended: by the named signal or, if that is "", with a status.
func DescribeExit(code int, signal string) string {
	if signal != "" {
		return "pi was killed by " + signal
	}
	return "pi exited with status " + strconv.Itoa(code)
}

type playback struct {
	session Session
	decoder Decoder
	turns   [][]Event
	current *Turn
	prompts []sentPrompt // not yet answered
}

type sentPrompt struct {
	id   string
	turn *Turn
}

func (p *playback) newEmitter() func(Event) {
	i := len(p.turns)
	p.turns = append(p.turns, nil)
	return func(e Event) { p.turns[i] = append(p.turns[i], e) }
}

// busy reports whether the current turn is known to be unfinished.
func (p *playback) busy() bool {
	t := p.current
	return t != nil && !t.ended && (!t.acked || t.IsActive() || t.run.RunExpected)
}

func (p *playback) begin(t *Turn) {
	if p.current != nil {
		p.current.End()
	}
	p.current = t
}

func (p *playback) command(line string) {
	if !wire.IsRecord(line) {
		return
	}
	switch wire.TypeOf(line) {
	case wire.CmdPrompt:
		t := p.session.NewTurn(p.newEmitter())
		p.prompts = append(p.prompts, sentPrompt{gjson.Get(line, "id").Raw, t})
		if !p.busy() {
			p.begin(t)
		}
	case wire.CmdAbort:
		if t := p.current; t != nil && (t.run.Started || p.busy()) {
			t.Cancel()
		}
	case wire.CmdNewSession, wire.CmdSwitchSession, wire.CmdFork, wire.CmdClone, wire.CmdCompact:
		if !p.busy() {
			p.begin(nil)
		}
	}
}

func (p *playback) record(r Record) {
	switch {
	case r.Type == wire.TypeResponse:
		p.response(r.Response())
	case r.Type == wire.TypeSession:
		p.session.ID = r.Text("id")
	case r.Type == wire.TypeAgentStart && (p.current == nil || p.current.ended):
		p.current = p.session.NewUnsolicited(p.newEmitter())
		fallthrough
	case p.current != nil:
		p.current.Apply(r)
	}
}

func (p *playback) response(r wire.Response) {
	p.session.Observe(r)
	i := slices.IndexFunc(p.prompts, func(s sentPrompt) bool { return s.id == string(r.ID) })
	if r.Command != wire.CmdPrompt || i < 0 {
		return
	}
	t := p.prompts[i].turn
	p.prompts = slices.Delete(p.prompts, i, i+1)
	if t != p.current && r.Success {
		if p.busy() {
			return // queued
		}
		p.begin(t)
	}
	t.Ack(r)
}
