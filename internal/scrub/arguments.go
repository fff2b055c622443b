package scrub

import (
	"iter"
	"strings"

	"github.com/pirig/pirig/wire"
)

// A tool call's arguments are streamed as text. That is JSON which may be truncated
// anywhere, or whatever else the model wrote.

// argumentsPrefix gives streamed arguments the key of the final ones, so that both are treated alike.
const argumentsPrefix = `{"arguments":`

// registerArguments is [Scrubber.registerJSON] for a tool call's streamed arguments.
func (s *Scrubber) registerArguments(text string, truncated bool) {
	s.registerJSON(argumentsPrefix+text, truncated)
	isValid := true
	for offset, part := range findMalformedParts(text) {
		s.registerText(part, truncated && offset+len(part) == len(text))
		isValid = false
	}
	if !isValid { // an unescaped quote may separate a name from its value
		s.registerText(text, false)
	}
}

// findArgumentEdits is [findJSONEdits] for a tool call's streamed arguments.
func (s *Scrubber) findArgumentEdits(text string, editToken tokenEditor) []edit {
	edits := clipEdits(findJSONEdits(argumentsPrefix+text, editToken), len(argumentsPrefix), len(argumentsPrefix)+len(text))
	for offset, part := range findMalformedParts(text) {
		edits = appendShifted(edits, s.findEdits(part), offset)
	}
	return mergeEdits(edits)
}

// findMalformedParts yields each part between the strings of text that is not valid there in JSON, with its offset.
func findMalformedParts(text string) iter.Seq2[int, string] {
	const allowed = "{}[]:, \t\r\n" + "0123456789+-.E" + "truefalsn"
	return func(yield func(int, string) bool) {
		for offset := 0; offset < len(text); {
			part, _, _ := strings.Cut(text[offset:], `"`)
			if strings.TrimLeft(part, allowed) != "" && !yield(offset, part) {
				return
			}
			offset = wire.StringEnd(text, min(offset+len(part)+1, len(text))) + 1
		}
	}
}
