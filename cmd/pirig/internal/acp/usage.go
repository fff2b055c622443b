package acp

import (
	"context"

	sdk "github.com/coder/acp-go-sdk"
	"github.com/tidwall/gjson"

	"github.com/pirig/pirig/mapper"
	"github.com/pirig/pirig/wire"
)

// A usage is the size of the context and the running total of a session's cost.
type usage struct {
	usedTokens, contextWindow int
	cost                      float64 // US dollars
}

// updateUsage applies change, and sends the result once the context size is known.
func (s *session) updateUsage(send func(sdk.SessionUpdate), change func(*usage)) {
	s.mu.Lock()
	change(&s.usage)
	u := s.usage
	s.mu.Unlock()
	if send != nil && u.usedTokens > 0 {
		cost := &sdk.Cost{Amount: u.cost, Currency: "USD"}
		send(sdk.SessionUpdate{UsageUpdate: &sdk.SessionUsageUpdate{Used: int64(u.usedTokens), Size: int64(u.contextWindow), Cost: cost}})
	}
}

// addIndirectCost counts what pi spends outside the agent's own responses: on summaries,
// in tools and in extensions. Such records can arrive between turns.
func (s *session) addIndirectCost(r mapper.Record) {
	var path string
	switch {
	case r.Type == wire.TypeCompactionEnd:
		path = "result"
	case r.Type == wire.TypeMessageEnd && r.Text("message.role") == wire.RoleToolResult:
		path = "message"
	case r.Type == wire.TypeEntryAppended && r.Text("entry.type") == "usage":
		path = "entry"
	default:
		return
	}
	s.updateUsage(nil, func(u *usage) { u.cost += gjson.GetBytes(r.Line, path+".usage.cost.total").Num })
}

// sendCompactedUsage reports the usage after a compaction, given pi's result.
func (s *session) sendCompactedUsage(result gjson.Result) {
	s.updateUsage(s.send, func(u *usage) {
		if tokens := result.Get("estimatedTokensAfter").Int(); tokens > 0 {
			u.usedTokens = int(tokens)
		}
	})
}

// announceUsage takes the usage of a stored session from pi.
func (s *session) announceUsage(ctx context.Context) error {
	stats, err := queryPiOptional[struct {
		Cost    float64 `json:"cost"`
		Context struct {
			Used int `json:"tokens"`
			Size int `json:"contextWindow"`
		} `json:"contextUsage"`
	}](ctx, s, wire.CmdGetSessionStats)
	if err == nil && s.running() == nil { // a running turn keeps the total itself
		s.updateUsage(s.sendDeferred, func(u *usage) { *u = usage{stats.Context.Used, stats.Context.Size, stats.Cost} })
	}
	return err
}
