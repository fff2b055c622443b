package server

import (
	"github.com/pirig/pirig/internal/fixture"
	"github.com/pirig/pirig/internal/pi/record"
)

// continueScenario skips the turns that the current session has already used, if the scenario asks for that.
func (s *Server) continueScenario() {
	if !s.fixture.ContinuesOnResume {
		return
	}
	var messages []*record.Message
	for _, entry := range s.state.Session.GetBranch() {
		if entry.GetRole() != "" {
			messages = append(messages, entry.Messages[0].Message)
		}
	}
	s.selector.MarkHistoryUsed(messages)
	s.agent.SkipCallNumbers(fixture.CountToolCalls(messages))
}
