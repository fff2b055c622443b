package scrub

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/pirig/pirig/wire"
)

// A span is something that pi sends in chunks: an assistant message, a tool's
// output, or the output of a bash command. Its complete text is scrubbed when it
// closes, and each chunk then gets the edits for its range.
type span struct {
	streams    map[int]*stream // by contentIndex
	lastRecord string
	queuedSize int
	snapshots  snapshotTable

	closed       bool
	finalEdits   map[member][]edit // for each complete value; nil until the streams are closed
	finalMembers []member          // the keys of finalEdits, sorted
	hasEdits     bool              // some element of finalEdits is not empty
	resolvedAt   int               // 1 + the number of secrets when finalEdits was computed
}

// A member is a decoded JSON value and its key. Snapshots contain prefixes of the final value under the same key.
type member struct{ key, value string }

// decodeMember returns a token's decoded key and value: a model and pi may escape them differently.
func (t token) decodeMember(text string) member {
	key := t.key
	if isPartialJSON(key) {
		key = partialArgs
	} else if strings.Contains(key, `\`) {
		key = wire.Unquote(`"` + key + `"`)
	}
	if t.isNumber { // its replacement differs from that of a string
		key += "\x00number"
	}
	return member{key, t.decodeValue(text)}
}

func compareMembers(a, b member) int {
	return cmp.Or(strings.Compare(a.key, b.key), strings.Compare(a.value, b.value))
}

// partialArgs is the key of a tool call's incomplete arguments, as text.
const partialArgs = "partialArgs"

// A stream is the concatenated deltas of one content block.
type stream struct {
	key   string // of its text in a snapshot
	text  []byte
	edits []edit
}

// A chunk is the position of a delta in its stream.
type chunk struct {
	stream     *stream
	start, end int
}

// getEdits returns the edits for the text of the delta, once its span has resolved them.
func (c chunk) getEdits() []edit { return clipEdits(c.stream.edits, c.start, c.end) }

// addUpdate adds the delta of a message_update. The template is nil if the record has none.
func (sp *span) addUpdate(record string) (chunk, *deltaTemplate) {
	// A search for the complete event would scan the snapshot that follows these fields.
	getField := func(name string) gjson.Result { return gjson.Get(record, "assistantMessageEvent."+name) }
	key := "text"
	switch getField("type").Str {
	case wire.ThinkingDelta:
		key = "thinking"
	case wire.ToolCallDelta:
		key = partialArgs
	}
	contentIndex, delta := int(getField("contentIndex").Int()), getField("delta")
	return sp.addDelta(contentIndex, key, wire.Unquote(delta.Raw)), newDeltaTemplate(record, delta, contentIndex, key)
}

func (sp *span) addDelta(contentIndex int, key, delta string) chunk {
	if delta == "" {
		return chunk{}
	}
	if sp.streams == nil {
		sp.streams = map[int]*stream{}
	}
	st := sp.streams[contentIndex]
	if st == nil {
		st = &stream{key: key}
		sp.streams[contentIndex] = st
	}
	st.text = wire.AppendText(st.text, delta)
	return chunk{st, len(st.text) - len(delta), len(st.text)}
}

// closeStreams registers the secrets in the streams. truncated means that they were interrupted.
func (sp *span) closeStreams(s *Scrubber, truncated bool) {
	sp.closed, sp.finalEdits = true, map[member][]edit{}
	for _, st := range sp.streams {
		if st.key == partialArgs {
			s.registerArguments(string(st.text), truncated)
		} else {
			s.registerText(string(st.text), truncated)
		}
	}
	if truncated {
		s.registerJSON(sp.lastRecord, true) // a snapshot can be ahead of the deltas
	}
}

// resolveEdits computes the edits of the complete values. It runs as late as possible,
// because the record that closes a span may be the first to contain a complete secret.
func (sp *span) resolveEdits(s *Scrubber) {
	if sp.finalEdits == nil || sp.resolvedAt == s.secrets.count+1 {
		return
	}
	sp.resolvedAt = s.secrets.count + 1
	addFinalValue := func(t token, text string) []edit {
		edits := s.findValueEdits(t, text)
		sp.finalEdits[t.decodeMember(text)] = edits
		return edits
	}
	for _, st := range sp.streams {
		text := string(st.text)
		if st.key == partialArgs {
			st.edits = s.findArgumentEdits(text, addFinalValue)
		} else {
			st.edits = s.findEdits(text)
		}
		sp.finalEdits[member{st.key, text}] = st.edits
	}
	if sp.streams == nil { // a tool's partial results grow without deltas
		for t := range scanTokens(sp.lastRecord) {
			if isStreamed(t.key) && !t.isData {
				addFinalValue(t, sp.lastRecord)
			}
		}
	}
	sp.finalMembers = slices.SortedFunc(maps.Keys(sp.finalEdits), compareMembers)
	sp.hasEdits = slices.ContainsFunc(sp.finalMembers, func(m member) bool { return len(sp.finalEdits[m]) > 0 })
}

// findEdits is the [tokenEditor] for a record of the span that carries delta.
func (sp *span) findEdits(s *Scrubber, delta chunk, t token, text string) []edit {
	if t.isDelta() && delta.stream != nil {
		return clipEdits(delta.stream.edits, delta.end-len(t.decodeValue(text)), delta.end)
	}
	if edits, ok := sp.findPrefixEdits(t, text); ok {
		return edits
	}
	return s.findValueEdits(t, text)
}

// findPrefixEdits returns the edits for a token of a snapshot, if it is a prefix of a complete value.
func (sp *span) findPrefixEdits(t token, text string) (edits []edit, isPrefix bool) {
	isGrowing := t.isData && sp.streams != nil || isStreamed(t.key) || isPartialJSON(t.key)
	if len(sp.finalMembers) == 0 || t.isKey || !isGrowing {
		return nil, false
	}
	prefix := t.decodeMember(text)
	if edits, ok := sp.finalEdits[prefix]; ok {
		return edits, true
	}
	length := len(prefix.value)
	prefix.value, _ = wire.CutHighSurrogate(prefix.value) // the next delta completes it
	if i, _ := slices.BinarySearchFunc(sp.finalMembers, prefix, compareMembers); i < len(sp.finalMembers) {
		if final := sp.finalMembers[i]; final.key == prefix.key && strings.HasPrefix(final.value, prefix.value) {
			return clipEdits(sp.finalEdits[final], 0, length), true
		}
	}
	return nil, false
}
