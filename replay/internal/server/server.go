// Package server serves pi's commands. For each one it chooses the source of the records:
// playback while the client follows a recording, and otherwise pi's logic in packages agent and state.
package server

import (
	"slices"

	"github.com/pirig/pirig/internal/fixture"
	"github.com/pirig/pirig/internal/inject"
	"github.com/pirig/pirig/internal/pi/record"
	"github.com/pirig/pirig/internal/pi/skill"
	"github.com/pirig/pirig/replay/internal/agent"
	"github.com/pirig/pirig/replay/internal/connection"
	"github.com/pirig/pirig/replay/internal/playback"
	"github.com/pirig/pirig/replay/internal/state"
	"github.com/pirig/pirig/wire"
)

// Config is what a [Server] is made of.
type Config struct {
	Connection connection.Config
	Fixture    *fixture.Fixture
	Directory  *fixture.Directory // nil unless Fixture is one transcript of a directory
	Strictness fixture.Strictness
	// WaitsForControl means that the process starts only once the test has sent ready.
	WaitsForControl bool
	Getenv          func(name string) string
	Skills          []skill.Skill
	// SystemPrompt and SystemAddendum come from pi's command line, and may be "".
	SystemPrompt, SystemAddendum string
}

// A Server is one pi process.
type Server struct {
	fixture    *fixture.Fixture
	strictness fixture.Strictness
	conn       *connection.Connection
	state      *state.State
	selector   *fixture.TurnSelector
	responses  *fixture.ResponseSelector
	skills     []skill.Skill
	agent      *agent.Agent
	player     *playback.Player

	directory *fixture.Directory
	history   []*record.Command // the commands that changed state, if there is a directory

	batch            []*record.Command // the commands of the last read of stdin that have not been served
	commandCount     int
	allowsNewSession bool // the test has replaced the scenario, and no new_session has followed
	isProxy          bool // see [proxy]
}

// New returns a Server, and fires the faults that act before the first command. It must be called by a task.
func New(config Config) *Server {
	s := newServer(config)
	s.continueScenario()
	s.start(config, controlledRun{s}, struct {
		*connection.Connection
		*agent.Agent
	}{s.conn, s.agent})
	return s
}

// start serves the test's set-up requests, and fires the faults that act before the first command.
func (s *Server) start(config Config, run inject.Run, source inject.Agent) {
	if s.conn.Control != nil {
		s.serveControl(run, config.WaitsForControl)
	}
	s.conn.Injector.Start(source)
}

func newServer(config Config) *Server {
	conn := connection.New(config.Connection)
	s := &Server{fixture: config.Fixture, strictness: config.Strictness, conn: conn, state: conn.State}
	s.selector = fixture.NewTurnSelector(s.fixture, s.strictness, conn.Process.AddNote)
	s.player = playback.New(playback.Config{Connection: conn, Fixture: s.fixture, MarkUsed: s.selector.MarkUsed, OnHandover: s.handOver})
	conn.OnDialogTimeout = s.checkDialogTimeout
	s.responses, s.skills, s.directory = fixture.NewResponseSelector(s.fixture), config.Skills, config.Directory
	s.agent = agent.New(agent.Config{
		Connection: conn, Fixture: s.fixture, SelectTurn: s.selectTurn, MarkUsed: s.selector.MarkUsed, Substitute: s.player.Substitute,
		FindMessages: s.selector.FindMessages, Getenv: config.Getenv, SystemPrompt: config.SystemPrompt, SystemAddendum: config.SystemAddendum,
	})
	return s
}

// Serve reads commands, and serves each in its own task. It does not return: the process exits when stdin ends.
func (s *Server) Serve() {
	s.conn.Process.ReadCommands(s.acceptBatch, func(err error) {
		s.conn.Injector.Release()
		s.conn.Process.ExitAfterStdin(err)
	})
	if s.fixture.IsVerbatim() {
		s.player.Play(s.fixture.Opening, nil, nil)
	}
	s.conn.WaitUntil(func() bool { return false })
}

