package scrub

import (
	"cmp"
	"slices"
)

// An origin describes what a replaced text was.
type origin struct {
	description string
	isSecret    bool
}

// An edit replaces text[start:end].
type edit struct {
	start, end  int
	replacement string
	origin      *origin
}

// mergeEdits sorts edits and joins those that overlap. An edit inside another is
// dropped; where two cross, a secret's replacement is used.
func mergeEdits(edits []edit) []edit {
	if len(edits) < 2 {
		return edits
	}
	slices.SortStableFunc(edits, func(a, b edit) int { return cmp.Or(a.start-b.start, b.end-a.end) })
	merged := edits[:1]
	for _, e := range edits[1:] {
		switch last := &merged[len(merged)-1]; {
		case e.start >= last.end:
			merged = append(merged, e)
		case e.end > last.end:
			last.end = e.end
			if e.origin.isSecret {
				last.replacement, last.origin = e.replacement, e.origin
			}
		}
	}
	return merged
}

// appendShifted appends the edits for a substring that starts at offset.
func appendShifted(dst, edits []edit, offset int) []edit {
	for _, e := range edits {
		e.start, e.end = e.start+offset, e.end+offset
		dst = append(dst, e)
	}
	return dst
}

// clipEdits returns the edits for the substring [start:end] of a text. A replacement goes
// to the substring in which it starts, so the edited substrings concatenate to the edited text.
func clipEdits(edits []edit, start, end int) []edit {
	first, _ := slices.BinarySearchFunc(edits, start+1, func(e edit, offset int) int { return e.end - offset })
	var clipped []edit
	for _, e := range edits[first:] {
		if e.start >= end {
			break
		}
		if e.start < start {
			e.replacement = ""
		}
		e.start, e.end = max(e.start, start)-start, min(e.end, end)-start
		clipped = append(clipped, e)
	}
	return clipped
}
