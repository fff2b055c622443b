package session

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/pirig/pirig/internal/pi/record"
	"github.com/pirig/pirig/wire"
)

// pi takes four characters for a token, and an image for this many characters.
const imageLength = 4800

// toolDescriptionLength is the length of the descriptions of pi's four default tools.
// Recordings and the fake leave them blank, and pi counts them.
const toolDescriptionLength = 1744

// estimateTokens returns pi's estimate for a message.
func (s *Session) estimateTokens(m *Message) int {
	if m.tokenCount == 0 {
		m.tokenCount = (s.countCharacters(m) + 3) / 4
	}
	return m.tokenCount
}

func (s *Session) countCharacters(m *Message) int {
	raw := string(m.Raw)
	getLength := func(json, path string) int { return wire.Units(wire.StringAt(json, path)) }
	n := wire.Units(m.GetText()) + imageLength*len(m.GetBlocks("image"))
	switch m.Role {
	case wire.RoleSystem:
		if !s.has(wire.SystemCountsTokens) {
			return 0
		}
		for section := range gjson.Get(raw, "sections").Values() {
			n += wire.Units(wire.Unquote(section.Raw))
		}
		tools := gjson.Get(raw, "toolsAdded").Raw
		n += wire.Units(tools)
		if strings.Contains(tools, `"description":""`) {
			n += toolDescriptionLength
		}
	case wire.RoleAssistant:
		for _, block := range m.GetBlocks("thinking") {
			n += getLength(block.Raw, "thinking")
		}
		for _, block := range m.GetBlocks(record.BlockToolCall) {
			n += getLength(block.Raw, "name") + wire.Units(block.Get("arguments").Raw)
		}
	case record.RoleBash:
		if !s.has(wire.ExcludedBashIsFree) || !gjson.Get(raw, "excludeFromContext").Bool() {
			n += getLength(raw, "command") + getLength(raw, "output")
		}
	case record.RoleBranchSummary, record.RoleCompactionSummary:
		n += getLength(raw, "summary")
	}
	return n
}

func (s *Session) sumTokens(messages []*Message) (tokens int) {
	for _, m := range messages {
		tokens += s.estimateTokens(m)
	}
	return tokens
}

// EstimateContextTokens returns the estimate for every message of the context, with no regard to reported usage.
func (s *Session) EstimateContextTokens() int { return s.sumTokens(s.Context) }

// GetTokensSinceUsage returns the newest reported usage plus the estimate for what
// followed it, and the message that reported it, which may be nil.
func (s *Session) GetTokensSinceUsage() (tokens int, reporter *Message) {
	for _, m := range slices.Backward(s.Context) {
		if m.hasUsage() {
			return tokens + m.GetContextTokens(), m
		}
		tokens += s.estimateTokens(m)
	}
	return tokens, nil
}

// GetContextTokens returns the size of the context as pi computes it.
func (s *Session) GetContextTokens() int {
	tokens, reporter := s.GetTokensSinceUsage()
	if !s.has(wire.ContextEdits) || reporter != nil && !s.IsCompactedSince(reporter) && !s.IsEditedSince(reporter) {
		return tokens
	}
	tokens = 0
	if s.system != nil {
		tokens = s.estimateTokens(s.system)
	}
	for _, m := range s.Context {
		if m.Role != wire.RoleSystem {
			tokens += s.estimateTokens(m)
		}
	}
	return tokens
}
