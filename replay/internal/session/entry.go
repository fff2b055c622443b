package session

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/pirig/pirig/internal/pi/record"
	"github.com/pirig/pirig/internal/pi/sessionfile"
	"github.com/pirig/pirig/wire"
)

// An Entry is one line of a session file.
type Entry struct {
	sessionfile.Entry
	// Messages is what the entry adds to the context.
	Messages []*Message

	depth     int  // its index in the branch
	isOmitted bool // a context_edit has removed it from the context
}

// A Message is a message of a session.
type Message struct {
	*record.Message
	entry      *Entry
	tokenCount int // 0 until estimated
}

// IsOmitted reports whether a context edit has removed the message from the context.
func (m *Message) IsOmitted() bool { return m.entry.isOmitted }

// GetEntryID returns the id of the message's entry.
func (m *Message) GetEntryID() string { return m.entry.ID }

func (m *Message) hasUsage() bool {
	return m.Role == wire.RoleAssistant && !m.HasFailed() && m.GetContextTokens() > 0
}

func newEntry(stored sessionfile.Entry, version wire.Version) *Entry {
	e := &Entry{Entry: stored}
	for _, message := range []wire.Raw{record.GetRaw(e.Raw, "systemMessage"), e.GetMessage()} {
		if content := record.GetRaw(message, "content"); version.Has(wire.MissingContentIsEmpty) && (content == "" || content == "null") {
			message = setContent(message, "[]", wire.RoleUser, wire.RoleAssistant, wire.RoleToolResult)
		}
		if message != "" {
			e.Messages = append(e.Messages, &Message{Message: record.ParseMessage(message), entry: e})
		}
	}
	return e
}

// setContent returns message with this content if it has one of roles, and otherwise unchanged.
func setContent(message, content wire.Raw, roles ...string) wire.Raw {
	if !slices.Contains(roles, wire.StringAt(string(message), "role")) {
		return message
	}
	edited, _ := sjson.SetRaw(string(message), "content", string(content))
	return wire.Raw(edited)
}

// replaceContent applies the replacement of a context edit to the entry's messages.
func (e *Entry) replaceContent(content gjson.Result) {
	blocks := wire.Raw(content.Raw)
	if content.Type == gjson.String {
		blocks = record.EncodeContent(wire.Unquote(content.Raw))
	}
	for _, m := range e.Messages {
		raw := setContent(m.Raw, cmp.Or(blocks, "[]"), wire.RoleAssistant, wire.RoleToolResult)
		m.Message, m.tokenCount = record.ParseMessage(setContent(raw, cmp.Or(wire.Raw(content.Raw), "[]"), wire.RoleUser, record.RoleCustom)), 0
	}
}

// GetRole returns the role of a message entry, or "".
func (e *Entry) GetRole() string {
	if e.Type != record.EntryMessage || len(e.Messages) == 0 {
		return ""
	}
	return e.Messages[0].Role
}

// Append adds an entry of entryType with the members of body after the leaf. Its id is generated if id is "" or in use.
func (s *Session) Append(entryType, id string, body wire.Raw) *Entry {
	for id == "" || s.byID[id] != nil {
		id = s.store.Stamp.NewEntryID()
	}
	header := record.EntryHeader{Type: entryType, ID: id, ParentID: record.NullIfEmpty(s.GetLeafID()), Timestamp: s.store.Stamp.FormatNow()}
	return s.appendRaw(record.Merge(record.Encode(header), body))
}

// AppendMessage adds the entry for a finished message, with id as in [Session.Append].
func (s *Session) AppendMessage(message wire.Raw, id string) *Message {
	if gjson.Get(string(message), "role").Str == record.RoleCustom {
		return s.Append(record.EntryCustomMessage, id, record.CopyMembers(message, sessionfile.CustomMessageMembers...)).Messages[0]
	}
	return s.Append(record.EntryMessage, id, `{"message":`+message+"}").Messages[0]
}

// AppendRecorded adds the entry of a recorded entry_appended. If it edits an entry that this session lacks, it edits the last assistant message.
func (s *Session) AppendRecorded(entry gjson.Result) {
	if id := entry.Get("id").Str; id == "" || s.byID[id] != nil {
		return
	}
	raw := entry.Raw
	if last := s.GetLastAssistant(); wire.TypeOf(raw) == record.EntryContextEdit && s.byID[entry.Get("targetId").Str] == nil && last != nil {
		raw, _ = sjson.Set(raw, "targetId", last.entry.ID)
	}
	s.appendRaw(wire.Raw(raw))
}

// SetName names the session.
func (s *Session) SetName(name string) {
	name = strings.Join(strings.FieldsFunc(name, func(r rune) bool { return r == '\r' || r == '\n' }), " ")
	s.Append(record.EntrySessionInfo, "", record.Encode(record.SessionName{Name: wire.Text(strings.TrimSpace(name))}))
}
