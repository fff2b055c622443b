package wire

import (
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"
)

// MaxDepth is the deepest nesting of arrays and objects that is accepted in a line.
const MaxDepth = 5000

// ErrTooDeep is the error for a line nested deeper than [MaxDepth].
var ErrTooDeep = fmt.Errorf("JSON is nested too deeply: the limit is %d levels", MaxDepth)

// ErrNotObject is the error for a line that is not one valid JSON object.
var ErrNotObject = errors.New("not a JSON object on one line")

// IsRecord reports whether line passes [CheckRecord].
func IsRecord(line string) bool { return CheckRecord(line) == nil }

// CheckRecord returns nil if line is one valid JSON object, nested no deeper than [MaxDepth].
// Otherwise it returns [ErrNotObject] or [ErrTooDeep], for whichever violation comes first in the line.
func CheckRecord(line string) error {
	if CheckDepth(line) == nil {
		if strings.HasPrefix(strings.TrimSpace(line), "{") && gjson.Valid(line) {
			return nil
		}
		return ErrNotObject
	}
	// Text that is not JSON can have many brackets too.
	decoder := jsontext.NewDecoder(strings.NewReader(line), asJavaScript)
	for decoder.StackDepth() <= MaxDepth {
		if _, err := decoder.ReadToken(); err != nil || decoder.StackDepth() == 0 {
			return ErrNotObject
		}
	}
	return ErrTooDeep
}

// CheckDepth returns [ErrTooDeep] for a nesting bomb. Call it before a line
// from outside is given to a recursive parser. The line need not be valid JSON.
func CheckDepth(line string) error {
	if len(line) <= MaxDepth || strings.Count(line, "{")+strings.Count(line, "[") <= MaxDepth {
		return nil
	}
	depth := 0
	for i := 0; i < len(line); i++ {
		switch line[i] {
		case '"':
			i = StringEnd(line, i+1)
		case '{', '[':
			if depth++; depth > MaxDepth {
				return ErrTooDeep
			}
		case '}', ']':
			depth = max(depth-1, 0)
		}
	}
	return nil
}
