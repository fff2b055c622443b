package playback

import (
	"slices"

	"github.com/pirig/pirig/internal/fixture"
	"github.com/pirig/pirig/internal/pi/record"
	"github.com/pirig/pirig/transcript"
	"github.com/pirig/pirig/wire"
)

// An unknownRecord is a recorded record that pi's logic does not write. It is due after the nth record of previousType.
type unknownRecord struct {
	step         *fixture.Step
	previousType string // "" if it is due only at the end
	nth          int
}

// Simulate calls play, which serves c by pi's logic instead of from segment, and adds what only the recording has:
// its unknown records, and an extension's replacement of the session. segment may be nil.
func (p *Player) Simulate(segment *fixture.Segment, c *record.Command, play func()) {
	if segment == nil {
		play()
		return
	}
	p.requestIDs.add(segment.Command, c)
	if segment.Replacement != nil && p.state.IsIdle() {
		p.replaceSession(segment.Replacement)
	}
	p.addUnknownRecords(segment.Steps, play)
}

// addUnknownRecords calls play, and writes the unknown records of steps among the records that play writes.
func (p *Player) addUnknownRecords(steps []fixture.Step, play func()) {
	pending := listUnknownRecords(steps)
	if len(pending) == 0 || !p.Fixture.IsVerbatim() {
		play()
		return
	}
	counts := map[string]int{}
	emitWhile := func(isDue func(unknownRecord) bool) {
		for len(pending) > 0 && isDue(pending[0]) {
			step := pending[0].step
			pending = pending[1:]
			if line := p.substituteStep(step); step.Type == wire.TypeResponse {
				p.conn.Respond(line)
			} else {
				p.conn.Emit(line)
			}
		}
	}
	p.conn.AfterEmit = func(recordType string) {
		counts[recordType]++
		emitWhile(func(r unknownRecord) bool { return counts[r.previousType] >= r.nth })
	}
	emitWhile(func(r unknownRecord) bool { return r.nth == 0 })
	play()
	p.conn.AfterEmit = nil
	emitWhile(func(unknownRecord) bool { return true })
}

// listUnknownRecords returns those of steps, up to a run that an extension starts later.
func listUnknownRecords(steps []fixture.Step) (records []unknownRecord) {
	if end := slices.IndexFunc(steps, func(step fixture.Step) bool { return step.Wait == fixture.WaitIdle }); end >= 0 {
		steps = steps[:end]
	}
	counts, previousType := map[string]int{}, ""
	for i := range steps {
		switch step := &steps[i]; {
		case step.IsUnknown() && (previousType == wire.TypeAgentEnd || previousType == wire.TypeAgentSettled):
			records = append(records, unknownRecord{step, "", 1}) // a fault can add runs, and this record may report the end of all
		case step.IsUnknown():
			records = append(records, unknownRecord{step, previousType, counts[previousType]})
		case step.Type != "":
			previousType = step.Type
			counts[step.Type]++
		}
	}
	return records
}

// RepeatResponse serves a command of an unknown type with its recorded response, and reports whether the recording has the command.
func (p *Player) RepeatResponse(c *record.Command) bool {
	recorded := p.Fixture.FindUnknownCommand(c)
	if recorded == nil || !p.Fixture.IsVerbatim() {
		return false
	}
	if recorded.Response != "" {
		p.requestIDs.add(recorded, c)
		step := &fixture.Step{Entry: &transcript.Entry{Kind: transcript.Out, Data: recorded.Response}, Type: wire.TypeResponse, Input: recorded}
		p.conn.Respond(setID(p.substituteStep(step), c.ID))
	}
	return true
}

// replaceSession opens the session that a recorded extension opened: a new one, or a fork of the current one.
func (p *Player) replaceSession(replacement *fixture.SessionReplacement) {
	current, keptCount := p.state.Session, replacement.KeptMessageCount
	if keptCount > len(current.Context) {
		p.conn.Process.AddNote(transcript.NoteFallback, "an extension opened a session whose messages are not in the recording, so it is empty")
	} else if keptCount > 0 {
		p.state.OpenSession(current.Fork(current.Context[keptCount-1].GetEntryID()))
		return
	}
	p.state.OpenSession(p.state.Store.Create(current.Cwd, "", ""))
}
