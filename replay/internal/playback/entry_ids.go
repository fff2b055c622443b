package playback

import (
	"cmp"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/pirig/pirig/internal/fixture"
	"github.com/pirig/pirig/internal/pi/record"
	"github.com/pirig/pirig/replay/internal/session"
	"github.com/pirig/pirig/replay/internal/stamp"
	"github.com/pirig/pirig/wire"
)

// inferEntryIDs returns the recorded entry id for each step that adds a message, where the recording reveals it.
// A message's own events have no id, but entry_appended and compaction_end refer to earlier entries.
// With those ids assigned from the start, the recorded events agree with get_entries.
func inferEntryIDs(f *fixture.Fixture) map[*fixture.Step]string {
	segments := append([]*fixture.Segment{cmp.Or(f.Opening, &fixture.Segment{})}, f.Segments...)
	refersToEntry := func(s fixture.Step) bool { return s.Type == wire.TypeEntryAppended || s.Type == wire.TypeCompactionEnd }
	if !slices.ContainsFunc(segments, func(s *fixture.Segment) bool { return slices.ContainsFunc(s.Steps, refersToEntry) }) {
		return nil
	}
	store := &session.Store{Version: f.Version, Stamp: stamp.NewSeeded(0), IsInMemory: true}
	s, stepByEntry, recordedIDs := store.Create("", "", ""), map[string]*fixture.Step{}, map[*fixture.Step]string{}
	assignID := func(entryID, recordedID string) {
		if step := stepByEntry[entryID]; step != nil {
			recordedIDs[step] = cmp.Or(recordedIDs[step], recordedID)
		}
	}
	for _, segment := range segments {
		for i := range segment.Steps {
			step := &segment.Steps[i]
			switch line := gjson.Parse(step.Data); {
			case step.Type == wire.TypeMessageEnd && line.Get("message").IsObject():
				stepByEntry[s.AppendMessage(record.GetRaw(step.Data, "message"), step.EntryID).GetEntryID()] = step
				recordedIDs[step] = step.EntryID
			case step.Type == wire.TypeResponse && line.Get("command").Str == wire.CmdBash && line.Get("success").Bool():
				message := record.Merge(record.EncodeMember("role", record.RoleBash), record.CopyMembers(step.Data, "data.output"))
				stepByEntry[s.AppendMessage(message, "").GetEntryID()] = step
			case step.Type == wire.TypeEntryAppended:
				assignID(s.GetLeafID(), line.Get("entry.parentId").Str)
				if last := s.GetLastAssistant(); last != nil && line.Get("entry.type").Str == record.EntryContextEdit {
					assignID(last.GetEntryID(), line.Get("entry.targetId").Str)
				}
				s.AppendRecorded(line.Get("entry"))
			case step.Type == wire.TypeCompactionEnd && line.Get("result").IsObject():
				assignID(s.AppendRecordedCompaction(line.Get("result")), line.Get("result.firstKeptEntryId").Str)
			}
		}
	}
	return recordedIDs
}