func (s *Server) acceptBatch(lines []string) {
	for _, line := range lines {
		command := record.ParseCommand(line)
		s.commandCount++
		command.Sequence, s.batch = s.commandCount, append(s.batch, command)
		s.conn.Enqueue(func() {
			if len(s.batch) > 0 && s.batch[0] == command {
				s.batch = s.batch[1:]
				s.serve(command)
			}
		})
	}
}

// serveBatchedCommands serves the commands that arrived in the same read as the current one and
// satisfy overtakes. In pi they run first, because the current command awaits something before it acts.
func (s *Server) serveBatchedCommands(overtakes func(*record.Command) bool) {
	for len(s.batch) > 0 && overtakes(s.batch[0]) {
		command := s.batch[0]
		s.batch = s.batch[1:]
		s.conn.Start(func() { s.serve(command) })
	}
}

// serve serves a command as a fault, the recording or the state determines.
func (s *Server) serve(c *record.Command) {
	if !s.passesFaults(c, s.startsTurn(c)) {
		return
	}
	switch {
	case wire.IsQuery(c.Name):
		s.execute(c, nil)
		return
	case c.Name == wire.CmdUIResponse:
		if recorded := s.fixture.DialogResponses[c.ID]; recorded != nil && !recorded.Equals(c) {
			s.reportDifference(recorded, c.String())
		}
		s.player.Bind(c)
		s.conn.CloseDialog(c)
		return
	case s.bindToGate(c):
		return
	case c.ReplacesSession() || slices.Contains([]string{wire.CmdBash, wire.CmdCompact, wire.CmdExportHTML, wire.CmdSetModel}, c.Name):
		s.serveBatchedCommands(func(next *record.Command) bool { return wire.IsQuery(next.Name) })
	}
	if !isPrompt(c) {
		s.selectTranscript(c)
	}
	s.checkExpected(c)
	if c.Name == wire.CmdPrompt && c.IsMessage() {
		s.execute(c, nil)
		return
	}
	_, isKnown := wire.LookupCommand(c.Name)
	switch segment := s.player.FindSegment(c); {
	case segment == nil:
		s.player.ObserveUnrecorded(c)
		s.execute(c, nil)
	case !s.responses.Has(c) && !s.conn.IsPlaying() && !c.NamesSession() && s.player.CanPlay(segment) && (!isKnown || s.player.IsNext(segment)):
		s.conn.PlayTurn(func() { s.player.Play(segment, c, nil) })
	default:
		s.player.MarkSegmentUsed(segment)
		s.player.Simulate(segment, c, func() { s.execute(c, segment.Command) })
	}
}

// passesFaults reports whether c is to be served. Otherwise a fault has responded to it.
func (s *Server) passesFaults(c *record.Command, startsTurn bool) bool {
	err := s.conn.Injector.ReachCommand(c)
	if err == nil && !startsTurn {
		err = s.conn.Injector.GetCommandError(c.Name)
	}
	if err != nil {
		s.conn.Respond(c.EncodeResponse("", err))
	}
	return err == nil
}

// bindToGate reports whether the segment that is playing has a gate for c, which then serves it.
func (s *Server) bindToGate(c *record.Command) bool {
	if c.Name == wire.CmdAbort && s.conn.IgnoresAbort() {
		return false
	}
	gate := s.player.Bind(c)
	switch {
	case gate == nil:
		return false
	case c.Name == wire.CmdAbort:
		s.conn.CountAbort()
	case c.IsMessage():
		if !gate.HasSameMessage(c) {
			s.reportDifference(gate, c.String())
		}
		s.conn.CountAction()
	}
	return true
}

// handOver lets pi's logic continue a run that the client has diverged from.
func (s *Server) handOver(handover playback.Handover) {
	for _, command := range handover.Commands {
		s.conn.Start(func() { s.execute(command, nil) })
	}
	s.agent.Resume(handover.Checkpoint, handover.Turn, handover.RequestCount)
}
