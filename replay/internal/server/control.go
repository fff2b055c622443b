package server

import (
	"errors"

	"github.com/pirig/pirig/internal/control"
	"github.com/pirig/pirig/internal/fixture"
	"github.com/pirig/pirig/internal/inject"
	"github.com/pirig/pirig/internal/upstream"
	"github.com/pirig/pirig/scenario"
	"github.com/pirig/pirig/transcript"
)

// controlledRun is the run in progress, whichever source plays it.
type controlledRun struct{ *Server }

func (r controlledRun) Defer(run func()) { r.conn.Defer(run) }

func (r controlledRun) EditTurn(edit func(*fixture.Turn, fixture.Progress) *fixture.Turn) {
	r.player.Diverge()
	r.agent.EditTurn(edit)
}

// serveControl starts to serve the requests of the test.
func (s *Server) serveControl(run inject.Run, waitsUntilReady bool) {
	s.conn.Injector.SetRun(run)
	s.conn.Control.Serve(s.handleControlRequest)
	if waitsUntilReady {
		s.conn.WaitUntilReady()
	}
}

// handleControlRequest is a [control.Handler].
func (s *Server) handleControlRequest(request control.Request) (apply func(), err error) {
	injector := s.conn.Injector
	switch request.Type {
	case control.RequestSetBreakpoint:
		breakpoint, err := request.ParseBreakpoint()
		if err != nil {
			return nil, err
		}
		return func() { injector.AddBreakpoint(breakpoint, func() { s.conn.PauseAt(request.Name) }) }, injector.Check(breakpoint)
	case control.RequestInjectFault:
		faults, err := request.ParseFaults()
		for _, f := range faults {
			err = errors.Join(err, injector.Check(f))
		}
		return func() {
			for _, f := range faults {
				s.conn.Start(func() { injector.Inject(f) })
			}
		}, err
	case control.RequestEmitRecord:
		line, err := request.ParseRecord()
		return func() { injector.WriteLine(line) }, err
	case control.RequestAddTurn, control.RequestSetResponse:
		addition, err := request.ParseScenario()
		if err == nil {
			err = s.checkTurns(addition)
		}
		return func() { s.fixture.Extend(addition) }, err
	case control.RequestSetScenario:
		replacement, err := request.ParseScenario()
		if err == nil {
			err = errors.Join(s.checkTurns(replacement), s.fixture.CheckReplacement(replacement))
		}
		return func() {
			s.fixture.SetScenario(replacement)
			s.selector.Reset()
			s.allowsNewSession = true
			s.conn.Process.AddNote(transcript.NoteTurns, "0") // the turns of the first scenario are no longer required
		}, err
	}
	return nil, control.NewUnknownRequestError(request)
}

// checkTurns returns an error if this process cannot play the turns of a scenario from the test.
func (s *Server) checkTurns(source *scenario.Scenario) (err error) {
	if s.isProxy {
		err = upstream.CheckTurns(source.Turns)
	}
	for _, turn := range source.Turns {
		_, faultErr := inject.ParseTurnFaults(source.Path, turn)
		err = errors.Join(err, faultErr)
	}
	return err
}
