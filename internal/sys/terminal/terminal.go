// Package terminal escapes untrusted text before it is written to a terminal.
package terminal

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
)

// EscapeControls replaces control characters, line separators and bidi controls
// with their Go escape sequences, so that text stays on one line and cannot control a terminal.
func EscapeControls(text string) string {
	return escapeWith(text, encodeGoEscape)
}

// EscapeMultiline is [EscapeControls] for text of several lines. It keeps tabs, line feeds
// and Unicode line separators, and converts CRLF to LF.
func EscapeMultiline(text string) string {
	return escapeWith(strings.ReplaceAll(text, "\r\n", "\n"), func(r rune) string {
		if strings.ContainsRune("\t\n\u2028\u2029", r) {
			return string(r)
		}
		return encodeGoEscape(r)
	})
}

func encodeGoEscape(r rune) string { return strings.Trim(strconv.QuoteRuneToASCII(r), "'") }

// EscapeJSONControls is [EscapeControls] for a line of JSON. The decoded value is unchanged.
func EscapeJSONControls(line string) string {
	return escapeWith(line, func(r rune) string { return fmt.Sprintf(`\u%04x`, r) })
}

func escapeWith(text string, encodeRune func(rune) string) string {
	var b strings.Builder
	b.Grow(len(text))
	for _, r := range text {
		if (r < ' ' || r > '~') && unicode.In(r, unicode.Cc, unicode.Zl, unicode.Zp, unicode.Bidi_Control) {
			b.WriteString(encodeRune(r))
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}
