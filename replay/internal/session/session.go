// Package session keeps a session as pi does: a tree of entries, the context that
// its current branch produces, and the file that stores them.
package session

import (
	"slices"
	"strings"

	"github.com/tidwall/sjson"

	"github.com/pirig/pirig/internal/pi/record"
	"github.com/pirig/pirig/internal/pi/sessionfile"
	"github.com/pirig/pirig/wire"
)

// A Session is one conversation.
type Session struct {
	ID, Cwd, Name string
	File          string // "" if the session is kept only in memory
	Header        string
	// Entries has every entry in the order written, and Context the messages that the model would receive.
	Entries []*Entry
	Context []*Message

	store      *Store
	byID       map[string]*Entry
	branch     []*Entry // from the root to the leaf
	compaction *Entry   // the newest on the branch
	edit       *Entry   // the newest context_edit in the context
	system     *Message // the system messages of the context, merged
	file       file

	hasRelativePath bool // see [Store.RelativeDirectory]
}

func (s *Session) has(feature wire.Feature) bool { return s.store.Version.Has(feature) }

// GetLeafID returns the id of the newest entry, or "".
func (s *Session) GetLeafID() string {
	if len(s.branch) == 0 {
		return ""
	}
	return s.branch[len(s.branch)-1].ID
}

// GetBranch returns the entries from the root to the leaf.
func (s *Session) GetBranch() []*Entry { return s.branch }

// GetEntry returns the entry with this id, or nil.
func (s *Session) GetEntry(id string) *Entry { return s.byID[id] }

// appendRaw adds an entry after the leaf, and writes it to the file.
func (s *Session) appendRaw(raw wire.Raw) *Entry {
	e := newEntry(sessionfile.ParseEntry(raw, 0), s.store.Version)
	if leafID := s.GetLeafID(); e.ParentID != leafID {
		reparented, _ := sjson.SetRaw(string(raw), "parentId", string(record.Encode(record.NullIfEmpty(leafID))))
		e.ParentID, e.Raw = leafID, wire.Raw(reparented)
	}
	s.addToIndex(e)
	s.addToBranch(e)
	// pi creates the file only once the session has content.
	if s.IsSaved() || e.GetRole() == wire.RoleAssistant || e.GetRole() == wire.RoleUser && s.has(wire.FileFromFirstPrompt) {
		s.flush()
	}
	return e
}

func (s *Session) addToIndex(e *Entry) {
	s.Entries = append(s.Entries, e)
	s.byID[e.ID] = e
	if e.Type == record.EntrySessionInfo {
		s.Name = strings.TrimSpace(wire.Unquote(e.Get("name").Raw))
	}
}

// addToBranch makes e the leaf, and updates the context.
func (s *Session) addToBranch(e *Entry) {
	e.depth = len(s.branch)
	s.branch = append(s.branch, e)
	switch e.Type {
	case record.EntryCompaction:
		s.compaction, s.edit, s.Context = e, nil, nil
		if len(e.Messages) > 1 {
			s.system = nil
		}
		for _, kept := range s.getContextEntries() {
			if kept.Type == record.EntryContextEdit {
				s.edit = kept
			}
			s.addToContext(s.getVisibleMessages(kept))
		}
	case record.EntryContextEdit:
		s.edit = e
		if target := s.byID[e.Get("targetId").Str]; target != nil && e.Get("replacement").IsObject() {
			target.replaceContent(e.Get("replacement.content"))
		} else if target != nil {
			target.isOmitted = true
			if i := findLastIndex(s.Context, func(m *Message) bool { return m.entry == target }); i >= 0 {
				s.Context = slices.Delete(s.Context, i, i+1)
			}
		}
	default:
		s.addToContext(e.Messages)
	}
}

func findLastIndex[T any](items []T, matches func(T) bool) int {
	for i, item := range slices.Backward(items) {
		if matches(item) {
			return i
		}
	}
	return -1
}

func (s *Session) addToContext(messages []*Message) {
	for _, m := range messages {
		s.Context = append(s.Context, m)
		if m.Role == wire.RoleSystem {
			s.mergeSystemMessage(m.Raw)
		}
	}
}

