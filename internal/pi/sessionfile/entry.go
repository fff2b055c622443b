package sessionfile

import (
	"slices"

	"github.com/tidwall/gjson"

	"github.com/pirig/pirig/internal/pi/record"
	"github.com/pirig/pirig/wire"
)

// An Entry is one line of a session file after the header.
type Entry struct {
	Raw                wire.Raw
	Type, ID, ParentID string
	Line               int // in the file, or 0
}

// ParseEntry reads an entry, which must be a JSON object.
func ParseEntry(raw wire.Raw, line int) Entry {
	e := Entry{Raw: raw, Type: wire.TypeOf(string(raw)), Line: line}
	e.ID, e.ParentID = e.Get("id").Str, e.Get("parentId").Str
	return e
}

// Get reads a field by its gjson path.
func (e Entry) Get(path string) gjson.Result { return gjson.Get(string(e.Raw), path) }

// CustomMessageMembers are the members that a custom message and its entry have in common.
var CustomMessageMembers = []string{"customType", "content", "display", "details"}

// GetMessage returns the message that represents the entry in the model's context, or the absent value.
func (e Entry) GetMessage() wire.Raw {
	convert := func(role string, members ...string) wire.Raw {
		timestamp := e.Get("timestamp").Time().UnixMilli()
		return record.Merge(record.EncodeMember("role", role), record.CopyMembers(e.Raw, members...), record.EncodeMember("timestamp", timestamp))
	}
	switch {
	case e.Type == record.EntryMessage:
		return record.GetRaw(e.Raw, "message")
	case e.Type == record.EntryCompaction:
		return convert(record.RoleCompactionSummary, "summary", "tokensBefore")
	case e.Type == record.EntryBranchSummary && e.Get("summary").Str != "":
		return convert(record.RoleBranchSummary, "summary", "fromId")
	case e.Type == record.EntryCustomMessage:
		return convert(record.RoleCustom, CustomMessageMembers...)
	}
	return ""
}

func (e Entry) getEntry() Entry { return e }

// FindBranch returns the entries from the root of the tree to the last of entries, whose type is or embeds [Entry].
// An entry whose parent does not precede it is a root.
func FindBranch[E interface{ getEntry() Entry }](entries []E) (branch []E) {
	for _, e := range slices.Backward(entries) {
		if len(branch) == 0 || e.getEntry().ID == branch[len(branch)-1].getEntry().ParentID {
			branch = append(branch, e)
		}
	}
	slices.Reverse(branch)
	return branch
}
