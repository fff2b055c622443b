package server

import (
	"cmp"

	"github.com/pirig/pirig/internal/fixture"
	"github.com/pirig/pirig/internal/pi/args"
	"github.com/pirig/pirig/internal/pi/record"
	"github.com/pirig/pirig/wire"
)

// Print plays prompts in a mode that reads no commands, and exits.
func (s *Server) Print(prompts []string) {
	p, isJSON := s.conn.Process, s.conn.Mode == args.ModeJSON
	if isJSON {
		s.conn.Injector.WriteLine(s.state.Session.Header)
	} else if s.fixture.TextPrompt != nil {
		actual := fixture.JoinPrompts(prompts)
		s.selectTranscript(actual)
		if recorded := s.fixture.TextPrompt; !recorded.HasSameMessage(actual) {
			s.reportDifference(recorded, actual.String())
		}
		s.player.PrintText()
		p.Exit(0)
	}
	for _, text := range prompts {
		s.execute(record.ParseCommand(record.EncodePrompt(text)), nil)
	}
	switch last := s.state.Session.GetLastMessage(); {
	case isJSON || last == nil || last.Role != wire.RoleAssistant:
	case last.HasFailed():
		p.WriteStderr(cmp.Or(last.ErrorMessage, "Request "+last.StopReason) + "\n")
		p.Exit(1)
	default:
		for _, text := range last.GetTexts() {
			p.WriteLine(text)
		}
		if last.StopReason == wire.StopLength && s.state.Has(wire.TruncationFailsPrint) {
			p.WriteStderr("Response was truncated: the model reached its output token limit.\n")
			p.Exit(1)
		}
	}
	p.Exit(0)
}
