//go:build live

package parity

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/pirig/pirig/internal/realpi"
	"github.com/pirig/pirig/transcript"
	"github.com/pirig/pirig/wire"
)

func sequence(steps ...realpi.Step) realpi.Step {
	var names []string
	for _, step := range steps {
		names = append(names, step.Name)
	}
	return realpi.Step{Name: strings.Join(names, ", "), Do: func(ctx context.Context, s *realpi.Session) error {
		for _, step := range steps {
			if err := step.Do(ctx, s); err != nil {
				return err
			}
		}
		return nil
	}}
}

// A move is one thing that the client does, once so many records have come and so many of the model's responses have held.
type move struct {
	records, holds int
	step           realpi.Step
}

// A planner turns a conversation into moves, by playing it on a fake that writes only when it waits.
// Each move is thus made where pi waits, and a pi that behaves the same waits there too.
type planner struct {
	conversation
	version wire.Version
	moves   []move
	used    int // how many steps that end a wait have been drawn

	seen                                          int
	dialog, tool, retry, model, summarise, queued bool
	full                                          bool // an answer of this run has used up the context
	compacting, replacing                         bool // such a command has been sent into a run, and not answered
	holds                                         int
	heldAt                                        int // the record at which the current wait began
	request                                       int // the record at which the current request to the model began
	countedRequest                                int
}

func (p *planner) observeRecord(record string) {
	p.seen++
	switch typ := wire.TypeOf(record); typ {
	case wire.TypeUIRequest:
		p.dialog = p.dialog || wire.IsDialog(gjson.Get(record, "method").Str)
	case wire.TypeToolStart, wire.TypeTurnEnd:
		p.tool, p.model = typ == wire.TypeToolStart, false
	case wire.TypeRetryStart, wire.TypeRetryEnd:
		p.retry = typ == wire.TypeRetryStart
	case wire.TypeTurnStart:
		p.model, p.retry, p.request = true, false, p.seen
	case wire.TypeCompactionStart, wire.TypeCompactionEnd:
		p.summarise, p.request = typ == wire.TypeCompactionStart, p.seen
		if gjson.Get(record, "reason").Str == "manual" { // old versions do not show the end of the run that it aborts
			p.model, p.tool = false, false
		}
	case wire.TypeMessageEnd:
		p.full = p.full || gjson.Get(record, "message.usage.input").Int() >= nearlyFull
	case wire.TypeAgentStart:
		p.full = false
	case wire.TypeQueueUpdate:
		p.queued = gjson.Get(record, "steering.0").Exists() || gjson.Get(record, "followUp.0").Exists()
	case wire.TypeResponse:
		switch gjson.Get(record, "command").Str {
		case wire.CmdNewSession:
			p.model, p.tool, p.replacing = false, false, false
		case wire.CmdCompact:
			p.compacting = false
		}
	}
}

// settle returns once the fake waits, and all that it has written has been seen.
func (p *planner) settle(ctx context.Context, s *realpi.Session) error {
	if err := sequence(realpi.Sync(), realpi.Sync()).Do(ctx, s); err != nil {
		return err
	}
	return s.Wait(ctx, func(state *realpi.State) bool {
		for _, record := range state.Records()[p.seen:] {
			p.observeRecord(record)
		}
		p.dialog = state.HasDialog()
		return true
	})
}

func (p *planner) make(ctx context.Context, s *realpi.Session, steps ...realpi.Step) error {
	for _, step := range steps {
		p.moves = append(p.moves, move{p.seen, p.holds, step})
		if err := errors.Join(step.Do(ctx, s), p.settle(ctx, s)); err != nil {
			return err
		}
	}
	return nil
}

// next returns the step that ends the current wait, if there is one.
func (p *planner) next() (realpi.Step, bool) {
	var choices []realpi.Step
	switch {
	case p.dialog && p.heldAt == p.request:
		return realpi.Answer(`"cancelled":true`), true // the last step did not answer it
	case p.dialog:
		choices = p.atDialog
	case p.summarise && !p.version.Has(wire.AbortStopsCompaction):
		choices = []realpi.Step{realpi.Post(wire.CmdFollowUp, realpi.Field("message", "meanwhile"))}
	case p.summarise:
		choices = p.atSummary
	case p.tool:
		choices = p.atTool
	case p.retry:
		choices = p.atRetry
	case p.model:
		choices = p.atModel
	default:
		return realpi.Step{}, false
	}
	if !p.dialog && (p.summarise || p.model) && p.countedRequest != p.request {
		p.holds, p.countedRequest = p.holds+1, p.request
	}
	p.used, p.heldAt = p.used+1, p.request
	return choices[p.used%len(choices)], true
}

// races reports whether pi would do two things at once.
func (p *planner) races(clientStep realpi.Step) bool {
	switch {
	case strings.Contains(clientStep.Name, wire.CmdCompact):
		// The oldest pi does not wait for the queued message or the compaction that follows the aborted run.
		return p.replacing || !p.version.Has(wire.AgentSettled) && (p.queued || p.full)
	case strings.Contains(clientStep.Name, wire.CmdNewSession):
		// A run that is dropped goes on unseen with its queued message, and asks the model while the new session does.
		return p.compacting || !p.version.Has(wire.SwitchAborts) && p.queued
	}
	return false
}

func (p *planner) play(ctx context.Context, s *realpi.Session) error {
	const maxWaitCount = 100
	closing := []realpi.Step{realpi.Call(wire.CmdGetState), realpi.Call(wire.CmdGetSessionStats), realpi.Call(wire.CmdGetMessages), realpi.Call(wire.CmdGetEntries)}
	for _, step := range append(p.idle[:len(p.idle):len(p.idle)], closing...) {
		if err := p.make(ctx, s, step); err != nil {
			return err
		}
		for clientStep, waits := p.next(); waits; clientStep, waits = p.next() {
			// Old versions retry a failing request for ever while a follow-up is queued and each wait is aborted.
			if p.used > maxWaitCount {
				return p.make(ctx, s, closing...)
			}
			if p.races(clientStep) {
				clientStep = realpi.Post(wire.CmdAbort)
			}
			p.compacting = p.compacting || strings.Contains(clientStep.Name, wire.CmdCompact)
			p.replacing = p.replacing || strings.Contains(clientStep.Name, wire.CmdNewSession)
			meanwhile := p.meanwhile[p.used%len(p.meanwhile)]
			if err := p.make(ctx, s, append(meanwhile[:len(meanwhile):len(meanwhile)], clientStep)...); err != nil {
				return err
			}
		}
	}
	return nil
}

func plan(ctx context.Context, c conversation, v wire.Version, fake realpi.Target) ([]move, error) {
	p := &planner{conversation: c, version: v}
	_, err := realpi.Drive(ctx, fake, realpi.Step{Name: "plan", Do: p.play})
	return p.moves, err
}

// perform makes the moves. waitForHolds is nil for the fake, which needs no time to reach a hold.
func perform(ctx context.Context, target realpi.Target, moves []move, waitForHolds func(context.Context, int) error) (*transcript.Transcript, error) {
	var steps []realpi.Step
	for _, m := range moves {
		steps = append(steps, realpi.Until(fmt.Sprint("await record ", m.records), func(s *realpi.State) bool { return len(s.Records()) >= m.records }))
		if waitForHolds != nil {
			steps = append(steps, realpi.Step{Name: "await the hold", Do: func(ctx context.Context, _ *realpi.Session) error { return waitForHolds(ctx, m.holds) }})
		}
		steps = append(steps, m.step)
	}
	return realpi.Drive(ctx, target, steps...)
}
