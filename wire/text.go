package wire

import (
	"errors"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// pi's strings are JavaScript's: a delta can hold half of a surrogate pair.
// Go's JSON libraries turn such a half into U+FFFD, so the functions here keep
// it as the three bytes that UTF-8 would give its code point (WTF-8).

// Unquote decodes a JSON string, with its quotes, and keeps lone surrogates.
// Anything that is not a string gives "". The result may share memory with raw.
func Unquote(raw string) string {
	if len(raw) < 2 || raw[0] != '"' {
		return ""
	}
	s := raw[1 : len(raw)-1]
	i := strings.IndexByte(s, '\\')
	if i < 0 {
		return s
	}
	out := make([]byte, 0, len(s))
	for ; i >= 0 && i+1 < len(s); i = strings.IndexByte(s, '\\') {
		out = append(out, s[:i]...)
		c := s[i+1]
		s = s[i+2:]
		if k := strings.IndexByte(escapeLetters, c); k >= 0 {
			out = append(out, escapedBytes[k])
		} else if c != 'u' || len(s) < 4 {
			out = append(out, c)
		} else if unit, err := strconv.ParseUint(s[:4], 16, 16); err == nil {
			out, s = appendUnit(out, rune(unit)), s[4:]
		}
	}
	return string(append(out, s...))
}

// StringEnd returns the index of the quote that ends a JSON string, or len(text) if there is none.
// from is an offset inside the string, and not inside an escape.
func StringEnd(text string, from int) int {
	for i := from; ; i++ {
		n := strings.IndexByte(text[i:], '"')
		if n < 0 {
			return len(text)
		}
		i += n
		if slashes := i - from - len(strings.TrimRight(text[from:i], `\`)); slashes%2 == 0 {
			return i
		}
	}
}

const (
	escapeLetters = `"\bfnrt`
	escapedBytes  = "\"\\\b\f\n\r\t"
	surrogateLen  = 3
	firstLow      = 0xDC00
)

// appendUnit appends one UTF-16 code unit, completing a pair if it can.
func appendUnit(dst []byte, unit rune) []byte {
	if !utf16.IsSurrogate(unit) {
		return utf8.AppendRune(dst, unit)
	}
	if n := len(dst) - surrogateLen; n >= 0 {
		if r := utf16.DecodeRune(surrogateAt(dst[n:]), unit); r != utf8.RuneError {
			return utf8.AppendRune(dst[:n], r)
		}
	}
	return append(dst, 0xED, 0x80|byte(unit>>6)&0x3F, 0x80|byte(unit)&0x3F)
}

// surrogateAt returns the lone surrogate that s starts with, or 0.
func surrogateAt[T ~string | ~[]byte](s T) rune {
	if len(s) < surrogateLen || s[0] != 0xED || s[1]&0xE0 != 0xA0 || s[2]&0xC0 != 0x80 {
		return 0
	}
	return 0xD000 | rune(s[1]&0x3F)<<6 | rune(s[2]&0x3F)
}

// AppendText appends a delta to the text so far, and joins a surrogate pair
// that is split between the two.
func AppendText(text []byte, delta string) []byte {
	if unit := surrogateAt(delta); unit != 0 {
		text, delta = appendUnit(text, unit), delta[surrogateLen:]
	}
	return append(text, delta...)
}

// CutHighSurrogate splits off the first half of a surrogate pair at the end of text.
func CutHighSurrogate(text string) (rest, high string) {
	if n := len(text) - surrogateLen; n >= 0 {
		if unit := surrogateAt(text[n:]); unit != 0 && unit < firstLow {
			return text[:n], text[n:]
		}
	}
	return text, ""
}

// Units returns the length of text as JavaScript counts it, in UTF-16 code units.
func Units(text string) int {
	n := 0
	for i := range len(text) {
		if c := text[i]; c >= 0xF0 {
			n += 2
		} else if c&0xC0 != 0x80 {
			n++
		}
	}
	return n
}

// Quote is [AppendQuote] for a new string.
func Quote(text string) string {
	return string(AppendQuote(make([]byte, 0, len(text)+2), text))
}

// AppendQuote appends text as JSON.stringify writes it: U+2028, < and & stay
// raw, and a lone surrogate is escaped. Other invalid UTF-8 becomes U+FFFD.
func AppendQuote(dst []byte, text string) []byte {
	dst = append(dst, '"')
	start := 0
	for i := 0; i < len(text); {
		c := text[i]
		if c >= ' ' && c != '"' && c != '\\' && c < utf8.RuneSelf {
			i++
			continue
		}
		r, size := utf8.DecodeRuneInString(text[i:])
		if size > 1 {
			i += size
			continue
		}
		dst = append(dst, text[start:i]...)
		if k := strings.IndexByte(escapedBytes, c); k >= 0 {
			dst = append(dst, '\\', escapeLetters[k])
		} else if c < ' ' {
			dst = appendEscape(dst, r)
		} else if unit := surrogateAt(text[i:]); unit != 0 {
			dst, size = appendEscape(dst, unit), surrogateLen
		} else {
			dst = utf8.AppendRune(dst, utf8.RuneError)
		}
		i += size
		start = i
	}
	return append(append(dst, text[start:]...), '"')
}

func appendEscape(dst []byte, unit rune) []byte {
	const hex = "0123456789abcdef"
	return append(dst, '\\', 'u', hex[unit>>12&15], hex[unit>>8&15], hex[unit>>4&15], hex[unit&15])
}

// Text is a string that keeps its lone surrogates through JSON.
type Text string

// MarshalJSON implements [encoding/json.Marshaler].
func (t Text) MarshalJSON() ([]byte, error) { return AppendQuote(nil, string(t)), nil }

// UnmarshalJSON implements [encoding/json.Unmarshaler]. A number or a boolean gives its spelling.
func (t *Text) UnmarshalJSON(raw []byte) error {
	switch raw[0] {
	case '{', '[':
		return errors.New("must be a string")
	case '"', 'n':
		*t = Text(Unquote(string(raw)))
	default:
		*t = Text(raw)
	}
	return nil
}