// getFirstKeptIndex returns the index in the branch from which the newest compaction kept entries.
func (s *Session) getFirstKeptIndex() int {
	if s.compaction == nil {
		return 0
	}
	if e := s.byID[s.compaction.Get("firstKeptEntryId").Str]; e != nil && e.depth <= s.compaction.depth && s.branch[e.depth] == e {
		return e.depth
	}
	return s.compaction.depth
}

// getContextEntries returns the newest compaction, the entries that it kept, and all that follow it.
func (s *Session) getContextEntries() []*Entry {
	if s.compaction == nil {
		return s.branch
	}
	entries := []*Entry{s.compaction}
	for _, e := range s.branch[s.getFirstKeptIndex():s.compaction.depth] {
		if e.GetRole() != wire.RoleSystem {
			entries = append(entries, e)
		}
	}
	return append(entries, s.branch[s.compaction.depth+1:]...)
}

func (s *Session) getVisibleMessages(e *Entry) []*Message {
	if e.isOmitted || e.Type == record.EntryCompaction && e != s.compaction && !s.has(wire.CutCountsSummaries) {
		return nil
	}
	return e.Messages
}

// GetLastMessage returns the newest message of the context, or nil.
func (s *Session) GetLastMessage() *Message {
	if len(s.Context) == 0 {
		return nil
	}
	return s.Context[len(s.Context)-1]
}

// GetLastAssistant returns the newest assistant message of the context, or nil.
func (s *Session) GetLastAssistant() *Message {
	if i := findLastIndex(s.Context, func(m *Message) bool { return m.Role == wire.RoleAssistant }); i >= 0 {
		return s.Context[i]
	}
	return nil
}

// DropFailedAttempt removes an assistant message from the end of the context and keeps its entry.
// It does nothing in the versions that use a context edit instead.
func (s *Session) DropFailedAttempt() {
	if last := s.GetLastMessage(); last != nil && last.Role == wire.RoleAssistant && !s.has(wire.ContextEdits) {
		s.Context = s.Context[:len(s.Context)-1]
	}
}

// AddUnsavedMessage adds a message to the context without an entry, as old versions do in a run that they no longer observe.
func (s *Session) AddUnsavedMessage(raw wire.Raw) *Message {
	s.Context = append(s.Context, &Message{Message: record.ParseMessage(raw), entry: &Entry{depth: len(s.branch) - 1}})
	return s.GetLastMessage()
}

// GetAttemptIDs returns the ids of the entries of an assistant message and of its tool results that are still in the context.
func (s *Session) GetAttemptIDs(m *Message) []string {
	ids := []string{m.entry.ID}
	for _, e := range s.branch[min(m.entry.depth+1, len(s.branch)):] {
		if e.GetRole() == wire.RoleAssistant {
			break
		} else if e.GetRole() == wire.RoleToolResult {
			ids = append(ids, e.ID)
		}
	}
	return slices.DeleteFunc(ids, func(id string) bool { return s.byID[id] == nil || s.byID[id].isOmitted })
}

// IsCompactedSince reports whether a compaction follows m.
func (s *Session) IsCompactedSince(m *Message) bool {
	return s.compaction != nil && m.entry.depth < s.compaction.depth
}

// IsEditedSince reports whether a context edit follows m.
func (s *Session) IsEditedSince(m *Message) bool {
	return s.edit != nil && s.edit.depth > m.entry.depth
}

// IsEdited reports whether the context has a context edit.
func (s *Session) IsEdited() bool { return s.edit != nil }

// GetSelection returns the model and the thinking level at the end of the branch. Each may be "".
func (s *Session) GetSelection() (provider, modelID, level string) {
	for _, e := range s.branch {
		switch {
		case e.Type == record.EntryThinkingLevel:
			level = e.Get("thinkingLevel").Str
		case e.Type == record.EntryModelChange:
			provider, modelID = e.Get("provider").Str, e.Get("modelId").Str
		case e.GetRole() == wire.RoleAssistant:
			provider, modelID = e.Messages[0].Provider, e.Messages[0].Model
		}
	}
	return provider, modelID, level
}

// Fork starts a session that has the entries from the root to leafID.
func (s *Session) Fork(leafID string) *Session {
	fork := s.store.Create(s.Cwd, "", s.File)
	for _, e := range sessionfile.FindBranch(s.Entries[:slices.Index(s.Entries, s.byID[leafID])+1]) {
		fork.appendRaw(e.Raw)
	}
	return fork
}
