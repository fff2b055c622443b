package js

import (
	"fmt"
	"strings"
	"unicode/utf16"

	"github.com/pirig/pirig/wire"
)

// SyntaxError returns the message that JSON.parse gives for a line that is not
// valid JSON, as Node 22 and later word it. pi passes it on to the client.
func SyntaxError(line string) string {
	if line == "undefined" || line == "NaN" || line == "Infinity" || line == "[object Object]" {
		return `"` + line + `" is not valid JSON`
	}
	s := scanner{text: utf16.Encode([]rune(line))}
	if s.value() {
		s.space()
		s.problem = "Unexpected non-whitespace character after JSON"
	}
	if s.problem != "" {
		lines := strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(utf16.Decode(s.text[:s.at]))), "\n")
		return fmt.Sprintf("%s at position %d (line %d column %d)", s.problem, s.at, len(lines), wire.Units(lines[len(lines)-1])+1)
	}
	if s.at >= len(s.text) {
		return "Unexpected end of JSON input"
	}
	const context = 10
	from, to, before, after := 0, len(s.text), "", ""
	if len(s.text) > 2*context && s.at >= context {
		from, before = s.at-context, "..."
	}
	if len(s.text) > 2*context && s.at < len(s.text)-context {
		to, after = s.at+context, "..."
	}
	return fmt.Sprintf(`Unexpected token '%c', %s"%s"%s is not valid JSON`, rune(s.text[s.at]), before, string(utf16.Decode(s.text[from:to])), after)
}

// A scanner stops at the first fault. Positions count UTF-16 code units.
type scanner struct {
	text    []uint16
	at      int
	problem string // "" for an unexpected token or end
}

const digits = "0123456789"

func (s *scanner) sees(set string) bool {
	return s.at < len(s.text) && strings.ContainsRune(set, rune(s.text[s.at]))
}

func (s *scanner) take(set string) bool {
	ok := s.sees(set)
	if ok {
		s.at++
	}
	return ok
}

func (s *scanner) takeAll(set string) bool {
	start := s.at
	for s.sees(set) {
		s.at++
	}
	return s.at > start
}

func (s *scanner) space() { s.takeAll(" \t\r\n") }

func (s *scanner) token(set string) bool {
	s.space()
	return s.take(set)
}

func (s *scanner) fail(problem string) bool {
	s.problem = problem + " in JSON"
	return false
}

func (s *scanner) value() bool {
	switch {
	case s.token(`"`):
		return s.stringRest()
	case s.take("{"):
		return s.token("}") || s.members()
	case s.take("["):
		return s.token("]") || s.elements()
	case s.sees("-" + digits):
		return s.number()
	}
	for _, word := range []string{"true", "false", "null"} {
		if s.sees(word[:1]) {
			return s.literal(word)
		}
	}
	return false
}

func (s *scanner) literal(word string) bool {
	for i := range word {
		switch {
		case s.take(word[i : i+1]):
		case s.sees(`"`):
			return s.fail("Unexpected string")
		case s.sees("-" + digits):
			return s.fail("Unexpected number")
		default:
			return false
		}
	}
	return true
}

func (s *scanner) members() bool {
	for expected := "Expected property name or '}'"; ; expected = "Expected double-quoted property name" {
		switch {
		case !s.token(`"`):
			return s.fail(expected)
		case !s.stringRest():
			return false
		case !s.token(":"):
			return s.fail("Expected ':' after property name")
		case !s.value():
			return false
		case !s.token(","):
			return s.take("}") || s.fail("Expected ',' or '}' after property value")
		}
	}
}

func (s *scanner) elements() bool {
	for s.value() {
		if !s.token(",") {
			return s.take("]") || s.fail("Expected ',' or ']' after array element")
		}
	}
	return false
}

func (s *scanner) stringRest() bool {
	for !s.take(`"`) {
		switch {
		case s.at >= len(s.text):
			return s.fail("Unterminated string")
		case s.text[s.at] < ' ':
			return s.fail("Bad control character in string literal")
		case !s.take(`\`):
			s.at++
		case s.take("u"):
			for range 4 {
				if !s.take(digits + "abcdefABCDEF") {
					return s.fail("Bad Unicode escape")
				}
			}
		case !s.take(`"\/bfnrt`):
			return s.at < len(s.text) && s.fail("Bad escaped character")
		}
	}
	return true
}

func (s *scanner) number() bool {
	s.take("-")
	if s.take("0") {
		if s.sees(digits) {
			return s.fail("Unexpected number")
		}
	} else if !s.takeAll(digits) {
		return s.fail("No number after minus sign")
	}
	if s.take(".") && !s.takeAll(digits) {
		return s.fail("Unterminated fractional number")
	}
	if s.take("eE") {
		s.take("+-")
		return s.takeAll(digits) || s.fail("Exponent part is missing a number")
	}
	return true
}
