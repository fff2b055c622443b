package session

import (
	"cmp"
	"maps"
	"slices"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/pirig/pirig/internal/pi/record"
	"github.com/pirig/pirig/wire"
)

// A Plan says what a compaction replaces by a summary.
type Plan struct {
	FirstKeptID     string // the id of the first entry that stays
	TokensBefore    int
	HasHistory      bool   // whole turns are summarized
	HasSplitTurn    bool   // the first part of a turn is summarized on its own
	PreviousSummary string // the summary of the compaction before
	Files           record.FileLists
}

// EndsWithCompaction reports whether the newest entry is a compaction.
func (s *Session) EndsWithCompaction() bool {
	return s.compaction != nil && s.compaction.depth == len(s.branch)-1
}

// getCutCandidates returns the entries that a compaction may cut between.
func (s *Session) getCutCandidates() []*Entry {
	if s.compaction != nil && s.has(wire.ContextEdits) {
		return s.getContextEntries()[1:]
	}
	return s.branch[s.getFirstKeptIndex():]
}

// PlanCompaction cuts the context so that about keepTokens tokens stay. It returns nil if that leaves nothing to summarize.
func (s *Session) PlanCompaction(keepTokens int) *Plan {
	entries := s.getCutCandidates()
	if s.EndsWithCompaction() || !slices.ContainsFunc(entries, s.canCut) {
		return nil
	}
	plan := s.createPlan(entries, s.findCut(entries, keepTokens))
	if !plan.HasHistory && !plan.HasSplitTurn {
		return nil
	}
	return plan
}

// PlanLastTurn keeps the newest turn and summarizes the rest, even if there is none.
func (s *Session) PlanLastTurn() *Plan {
	entries := s.getCutCandidates()
	cut := len(entries) - 1
	for cut > 0 && !s.startsTurn(entries[cut]) {
		cut--
	}
	plan := s.createPlan(entries, cut)
	plan.HasHistory = true
	return plan
}

// AppendRecordedCompaction adds the entry for a recorded result, and returns the id of the first entry that it keeps.
func (s *Session) AppendRecordedCompaction(result gjson.Result) string {
	kept := result.Get("firstKeptEntryId").Str
	if kept != "" && s.byID[kept] == nil {
		kept = s.findRecordedCut(wire.StringAt(result.Raw, "summary"), int(result.Get("estimatedTokensAfter").Int()))
	}
	edited, _ := sjson.Set(result.Raw, "firstKeptEntryId", kept)
	s.AppendCompaction(wire.Raw(edited))
	return kept
}

// findRecordedCut returns the id of the first entry to keep so that the context after a
// compaction comes nearest to a recorded estimate.
func (s *Session) findRecordedCut(summary string, tokensAfter int) string {
	// The estimate counts a system message, whose text a recording lacks. Then take pi's default cut, or else the smallest.
	const defaultKeep = 20000
	if plan := cmp.Or(s.PlanCompaction(defaultKeep), s.PlanCompaction(1)); s.system != nil && plan != nil {
		return plan.FirstKeptID
	}
	tokens := (wire.Units(summary) + 3) / 4
	best, minDistance := s.GetLeafID(), -1
	for _, e := range slices.Backward(s.getCutCandidates()) {
		if !s.canCut(e) && e.GetRole() != wire.RoleToolResult {
			continue
		}
		tokens += s.sumTokens(e.Messages)
		if d := max(tokens-tokensAfter, tokensAfter-tokens); s.canCut(e) && (minDistance < 0 || d < minDistance) {
			best, minDistance = e.ID, d
		}
	}
	return best
}

func (s *Session) canCut(e *Entry) bool {
	return s.startsTurn(e) || !e.isOmitted && e.GetRole() == wire.RoleAssistant
}

func (s *Session) startsTurn(e *Entry) bool {
	return e.Type != record.EntryCompaction && !e.isOmitted && len(e.Messages) > 0 &&
		!slices.Contains([]string{wire.RoleAssistant, wire.RoleToolResult, wire.RoleSystem}, e.Messages[0].Role)
}

