package server

import (
	"fmt"

	"github.com/pirig/pirig/internal/fixture"
	"github.com/pirig/pirig/internal/pi/record"
	"github.com/pirig/pirig/internal/process"
	"github.com/pirig/pirig/transcript"
	"github.com/pirig/pirig/wire"
)

const lenientHint = "; --strict=false or FAKEPI_STRICT=0 replays the recording regardless"

func (s *Server) reportMismatch(location, expected, actual, hint string) {
	s.conn.Fail(process.ExitMismatch, fmt.Errorf("%s: expected %s, but got %s%s", location, expected, actual, hint))
}

// reportDifference reports content that differs from the recorded command: as a mismatch, or if the fake is lenient as a note.
func (s *Server) reportDifference(recorded *fixture.Input, actual string) {
	location := s.fixture.FormatLocation(recorded.LineNumber)
	if s.strictness != fixture.Lenient {
		s.reportMismatch(location, recorded.String(), actual, lenientHint)
	}
	s.conn.Process.AddNote(transcript.NoteFallback, actual+" replaces the command at "+location)
}

// checkDialogTimeout reports the timeout of a dialog that the recorded client responded to. id is JSON.
func (s *Server) checkDialogTimeout(id string) {
	if recorded := s.fixture.DialogResponses[id]; recorded != nil && recorded.ID != "" {
		s.reportDifference(recorded, "no response before the dialog's timeout")
	}
}

// reportUnexpected reports a mismatch, and names what the fixture expects next. isMessage means that actual found no turn.
func (s *Server) reportUnexpected(actual string, isMessage bool) {
	location, expected := s.selector.DescribeNext()
	next := s.selector.GetNext()
	if isMessage && next != nil && next.Segment != nil {
		expected = next.Segment.Command.String()
	} else if command := s.player.GetExpectedCommand(); command != nil && !isMessage {
		location, expected = s.fixture.FormatLocation(command.LineNumber), command.String()
	}
	hint := ""
	if s.fixture.IsRecording && (next != nil || !isMessage) {
		hint = lenientHint
	}
	s.reportMismatch(location, expected, actual, hint)
}

// checkExpected reports a mismatch if the fake is strict and does not expect c.
func (s *Server) checkExpected(c *record.Command) {
	if s.strictness == fixture.MatchAll && !s.isExpected(c) {
		s.reportUnexpected(c.String(), false)
	}
}

// isExpected reports whether [fixture.MatchAll] allows a command that no gate has accepted.
func (s *Server) isExpected(c *record.Command) bool {
	isAllowed := s.responses.Has(c)
	switch c.Name {
	case wire.CmdAbort, wire.CmdAbortRetry, wire.CmdClearQueue:
		isAllowed = isAllowed || s.conn.HasWaited && s.conn.IsPlaying()
	case wire.CmdNewSession:
		isAllowed, s.allowsNewSession = isAllowed || s.allowsNewSession, false
	case wire.CmdPrompt:
		isAllowed = isAllowed || !s.state.IsStreaming() || s.conn.HasWaited
	case wire.CmdSteer, wire.CmdFollowUp:
		isAllowed = isAllowed || !s.fixture.IsRecording || s.conn.HasWaited
	}
	return isAllowed || s.fixture.IsEcho() || s.fixture.HasCommand(c)
}
