package realpi

import (
	"slices"

	"github.com/pirig/pirig/scenario"
)

// findFakeOnlyKey returns a key of s that real pi cannot play, or "".
func findFakeOnlyKey(s *scenario.Scenario) string {
	switch {
	case len(s.Faults) > 0 || slices.ContainsFunc(s.Turns, func(t scenario.Turn) bool { return len(t.Faults) > 0 }):
		return "faults"
	case len(s.Responses) > 0:
		return "responses"
	}
	needsDeltas := slices.ContainsFunc(s.AllModels(), func(m scenario.Model) bool { return m.API != scenario.APIResponses && m.API != scenario.APICodex })
	for _, turn := range s.Turns {
		for _, reply := range turn.Replies {
			if len(reply.Emit) > 0 {
				return "emit"
			} else if reply.NoDeltas && needsDeltas {
				return "noDeltas without a Responses API"
			} else if slices.ContainsFunc(reply.Tools, succeedsWhenRejected) {
				return "rejected.isError: false"
			}
		}
	}
	return ""
}

func succeedsWhenRejected(tool scenario.Tool) bool {
	if d := tool.Dialog; d != nil && d.Rejected != nil && d.Rejected.IsError != nil && !*d.Rejected.IsError {
		return true
	}
	return slices.ContainsFunc(tool.Calls, succeedsWhenRejected)
}
