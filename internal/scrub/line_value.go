package scrub

import (
	"strings"

	"github.com/pirig/pirig/internal/sys/lazyregexp"
)

// This file finds unquoted values that contain spaces and extend to the end of the line, as in YAML, INI, properties and .env files.

var (
	// settingStartPattern matches what precedes the name on such a line, also as cat -n, grep and diff print it.
	// After an escaped newline, the name includes the "n", so a backslash precedes it.
	settingStartPattern = lazyregexp.New(`(?:^|[\t\n]|\\n|(?:\d|\.\w+):)[ \d+*#;>-]*(?:export |ENV )?["']?$|\\$`)
	// settingEndPattern matches the end of the line, a comment, or the end of a string literal that contains the line.
	settingEndPattern = lazyregexp.New(`[\r\n\x1b]|\\[nr]|\s(?:[#;]|//)(?:\s|$)|\\?["'\x60](?:[ \t]*[>|;,)\]}\r\n]|$)|$`)
	// blockHeaderPattern matches the header of a YAML block scalar, and captures the indentation of its first line.
	blockHeaderPattern = lazyregexp.New(`^[|>][+-]?[ \t]*\r?\n( +)`)
	// sourceCodePattern matches a keyword, a type, a member or a call at the start, an operator, a further key, or an unfinished statement.
	sourceCodePattern = lazyregexp.New(`^(?:await|yield|typeof|lambda|async|function|readonly|not|new [A-Z]\w*$|(?i:str|string|bytes|none|null))\b|` +
		`^[&*!$]*[A-Za-z_]+(?:[._][A-Za-z_]+)+[ ,]|[a-z_]\(|\s(?:[=|+?%*<>]|[=!:]==?|[=-]>|\|\||&&|\?\?)\s|\sif\s.*\selse\b|\w:\s|[,;:{(\[\\]$`)
	// descriptionPattern matches documentation and error messages: a sentence, a requirement, or a phrase about the secret.
	descriptionPattern = lazyregexp.New(`^[A-Z][a-z]*,? .* [a-z]+\.$|^(?i:must|should|is|was|cannot|can't|required|optional|invalid|missing|too (?:short|long))\b|` +
		`(?i)^(?:the|an?|your) .*\b(?:password|passphrase|secret|key|token)\b|(?:passw(?:or)?d|passphrase|secret|key|token) (?:for|to|of|used|that|from|or|as)\b`)
	// shellCommandPattern matches a value that is followed by a command: a common program, a flag, a path or a further variable.
	shellCommandPattern = lazyregexp.New(`^\S+ +(?:bash|bun|cargo|curl|deno|docker|env|exec|gh|git|go|java|make|mysql|node|npm|npx|pi|pnpm|psql|pytest|python3?|ruby|sh|sudo|uv|yarn)(?:\s|$)|` +
		`^\S+;|\s(?:--?[A-Za-z]|[.~]*/\w|["']?\$[A-Z{(]|\w+=)`)
)

// parseLineValue parses an unquoted value of several words at the start of text. It returns false
// if the line is not a setting with a secret, but source code, a shell command or a description.
func (s assignmentSyntax) parseLineValue(text string) (assignment, bool) {
	operator := strings.Trim(s.operator, " \t")
	isSetting := operator == "=" && s.operator != "= " || operator == ":" && s.operator != ":"
	if !isSetting || classifyName(s.name) < secretName || strings.HasPrefix(s.name, "--") || !settingStartPattern().MatchString(s.prefix) {
		return assignment{}, false
	}
	if header := blockHeaderPattern().FindStringSubmatch(text); header != nil {
		return s.parseBlockScalar(text, len(header[0]), header[1])
	}
	line := strings.TrimRight(text[:settingEndPattern().FindStringIndex(text)[0]], " \t")
	value := trimScheme(line)
	if !strings.ContainsAny(value, " \t") || strings.ContainsAny(line[:1], "\"'`\\=:|>&*!$%") || isCall(line) || !isSecretValue(s.name, value) {
		return assignment{}, false
	}
	if sourceCodePattern().MatchString(value) || descriptionPattern().MatchString(value) || s.operator == "=" && shellCommandPattern().MatchString(value) {
		return assignment{}, false
	}
	return assignment{value, len(line) - len(value)}, true
}

// parseBlockScalar parses the lines with the given indentation, the first of which has its content at text[offset].
func (s assignmentSyntax) parseBlockScalar(text string, offset int, indentation string) (assignment, bool) {
	nameColumn := len(s.prefix) - 1 - strings.LastIndexByte(s.prefix, '\n')
	end := offset - len(indentation)
	for line := range strings.Lines(text[end:]) {
		if !strings.HasPrefix(line, indentation) {
			break
		}
		end += len(line)
	}
	value := strings.TrimRight(text[offset:end], " \r\n")
	// The body of a private key has its own rule, which keeps the BEGIN and END lines.
	return assignment{value, offset}, len(indentation) > nameColumn && !strings.Contains(value, privateKeyMarker)
}
