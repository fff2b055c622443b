package provider

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/pirig/pirig/internal/pi/js"
	"github.com/pirig/pirig/wire"
)

// ParseArguments returns the arguments that version makes of the complete text of a tool call.
// argumentsError is set if pi rejects the text; the call then fails without running.
func ParseArguments(text string, version wire.Version) (arguments wire.Raw, argumentsError string) {
	if !version.Has(wire.ArgumentsErrors) || strings.TrimSpace(text) == "" {
		return ParsePartialArguments(text), ""
	}
	repaired, cause := repairStrings(text), "Tool arguments must be a JSON object"
	if isJSONObject(repaired) {
		return js.Reencode(repaired), ""
	} else if !gjson.Valid(repaired) {
		cause = js.SyntaxError(repaired)
	}
	return "{}", cause + "\n\nReceived arguments:\n" + text
}

func isJSONObject(text string) bool { return gjson.Valid(text) && gjson.Parse(text).IsObject() }

// ParsePartialArguments returns the arguments that pi shows for text that may be truncated or invalid.
func ParsePartialArguments(text string) wire.Raw {
	if repaired := repairStrings(text); gjson.Valid(repaired) {
		return js.Reencode(repaired)
	}
	parser := partialParser{strings.TrimSpace(text)}
	if value, ok := parser.parseValue(); ok && value != "null" {
		return js.Reencode(value)
	}
	return "{}"
}

// repairStrings escapes the control characters in JSON strings, and the backslashes that start no valid escape.
func repairStrings(text string) string {
	var repaired strings.Builder
	isInString := false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case isInString && c < ' ':
			repaired.WriteString(strings.Trim(quote(string(c)), `"`))
		case isInString && c == '\\':
			escape := text[i:min(i+len(`\n`), len(text))]
			if escape == `\u` {
				escape = text[i:min(i+len(`\u0000`), len(text))]
			}
			if gjson.Valid(`"` + escape + `"`) {
				repaired.WriteString(escape)
				i += len(escape) - 1
			} else {
				repaired.WriteString(`\\`)
			}
		default:
			repaired.WriteByte(c)
			isInString = isInString != (c == '"')
		}
	}
	return repaired.String()
}

// A partialParser reads JSON up to its end or its first error, and closes what is open there.
type partialParser struct{ remaining string }

func (p *partialParser) skipSpace() { p.remaining = strings.TrimLeft(p.remaining, " \t\r\n") }

// skip consumes prefix, after any white space, and reports whether it was there.
func (p *partialParser) skip(prefix string) (ok bool) {
	p.skipSpace()
	p.remaining, ok = strings.CutPrefix(p.remaining, prefix)
	return ok
}

func (p *partialParser) parseValue() (value string, ok bool) {
	switch {
	case p.skip("{"):
		return "{" + p.parseList("}", p.parseMember) + "}", true
	case p.skip("["):
		return "[" + p.parseList("]", p.parseValue) + "]", true
	case strings.HasPrefix(p.remaining, `"`):
		return p.parseString()
	case p.remaining == "":
		return "", false
	}
	for _, literal := range []string{"null", "true", "false"} {
		if strings.HasPrefix(literal, p.remaining) {
			p.remaining = literal
		}
		if p.skip(literal) {
			return literal, true
		}
	}
	end := strings.IndexAny(p.remaining+",", ",]}")
	value, p.remaining = p.remaining[:end], p.remaining[end:]
	if !gjson.Valid(value) {
		value, _, _ = strings.CutLast(value, "e") // an exponent without digits
	}
	return value, gjson.Valid(value)
}

// parseList returns the items up to closer, separated by commas. In the text, the commas are optional.
func (p *partialParser) parseList(closer string, parseItem func() (string, bool)) string {
	var items []string
	for !p.skip(closer) {
		item, ok := parseItem()
		if !ok {
			break
		}
		items = append(items, item)
		p.skip(",")
	}
	return strings.Join(items, ",")
}

func (p *partialParser) parseMember() (member string, ok bool) {
	key, ok := p.parseString()
	p.skipSpace()
	if !ok || p.remaining == "" {
		return "", false
	}
	p.remaining = p.remaining[1:] // any character serves as the colon
	value, ok := p.parseValue()
	return key + ":" + value, ok
}

func (p *partialParser) parseString() (value string, ok bool) {
	if !strings.HasPrefix(p.remaining, `"`) {
		return "", false
	}
	end := wire.StringEnd(p.remaining, 1)
	isTruncated := end == len(p.remaining)
	value, p.remaining = p.remaining[:end], p.remaining[min(end+1, len(p.remaining)):]
	if isTruncated && !gjson.Valid(value+`"`) {
		value, _, _ = strings.CutLast(value, `\`) // an incomplete escape
	}
	return value + `"`, gjson.Valid(value + `"`)
}
