package session

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pirig/pirig/internal/pi/record"
	"github.com/pirig/pirig/wire"
)

// GetStats returns the data of get_session_stats, for a model with this context window.
func (s *Session) GetStats(contextWindow int) record.Stats {
	stats := record.Stats{SessionFile: s.GetReportedFile(), SessionID: s.ID, ContextUsage: s.getContextUsage(contextWindow)}
	messages, total, roleCounts := s.Context, &wire.Usage{}, map[string]int{}
	countMessage := func(m *Message) {
		roleCounts[m.Role]++
		stats.TotalMessages++
		stats.ToolCalls += len(m.GetBlocks(record.BlockToolCall))
		total = record.AddUsage(total, &m.Usage)
	}
	if s.has(wire.StatsOverEntries) {
		messages = nil
		for _, e := range s.Entries {
			if e.GetRole() != "" {
				countMessage(e.Messages[0])
			} else {
				total = record.AddUsage(total, new(record.ParseUsage(e.Get("usage"))))
			}
		}
	}
	for _, m := range messages {
		countMessage(m)
	}
	stats.UserMessages, stats.AssistantMessages, stats.ToolResults = roleCounts[wire.RoleUser], roleCounts[wire.RoleAssistant], roleCounts[wire.RoleToolResult]
	tokens := &stats.Tokens
	tokens.Input, tokens.Output, tokens.CacheRead, tokens.CacheWrite = total.Input, total.Output, total.CacheRead, total.CacheWrite
	tokens.Total, stats.Cost = total.Input+total.Output+total.CacheRead+total.CacheWrite, total.Cost.Total
	return stats
}

func (s *Session) getContextUsage(contextWindow int) *record.ContextUsage {
	usage := record.ContextUsage{ContextWindow: contextWindow}
	reportsUsage := func(e *Entry) bool { return slices.ContainsFunc(s.getVisibleMessages(e), (*Message).hasUsage) }
	if s.compaction == nil || slices.ContainsFunc(s.branch[s.compaction.depth:], reportsUsage) {
		usage.Tokens = new(s.GetContextTokens())
		usage.Percent = new(float64(*usage.Tokens) / float64(contextWindow) * 100)
	}
	return record.IncludeIf(contextWindow > 0, usage)
}

// GetMessages returns the messages of the context.
func (s *Session) GetMessages() (messages []wire.Raw) {
	for _, m := range s.Context {
		messages = append(messages, m.Raw)
	}
	return messages
}

// GetLastAssistantText returns the text of get_last_assistant_text, or "".
func (s *Session) GetLastAssistantText() string {
	for _, m := range slices.Backward(s.Context) {
		if m.Role != wire.RoleAssistant {
			continue
		}
		text := strings.TrimSpace(m.GetText())
		isSkipped := m.StopReason == wire.StopAborted && len(m.Content.Array()) == 0
		if s.has(wire.LastTextSkipsFailures) {
			isSkipped = m.StopReason != wire.StopDone && text == ""
		}
		if !isSkipped {
			return text
		}
	}
	return ""
}

// GetForkMessages returns the messages of get_fork_messages.
func (s *Session) GetForkMessages() (messages []record.ForkMessage) {
	for _, e := range s.Entries {
		if e.GetRole() == wire.RoleUser && e.Messages[0].GetText() != "" {
			messages = append(messages, record.ForkMessage{EntryID: e.ID, Text: wire.Text(e.Messages[0].GetText())})
		}
	}
	return messages
}

// GetEntriesAfter returns the data of get_entries, for the entries after since, which may be nil.
func (s *Session) GetEntriesAfter(since *Entry) record.Entries {
	data := record.Entries{LeafID: record.NullIfEmpty(s.GetLeafID())}
	for _, e := range s.Entries[slices.Index(s.Entries, since)+1:] {
		data.Entries = append(data.Entries, e.Raw)
	}
	return data
}

// EncodeTree returns the data of get_tree. It is written directly, because a long session exceeds the JSON encoder's nesting limit.
func (s *Session) EncodeTree() wire.Raw {
	children, labels := map[string][]*Entry{}, map[string]*Entry{}
	for _, e := range s.Entries {
		parentID := e.ParentID
		if s.byID[parentID] == nil || parentID == e.ID {
			parentID = ""
		}
		if s.byID[e.ID] == e {
			children[parentID] = append(children[parentID], e)
		}
		if e.Type == "label" {
			labels[e.Get("targetId").Str] = e
		}
	}
	var tree strings.Builder
	var writeNodes func(parentID string)
	writeNodes = func(parentID string) {
		separator := ""
		for _, e := range children[parentID] {
			tree.WriteString(separator + `{"entry":` + string(e.Raw) + `,"children":[`)
			if e.ID != "" {
				writeNodes(e.ID)
			}
			tree.WriteString("]")
			if label := labels[e.ID]; label != nil && label.Get("label").Str != "" {
				fmt.Fprintf(&tree, `,"label":%s,"labelTimestamp":%s`, label.Get("label").Raw, wire.Quote(label.Get("timestamp").Str))
			}
			tree.WriteString("}")
			separator = ","
		}
	}
	writeNodes("")
	return record.Merge(wire.Raw(`{"tree":[`+tree.String()+"]}"), record.EncodeMember("leafId", record.NullIfEmpty(s.GetLeafID())))
}
