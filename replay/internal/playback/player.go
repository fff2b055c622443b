// Package playback replays the segments of a recording. It has none of pi's logic.
//
// When the client diverges from the recording in mid-run, playback stops at the next
// point from which that logic can continue, and passes a [Handover] to its caller.
package playback

import (
	"cmp"
	"slices"

	"github.com/pirig/pirig/internal/fixture"
	"github.com/pirig/pirig/internal/pi/args"
	"github.com/pirig/pirig/internal/pi/record"
	"github.com/pirig/pirig/replay/internal/connection"
	"github.com/pirig/pirig/replay/internal/state"
	"github.com/pirig/pirig/transcript"
	"github.com/pirig/pirig/wire"
)

// Config is what a [Player] is made of.
type Config struct {
	Connection *connection.Connection
	Fixture    *fixture.Fixture
	// MarkUsed receives the turn of each queued message that is played.
	MarkUsed func(*fixture.Turn)
	// OnHandover continues a run that the client has diverged from.
	OnHandover func(Handover)
}

// A Handover is the position in a recorded run at which playback stopped.
type Handover struct {
	Checkpoint   state.Checkpoint
	Turn         *fixture.Turn
	RequestCount int // how many replies of Turn have started
	// Commands were bound to gates and have no response yet.
	Commands []*record.Command
}

// A Player plays the segments of one fixture, and tracks how closely the client follows them.
type Player struct {
	Config
	substitutions
	conn     *connection.Connection
	state    *state.State
	cursor   *cursor // nil unless a segment is playing
	entryIDs map[*fixture.Step]string

	isUsed      map[*fixture.Segment]bool
	firstUnused int // every segment before this index is used
	// isOutOfOrder is set once the client has changed the state in a way that the recording did not.
	isOutOfOrder bool
	// isRecoveryDisabled is set once it has turned off retries or compaction, which decide how a run proceeds.
	isRecoveryDisabled bool
}

// New returns a Player.
func New(config Config) *Player {
	s, f := config.Connection.State, config.Fixture
	return &Player{
		Config: config, conn: config.Connection, state: s, isUsed: map[*fixture.Segment]bool{}, entryIDs: inferEntryIDs(f),
		messages:      map[string]*record.Command{},
		requestIDs:    requestIDs{},
		replacesModel: !cmp.Or(s.ModelOverride, s.DefaultModel).Is(f.Model.Provider, f.Model.ID),
		replacesLevel: cmp.Or(s.LevelOverride, s.Settings.ThinkingLevel) != f.Settings.ThinkingLevel,
	}
}

func (p *Player) getNextSegment() *fixture.Segment {
	if p.firstUnused == len(p.Fixture.Segments) {
		return nil
	}
	return p.Fixture.Segments[p.firstUnused]
}

// GetExpectedCommand returns the recorded command that comes next, or nil.
func (p *Player) GetExpectedCommand() *fixture.Input {
	if p.cursor != nil {
		if gate := p.cursor.findOpenGate(func(*fixture.Input) bool { return true }); gate != nil {
			return gate
		}
	}
	if segment := p.getNextSegment(); segment != nil {
		return segment.Command
	}
	return nil
}

// FindSegment returns the first unused segment of a command other than a prompt, or nil.
func (p *Player) FindSegment(c *record.Command) *fixture.Segment {
	for i, segment := range p.Fixture.Segments[p.firstUnused:] {
		if i == 0 && c.NamesSession() && c.Name == segment.Command.Name || !p.isUsed[segment] && segment.Command.Equals(c) {
			return segment
		}
	}
	return nil
}

// MarkSegmentUsed marks a segment as used, whether it is played or simulated.
func (p *Player) MarkSegmentUsed(segment *fixture.Segment) {
	p.isOutOfOrder = p.isOutOfOrder || !p.isUsed[segment] && segment != p.getNextSegment()
	p.isUsed[segment] = true
	for p.isUsed[p.getNextSegment()] {
		p.firstUnused++
	}
}

