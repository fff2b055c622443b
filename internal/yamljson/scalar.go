package yamljson

import (
	"regexp"
	"strings"

	"github.com/goccy/go-yaml/token"
	"github.com/tidwall/gjson"

	"github.com/pirig/pirig/wire"
)

// isScalarToken reports whether tok is a plain or quoted scalar.
func isScalarToken(tok *token.Token) bool {
	return tok.Indicator == token.NotIndicator || tok.Indicator == token.QuotedScalarIndicator
}

// appendScalar appends a scalar as JSON. A number keeps its spelling. One that is not valid JSON, such as 007, is a string.
func appendScalar(output []byte, tok *token.Token) []byte {
	switch {
	case tok.Type == token.NullType:
		return append(output, "null"...)
	case tok.Type == token.BoolType:
		return append(output, strings.ToLower(tok.Value)...)
	case tok.Indicator != token.QuotedScalarIndicator && gjson.Valid(tok.Value):
		return append(output, tok.Value...)
	}
	return wire.AppendQuote(output, getTokenText(tok))
}

func getTokenText(tok *token.Token) string {
	return unmaskSurrogates(strings.ReplaceAll(tok.Value, tabMask, "\t"), tok.Type == token.DoubleQuoteType)
}

// tabMask is a noncharacter that replaces a tab inside a scalar. The YAML library drops
// such a tab from a plain scalar, and skips input after a double-quoted scalar that has one.
const tabMask = "\uFDD1"

// maskTabs masks each tab that cannot be indentation or a separator between two tokens.
func maskTabs(text string) string {
	if !strings.Contains(text, "\t") {
		return text
	}
	const (
		separatorAfter  = `(?:\S*[:,\[{]|-+|%YAML)[ \t]+`
		separatorBefore = `\S+[ \t]+(?:[#,:\]}]|$)`
	)
	separator := regexp.MustCompile(`(?m)^(?:` + separatorAfter + `|` + separatorBefore + `)`)
	var output strings.Builder
	copiedEnd := 0
	for _, word := range regexp.MustCompile(`\S+ *\t[ \t]*`).FindAllStringIndex(text, -1) {
		if start, end := word[0], word[1]; !separator.MatchString(text[start:min(end+1, len(text))]) {
			output.WriteString(text[copiedEnd:start] + strings.ReplaceAll(text[start:end], "\t", tabMask))
			copiedEnd = end
		}
	}
	return output.String() + text[copiedEnd:]
}

// surrogateMask is a noncharacter that replaces the backslash of a surrogate escape.
// The YAML library rejects a lone surrogate, which is a valid delta.
const surrogateMask = "\uFDD0"

func maskSurrogates(text string) string {
	if !strings.Contains(text, `\ud`) && !strings.Contains(text, `\uD`) {
		return text
	}
	return regexp.MustCompile(`\\\\|\\u[dD][89a-fA-F][0-9a-fA-F]{2}`).ReplaceAllStringFunc(text, func(escape string) string {
		if escape == `\\` {
			return escape
		}
		return surrogateMask + escape[1:]
	})
}

// unmaskSurrogates reverses [maskSurrogates]. It decodes the escapes only if isDoubleQuoted is set.
func unmaskSurrogates(text string, isDoubleQuoted bool) string {
	const digitCount = len("d800")
	prefix, remaining, found := strings.Cut(text, surrogateMask+"u")
	if !found || !isDoubleQuoted {
		return strings.ReplaceAll(text, surrogateMask+"u", `\u`)
	}
	output := []byte(prefix)
	for part := range strings.SplitSeq(remaining, surrogateMask+"u") {
		end := min(digitCount, len(part))
		output = append(wire.AppendText(output, wire.Unquote(`"\u`+part[:end]+`"`)), part[end:]...)
	}
	return string(output)
}
