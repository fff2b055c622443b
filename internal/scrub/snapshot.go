package scrub

import (
	"slices"
	"strings"

	"github.com/pirig/pirig/wire"
)

// A snapshotTable stores the long strings of an open message once. Before pi 0.84
// each delta repeats the complete message twice, so the queued records of an answer
// of 10,000 deltas would otherwise take a gigabyte.
type snapshotTable []*snapshot

// A snapshot is the longest form so far of a JSON string that grows.
type snapshot struct {
	text   string // not decoded, and without its quotes
	key    string // as [token.key]
	isData bool

	// isFinalPrefix caches [span.isFinalPrefix], which was computed when [span.resolvedAt] was checkedAt.
	isFinalPrefix bool
	checkedAt     int
}

// A segment is a literal part of a line, followed by snapshot.text[:length].
type segment struct {
	literal  string
	snapshot *snapshot
	length   int
}

const (
	minSharedLength = 256
	maxSharedCount  = 64
)

// compressLine splits a line into segments, whose long JSON strings are in the table, and a remainder.
// The line's record starts at recordOffset.
func (table *snapshotTable) compressLine(line string, recordOffset int) (segments []segment, remainder string) {
	copied := 0
	for t := range scanKnownTokens(line[recordOffset:], *table) {
		start, end := recordOffset+t.start, recordOffset+t.end
		if end-start >= minSharedLength && !t.isKey && !t.isNumber {
			segments = append(segments, segment{strings.Clone(line[copied:start]), table.internString(t, line[start:end]), end - start})
			copied = end
		}
	}
	if segments == nil {
		return nil, line
	}
	return segments, strings.Clone(line[copied:])
}

// isRecord equals [wire.IsRecord]. It omits the snapshots from the text that it validates, because they come from valid records.
func (table snapshotTable) isRecord(line string) bool {
	parts, copied := make([]string, 0, 8), 0
	for t := range scanKnownTokens(line, table) {
		if t.knownLength > 0 {
			parts, copied = append(parts, line[copied:t.start]), t.start+t.knownLength
		}
	}
	return wire.IsRecord(strings.Join(append(parts, line[copied:]), ""))
}

// findKnownLength returns the length of a snapshot with the key of t that text starts with, or 0.
func (table snapshotTable) findKnownLength(t token, text string) int {
	for _, shared := range slices.Backward(table) {
		if shared.hasKeyOf(t) && strings.HasPrefix(text, shared.text) {
			return len(shared.text)
		}
	}
	return 0
}

func (s *snapshot) hasKeyOf(t token) bool { return s.key == t.key && s.isData == t.isData }

// internString returns a snapshot with the key of t that starts with text.
func (table *snapshotTable) internString(t token, text string) *snapshot {
	for _, shared := range slices.Backward(*table) {
		if !shared.hasKeyOf(t) {
			continue
		}
		if strings.HasPrefix(text, shared.text) {
			shared.text = text
			return shared
		}
		if strings.HasPrefix(shared.text, text) {
			return shared
		}
	}
	shared := &snapshot{text: text, key: strings.Clone(t.key), isData: t.isData}
	*table = append((*table)[max(len(*table)-maxSharedCount+1, 0):], shared)
	return shared
}

// areSnapshotsClean reports whether the snapshots of segments are known to need no edit, at any length.
// That holds for a prefix of a complete value, if no complete value needs one.
func (sp *span) areSnapshotsClean(segments []segment) bool {
	return !sp.hasEdits && !slices.ContainsFunc(segments, func(s segment) bool { return !sp.isFinalPrefix(s.snapshot) })
}

// isFinalPrefix reports whether s is a prefix of a complete value of the span.
func (sp *span) isFinalPrefix(s *snapshot) bool {
	if s.checkedAt != sp.resolvedAt {
		s.checkedAt = sp.resolvedAt
		_, s.isFinalPrefix = sp.findPrefixEdits(token{start: 1, end: 1 + len(s.text), key: s.key, isData: s.isData}, `"`+s.text+`"`)
	}
	return s.isFinalPrefix
}

// omitSnapshots returns the line with an empty string for each snapshot.
func omitSnapshots(segments []segment, remainder string) string {
	parts := make([]string, 0, 8)
	for _, s := range segments {
		parts = append(parts, s.literal)
	}
	return strings.Join(append(parts, remainder), "")
}

// expandLine is the inverse of [snapshotTable.compressLine].
func expandLine(segments []segment, remainder string) string {
	if segments == nil {
		return remainder
	}
	var parts []string
	for _, s := range segments {
		parts = append(parts, s.literal, s.getText())
	}
	return strings.Join(append(parts, remainder), "")
}

func (s segment) getText() string { return s.snapshot.text[:s.length] }
