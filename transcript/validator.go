package transcript

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/pirig/pirig/wire"
)

// A recordValidator validates only the text of a delta that is otherwise equal to the previous one.
type recordValidator struct {
	prefix string // of a valid record, up to its last value
}

// isRecord equals [wire.IsRecord].
func (v *recordValidator) isRecord(line string) bool {
	if v.prefix != "" && strings.HasPrefix(line, v.prefix) && isFinalString(line[len(v.prefix):]) {
		return true
	}
	if !wire.IsRecord(line) {
		return false
	}
	if _, rest, _ := strings.Cut(line, `,"delta":`); isFinalString(rest) {
		v.prefix = line[:len(line)-len(rest)]
	}
	return true
}

// isFinalString reports whether text is a JSON string and two closing braces.
func isFinalString(text string) bool {
	value, ok := strings.CutSuffix(text, "}}")
	return ok && strings.HasPrefix(value, `"`) && gjson.Valid(value)
}
