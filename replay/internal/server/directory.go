package server

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/pirig/pirig/internal/fixture"
	"github.com/pirig/pirig/internal/pi/record"
	"github.com/pirig/pirig/internal/process"
	"github.com/pirig/pirig/replay/internal/playback"
	"github.com/pirig/pirig/transcript"
	"github.com/pirig/pirig/wire"
)

// selectTranscript is called for each prompt that starts a turn, and for each other command that changes
// state. If the fixture is a directory, it changes to the transcript that has the conversation up to c.
func (s *Server) selectTranscript(c *record.Command) {
	if s.directory == nil {
		return
	}
	defer func() { s.history = append(s.history, c) }()
	if s.conn.IsPlaying() {
		return
	}
	prompts := slices.DeleteFunc(slices.Clone(s.history), func(c *record.Command) bool { return !isPrompt(c) })
	next, err := s.directory.Select(prompts, c, isPrompt(c))
	switch {
	case errors.Is(err, fixture.ErrClaimed):
		if s.strictness != fixture.Lenient {
			s.conn.Fail(process.ExitMismatch, fmt.Errorf("%s: unexpected %s: %w", filepath.Dir(s.fixture.Path), strings.TrimPrefix(c.String(), "the "), err))
		}
	case err != nil:
		s.conn.Fail(process.ExitBadSetting, err)
	case next != nil:
		s.changeTranscript(next)
	}
}

func isPrompt(c *record.Command) bool { return c.Name == wire.CmdPrompt && c.IsMessage() }

// changeTranscript continues in next, as if the commands so far had been played from it.
func (s *Server) changeTranscript(next *fixture.Fixture) {
	s.fixture.Replace(next)
	s.state.ReplaceModels(next.Models, next.Model)
	s.selector.ForgetRecordedTurns()
	*s.player = *playback.New(s.player.Config)
	s.conn.Process.AddNote(transcript.NoteTurns, strconv.Itoa(next.CountRequiredTurns()))
	for _, c := range s.history {
		segment := s.player.FindSegment(c)
		if isPrompt(c) {
			turn := s.selector.SelectForPrompt(c)
			s.selector.MarkUsed(turn)
			segment = turn.Segment
		}
		s.player.ObserveSelection(c, segment != nil)
		if segment == nil {
			s.player.ObserveUnrecorded(c)
			continue
		}
		s.player.MarkSegmentUsed(segment)
		for _, step := range segment.Steps {
			if step.Turn != nil {
				s.selector.MarkUsed(step.Turn)
			}
		}
	}
}
