package server

import (
	"slices"
	"strings"

	"github.com/tidwall/sjson"

	"github.com/pirig/pirig/internal/fixture"
	"github.com/pirig/pirig/internal/pi/js"
	"github.com/pirig/pirig/internal/pi/record"
	"github.com/pirig/pirig/internal/pi/skill"
	"github.com/pirig/pirig/replay/internal/agent"
	"github.com/pirig/pirig/replay/internal/state"
	"github.com/pirig/pirig/scenario"
	"github.com/pirig/pirig/wire"
)

// findSlashCommand returns the scenario's command that text invokes, or nil.
func (s *Server) findSlashCommand(text string) *scenario.Command {
	name, _, _ := strings.Cut(text, " ")
	if i := slices.IndexFunc(s.fixture.SlashCommands, func(c scenario.Command) bool { return "/"+c.Name == name }); i >= 0 {
		return &s.fixture.SlashCommands[i]
	}
	return nil
}

func (s *Server) rejectsPromptsForCompaction() bool {
	return s.state.Compaction != nil && s.state.Compaction.Reason == state.ReasonManual && s.state.Has(wire.CompactionRefusesPrompts)
}

// startsTurn reports whether c is a prompt for the model that finds pi idle.
func (s *Server) startsTurn(c *record.Command) bool {
	return c.Name == wire.CmdPrompt && c.IsMessage() && s.findSlashCommand(c.GetText()) == nil && !s.rejectsPromptsForCompaction() && !s.state.IsStreaming()
}

// serveMessage serves a prompt, a steer or a follow-up.
func (s *Server) serveMessage(c *record.Command) {
	isPrompt, slashCommand := c.Name == wire.CmdPrompt, s.findSlashCommand(c.GetText())
	if isPrompt && slashCommand != nil {
		s.agent.RunSlashCommand(c, slashCommand)
		return
	}
	if message, isExpanded := skill.Expand(s.skills, c.GetText()); isExpanded && !s.fixture.IsRecording {
		c.Line, _ = sjson.SetRaw(c.Line, "message", wire.Quote(message))
	}
	s.conn.CountAction()
	switch behavior := c.Get("streamingBehavior").Str; {
	case !c.IsMessage():
		s.respond(c, state.Result{Err: js.RequireString(c.Get("message"), "text", "startsWith")})
	case slashCommand != nil:
		s.fail(c, `Extension command "/`+slashCommand.Name+`" cannot be queued. Use prompt() or execute the command when not streaming.`)
	case s.startsTurn(c):
		s.playPrompt(c)
	case isPrompt && s.rejectsPromptsForCompaction():
		s.fail(c, "Cannot submit a prompt while compaction is in progress. Wait for compaction to finish and retry.")
	case isPrompt && behavior == "":
		s.respond(c, state.Result{Err: agent.ErrBusy})
	case c.Name == wire.CmdFollowUp || isPrompt && behavior == "followUp":
		s.enqueue(c, &s.state.FollowUp)
	default:
		s.enqueue(c, &s.state.Steering)
	}
}

func (s *Server) enqueue(c *record.Command, queue *state.Queue) {
	queue.Add(s.state.NewUserMessage(c.GetText(), c.GetImages()...))
	s.conn.Respond(s.state.EncodeQueueUpdate(), c.EncodeAck(s.state.Version, record.Queued))
	s.player.Diverge()
}

// playPrompt plays everything that a prompt which finds pi idle leads to.
func (s *Server) playPrompt(prompt *record.Command) {
	injector, run := s.conn.Injector, &s.state.Run
	injector.BeforePrompt()
	s.selectTranscript(prompt)
	selected := s.selector.SelectForPrompt(prompt)
	if selected == nil {
		s.reportUnexpected(prompt.String(), true)
	}
	s.conn.PlayTurn(func() {
		s.serveBatchedCommands(func(next *record.Command) bool {
			return next.Name != wire.CmdPrompt && (selected.Segment == nil || !selected.Segment.HasGateFor(next))
		})
		s.conn.BeginPrompt()
		faults := injector.BeginTurn(selected)
		s.conn.RunDeferred()
		turn := injector.EditReplies(faults, selected)
		if turn.IsReplaced {
			s.selector.MarkReplaced(selected)
		}
		run.WillStart = turn.Rejection == "" && !turn.HasNoRun
		if turn.Segment != nil && s.player.CanPlay(turn.Segment) {
			s.selector.MarkUsed(turn)
			s.player.Play(turn.Segment, prompt, turn)
		} else {
			if turn.Segment != nil {
				s.player.MarkSegmentUsed(turn.Segment)
			}
			segment := selected.Segment
			if turn.Rejection != selected.Rejection {
				segment = nil
			}
			s.player.Simulate(segment, prompt, func() { s.agent.RunPrompt(prompt, turn) })
		}
		run.WillStart, run.IsStarting = false, false
		s.conn.RunDeferred()
		injector.EndTurn(faults)
	})
}

// selectTurn returns the turn for a queued message that pi delivers.
func (s *Server) selectTurn(message *state.UserMessage) *fixture.Turn {
	turn := s.selector.SelectForMessage(message.Text, message.Images)
	if turn == nil {
		s.reportUnexpected("the message "+record.Abbreviate(message.Text), true)
	}
	return s.conn.Injector.BeginQueuedTurn(turn)
}
