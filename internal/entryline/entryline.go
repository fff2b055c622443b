// Package entryline encodes the parts of a transcript's line that package transcript and the scrubber's writer share.
// The writer has already validated its records, and stores them in fragments.
package entryline

import (
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
)

// Suffix ends the line of every entry.
const Suffix = "}\n"

// AppendPrefix appends the start of an entry's line, up to the value of its kind.
func AppendPrefix(dst []byte, at time.Duration, kind string) []byte {
	dst = strconv.AppendInt(append(dst, `{"ms":`...), at.Milliseconds(), 10)
	return append(append(append(dst, `,"`...), kind...), `":`...)
}

// CanEmbed reports whether record, if it is valid JSON, can be that value and be read back byte for byte.
func CanEmbed(record string) bool {
	return strings.HasPrefix(record, "{") && strings.HasSuffix(record, "}") &&
		strings.IndexByte(record, '\r') < 0 && strings.IndexByte(record, '\n') < 0 && utf8.ValidString(record)
}