// IsNext reports whether the client has followed the recording up to segment.
func (p *Player) IsNext(segment *fixture.Segment) bool {
	return !p.isOutOfOrder && segment == p.getNextSegment()
}

// CanPlay reports whether a segment is still what pi would do in the current state.
func (p *Player) CanPlay(segment *fixture.Segment) bool {
	s, isNext := p.state, p.IsNext(segment)
	hasSameQueue := s.CountListedMessages() == segment.QueuedCount && (isNext || segment.QueuedCount == 0)
	hasSameSystemPrompt := !s.Has(wire.SystemMessages) || p.Fixture.LacksSystemMessages || segment.Replacement != nil ||
		segment.HasFirstSystemMessage != (s.Session.GetSystemMessage() != "") ||
		!segment.HasFirstSystemMessage && (isNext || segment.Command.Name != wire.CmdPrompt)
	return p.Fixture.IsVerbatim() && p.cursor == nil && !s.IsStreaming() && !s.IsDetached && !p.isRecoveryDisabled && !slices.ContainsFunc(segment.Steps, p.isDisabledBySettings) &&
		hasSameQueue && hasSameSystemPrompt && (p.conn.Mode == args.ModeRPC || len(segment.Gates) == 0)
}

// isDisabledBySettings reports whether step starts a retry or an automatic compaction that the settings turn off.
func (p *Player) isDisabledBySettings(step fixture.Step) bool {
	return step.Type == wire.TypeRetryStart && !*p.state.Settings.Retry.Enabled ||
		step.Type == wire.TypeCompactionStart && wire.StringAt(step.Data, "reason") != state.ReasonManual && !*p.state.Settings.Compaction.Enabled
}

// ObserveUnrecorded accounts for a command that the recording lacks.
func (p *Player) ObserveUnrecorded(c *record.Command) {
	switch c.Name {
	case wire.CmdAbort, wire.CmdAbortRetry, wire.CmdAbortBash, wire.CmdClearQueue, record.CmdParse:
	case wire.CmdSetAutoRetry, wire.CmdSetAutoCompaction:
		if !c.Get("enabled").Bool() {
			p.isRecoveryDisabled = true
			p.Diverge()
		}
	default:
		p.isOutOfOrder = true
	}
}

// Diverge ends the current segment at the next possible point, because the client has done something to the run that the recording lacks.
func (p *Player) Diverge() {
	if p.cursor != nil {
		p.cursor.hasDiverged = true
	}
}

// Bind gives a command to the first gate that accepts it, and returns that gate, or nil.
// A command that arrives early waits there, so that the order is the recorded one.
func (p *Player) Bind(c *record.Command) *fixture.Input {
	if p.cursor == nil || p.cursor.hasDiverged {
		return nil
	}
	gate := p.cursor.findOpenGate(func(input *fixture.Input) bool { return input.Accepts(c) })
	if gate != nil {
		p.bind(p.cursor, gate, c)
	}
	return gate
}

// Play plays a segment for the client's command, which is nil for [fixture.Fixture.Opening]. turn is nil unless it is a prompt.
func (p *Player) Play(segment *fixture.Segment, c *record.Command, turn *fixture.Turn) {
	current := &cursor{Player: p, segment: segment, bound: map[*fixture.Input]*record.Command{}, turn: turn}
	if c != nil {
		p.MarkSegmentUsed(segment)
		p.bind(current, segment.Command, c)
		current.applyCommand(segment.Command, false)
	}
	if turn != nil {
		p.state.FlushBashMessages()
		p.state.Run.Abort.IsRequested, p.conn.HasWaited = false, false
	}
	current.play(-1)
}

// PrintText plays a recording of the text mode, which has output and no events.
func (p *Player) PrintText() {
	opening := &cursor{Player: p, segment: p.Fixture.Opening}
	for i := range opening.segment.Steps {
		if step := &opening.segment.Steps[i]; step.Kind == transcript.Out {
			p.conn.Process.WriteWithEnding(step.Data, step.End)
		} else {
			opening.playStep(step)
		}
	}
}