func (s *Session) findCut(entries []*Entry, keepTokens int) int {
	cut, tokens := slices.IndexFunc(entries, s.canCut), 0
	for i, e := range slices.Backward(entries) {
		size := s.sumTokens(s.getVisibleMessages(e))
		if e.Type == record.EntryCompaction && !s.has(wire.CutCountsSummaries) {
			size = 0
		}
		tokens += size
		if size == 0 || tokens < keepTokens {
			continue
		}
		if next := slices.IndexFunc(entries[i:], s.canCut); next >= 0 {
			cut = i + next
		} else if s.has(wire.CutFallsBackToLast) {
			cut = findLastIndex(entries, s.canCut)
		}
		if s.hasOnlyFailedAttempts(entries[cut+1:]) {
			cut++
		}
		break
	}
	// Entries that are no message stay with the message that follows them.
	for cut > 0 && entries[cut-1].Type != record.EntryCompaction && len(s.getVisibleMessages(entries[cut-1])) == 0 {
		cut--
	}
	return cut
}

// hasOnlyFailedAttempts reports whether entries hold a dropped answer and nothing that the model would see.
func (s *Session) hasOnlyFailedAttempts(entries []*Entry) bool {
	return slices.ContainsFunc(entries, func(e *Entry) bool { return e.isOmitted && e.GetRole() == wire.RoleAssistant }) &&
		!slices.ContainsFunc(entries, func(e *Entry) bool { return len(e.Messages) > 0 && !e.isOmitted })
}

func (s *Session) createPlan(entries []*Entry, cut int) *Plan {
	plan := &Plan{FirstKeptID: entries[cut].ID, TokensBefore: s.GetContextTokens()}
	if !s.has(wire.ContextEdits) {
		plan.TokensBefore = s.restoreFailedAttempts().GetContextTokens()
	}
	turn := findLastIndex(entries[:cut+1], s.startsTurn)
	if turn < 0 {
		turn = cut
	}
	touched := map[string]bool{} // by path: whether it was modified
	if s.compaction != nil {
		plan.PreviousSummary = wire.Unquote(s.compaction.Get("summary").Raw)
		for path := range s.compaction.Get("details.readFiles").Values() {
			touched[path.Str] = false
		}
		for path := range s.compaction.Get("details.modifiedFiles").Values() {
			touched[path.Str] = true
		}
	}
	for i, e := range entries[:cut] {
		if e.Type == record.EntryCompaction || e.GetRole() == wire.RoleSystem {
			continue
		}
		for _, m := range s.getVisibleMessages(e) {
			plan.HasHistory = plan.HasHistory || i < turn
			plan.HasSplitTurn = i >= turn
			addTouchedFiles(touched, m)
		}
	}
	for _, path := range slices.Sorted(maps.Keys(touched)) {
		if touched[path] {
			plan.Files.Modified = append(plan.Files.Modified, path)
		} else {
			plan.Files.Read = append(plan.Files.Read, path)
		}
	}
	return plan
}

// restoreFailedAttempts returns the session with the attempts that [Session.DropFailedAttempt] dropped back in its context.
func (s *Session) restoreFailedAttempts() *Session {
	restored := *s
	restored.Context = nil
	for _, e := range s.getContextEntries() {
		restored.Context = append(restored.Context, s.getVisibleMessages(e)...)
	}
	return &restored
}

func addTouchedFiles(touched map[string]bool, m *Message) {
	for _, call := range append(m.GetBlocks(record.BlockToolCall), gjson.Get(string(m.Raw), "nestedCalls.calls").Array()...) {
		name, path := call.Get("name").Str, call.Get("arguments.path").Str
		if path != "" && (name == "read" || name == "write" || name == "edit") {
			touched[path] = touched[path] || name != "read"
		}
	}
}

// AppendCompaction adds the entry for the result of a compaction_end.
func (s *Session) AppendCompaction(result wire.Raw) {
	body := record.Merge(record.CopyMembers(result, "summary", "firstKeptEntryId", "tokensBefore", "details", "usage"), `{"fromHook":false}`)
	if s.system != nil {
		message := record.Merge(s.system.Raw, record.EncodeMember("timestamp", s.store.Stamp.GetMillis()))
		body = record.Merge(body, record.EncodeMember("systemMessage", message))
	}
	s.Append(record.EntryCompaction, "", body)
}
