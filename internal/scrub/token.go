package scrub

import (
	"iter"
	"strings"
	"unicode/utf8"

	"github.com/pirig/pirig/wire"
)

// A token is a string of a JSON text, or a number inside a model's or a tool's data.
type token struct {
	start, end  int    // of the text between the quotes
	key         string // of the member that it is the value of, or is in an array of
	parent      int    // where the object or array around it starts
	knownLength int    // of the snapshot that it starts with; see [scanKnownTokens]
	isKey       bool
	isNumber    bool
	isData      bool // it is inside a value whose shape a model or a tool chose
}

// scanTokens yields the tokens of a JSON text, which may be truncated anywhere. No library
// does that, and the arguments of an interrupted tool call are such a text. It omits pi's own keys, which are never edited.
func scanTokens(text string) iter.Seq[token] { return scanKnownTokens(text, nil) }

// scanKnownTokens is [scanTokens] that does not search the start of a string if that is one of the snapshots in table.
func scanKnownTokens(text string, table snapshotTable) iter.Seq[token] {
	return func(yield func(token) bool) {
		type frame struct {
			key              string
			start            int
			isObject, isData bool
		}
		var (
			top       frame
			stack     = make([]frame, 0, 16)
			expectKey bool
		)
		for i := 0; i < len(text); i++ {
			switch c := text[i]; c {
			case '{', '[':
				stack = append(stack, top)
				top.start, top.isObject, top.isData = i, c == '{', top.isData || isDataKey(top.key)
				expectKey = top.isObject
			case '}', ']':
				if n := len(stack) - 1; n >= 0 {
					top, stack, expectKey = stack[n], stack[:n], false
				}
			case ',':
				expectKey = top.isObject
			case '-', '0', '1', '2', '3', '4', '5', '6', '7', '8', '9':
				if !top.isData || strings.IndexByte(":,[ \t\r\n", text[i-1]) < 0 {
					continue
				}
				end := len(text) - len(strings.TrimLeft(text[i:], "0123456789+-.eE"))
				if !yield(token{start: i, end: end, key: top.key, parent: top.start, isNumber: true, isData: true}) {
					return
				}
				i = end - 1
			case '"':
				if expectKey && !top.isData {
					if name := cutProtocolName(text[i+1:]); name != "" {
						top.key, expectKey = name, false
						i += len(name) + 1
						continue
					}
				}
				t := token{start: i + 1, key: top.key, parent: top.start, isKey: expectKey, isData: top.isData}
				if len(table) > 0 {
					t.knownLength = table.findKnownLength(t, text[t.start:])
				}
				t.end = wire.StringEnd(text, t.start+t.knownLength)
				i = t.end
				if expectKey {
					top.key, t.key, expectKey = text[t.start:t.end], "", false
				}
				if !yield(t) {
					return
				}
			}
		}
	}
}

func isDataKey(key string) bool {
	return key == "arguments" || key == "args" || key == "details" || key == "structuredContent" || key == "headers"
}

// isPartialJSON reports whether a snapshot keeps a tool call's incomplete arguments under this key.
func isPartialJSON(key string) bool { return key == partialArgs || key == "partialJson" }

// decodeValue returns the string that t encodes in text.
func (t token) decodeValue(text string) string {
	if t.isNumber {
		return text[t.start:t.end]
	}
	if t.end == len(text) {
		return wire.Unquote(text[t.start-1:] + `"`)
	}
	return wire.Unquote(text[t.start-1 : t.end+1])
}

func (t token) isDelta() bool { return t.key == "delta" && !t.isData }

// isProtocol reports whether t is one of pi's enumeration values. Those are kept even if a
// password is "response".
func (t token) isProtocol(text string) bool {
	switch t.key {
	case "type", "role", "command", "stopReason", "method", "reason":
		return !t.isData && cutProtocolName(text[t.start:]) != "" && (t.key != "command" || wire.TypeOf(text) == wire.TypeResponse)
	}
	return false
}

// cutProtocolName returns the content of the JSON string that text is inside, if it has the form of
// pi's keys and enumeration values, and otherwise "". text starts after the opening quote.
func cutProtocolName(text string) string {
	length, upperCount := 0, 0
	for ; length < len(text) && text[length] != '"'; length++ {
		if c := text[length]; isUpper(c) {
			upperCount++
		} else if !isLower(c) && c != '_' {
			return ""
		}
	}
	if upperCount*5 > length {
		return ""
	}
	return text[:length]
}

// appendEncodedEdits maps edits from the decoded value of t to offsets in text, and appends them to dst.
func (t token) appendEncodedEdits(dst []edit, text string, edits []edit) []edit {
	raw, decoded := t.start, 0
	findRawOffset := func(target int) int {
		for decoded < target && raw < t.end {
			width, size := 1, 1
			if text[raw] == '\\' {
				width = getEscapeLength(text[raw:t.end])
			}
			if width > len(`\n`) {
				size = len(wire.Unquote(`"` + text[raw:raw+width] + `"`))
			}
			raw, decoded = raw+width, decoded+size
		}
		return raw
	}
	for _, e := range edits {
		e.start = findRawOffset(e.start)
		e.end = findRawOffset(e.end)
		if !t.isNumber {
			e.replacement = escapeJSON(e.replacement)
		}
		dst = append(dst, e)
	}
	return dst
}

// getEscapeLength returns the length of the escape that s starts with. A surrogate pair is one escape.
func getEscapeLength(s string) int {
	switch {
	case len(s) < 6 || s[1] != 'u':
		return min(len(s), 2)
	case len(s) >= 12 && s[6:8] == `\u` && utf8.RuneCountInString(wire.Unquote(`"`+s[:12]+`"`)) == 1:
		return 12
	}
	return 6
}
