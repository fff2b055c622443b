package scrub

import (
	"iter"
	"strings"

	"github.com/pirig/pirig/internal/sys/lazyregexp"
	"github.com/pirig/pirig/transcript"
)

// An assignment is a secret value that follows its name in a text: NAME=value in a
// shell or a URL, name: value in YAML, name = "value" in TOML, "name": "value" in JSON, or --name value.
// gitleaks' rules ignore such a value if it is short or has little entropy.
type assignment struct {
	value  string
	offset int
}

const (
	assignedDescription = "a value assigned to a name like a secret's"

	maxNameLength       = 80
	maxValueLength      = 4 << 10
	maxExpressionLength = 200
)

var (
	// quotedPattern matches a string literal, one that is escaped inside another, or a truncated one.
	quotedPattern = lazyregexp.New(`^(?:\\"((?:[^"\\\n]|\\[^"\n])*)(?:\\"|\\?$)|"(?:"")?((?:[^"\\\n]|\\.)*)(?:"|\\?$)|'(?:'')?([^'\n]*)(?:'|$))`)
	// unquotedEndPattern matches where an unquoted value ends.
	unquotedEndPattern = lazyregexp.New(`[\s\x1b]|["'\x60](?:\W|$)|\\[nrt"]|[;&,][\w.-]+=|$`)
	// callPattern matches a line of code that starts with a call, an index, a generic type or a composite literal.
	callPattern = lazyregexp.New(`^(?:[&*!$]*[A-Za-z_][\w.:?!>-]*)?[(\[<{](?:.*[)\]>}]|.*[,(\[{]\s*$|\s*$)`)
	// referencePattern matches a variable, a member or a union of types.
	referencePattern = lazyregexp.New(`^[&*!$]*[A-Za-z_][\w.:?|>-]*!?$`)
	// lineStartPattern matches what precedes a name in a configuration file, also as cat -n, grep and diff print it.
	lineStartPattern = lazyregexp.New(`(?:^|[:\t\n]|\\n)[ \d+*#>-]*["']?$`)
	lineEndPattern   = lazyregexp.New(`^[ \t]*(?:$|[\r\n#]|\\[nr])`)
)

// findAssignments yields the assignments in text.
func findAssignments(text string) iter.Seq[assignment] {
	return func(yield func(assignment) bool) {
		hasHyphen := false // since the last space; only the name of a flag is followed by a space and its value
		for i := 0; i < len(text); i++ {
			switch c := text[i]; {
			case c == '=' || c == ':':
			case c == ' ' && hasHyphen:
				hasHyphen = false
			default:
				hasHyphen = hasHyphen || c == '-'
				continue
			}
			a, ok := parseAssignment(text, i)
			if ok && !yield(a) {
				return
			}
			// A short value that is not secret can contain an assignment. Skipping a long one keeps the time linear.
			if ok || len(a.value) > maxExpressionLength {
				i, hasHyphen = a.offset+len(a.value)-1, true
			}
		}
	}
}

// parseAssignment parses the assignment whose operator starts at text[index].
func parseAssignment(text string, index int) (assignment, bool) {
	nameEnd := index
	if text[index] != ' ' {
		nameEnd = len(strings.TrimRight(strings.TrimRight(text[:index], " \t"), `"'\]`))
	}
	nameStart := nameEnd
	for nameStart > max(nameEnd-maxNameLength, 0) && isNameByte(text[nameStart-1]) {
		nameStart--
	}
	name := text[nameStart:nameEnd]
	if text[index] == ' ' && !strings.HasPrefix(name, "--") || !IsSecretName(name) {
		return assignment{}, false
	}
	offset := index + 1
	if strings.HasPrefix(text[index:], ":=") || strings.HasPrefix(text[index:], "=>") {
		offset++
	}
	offset = len(text) - len(strings.TrimLeft(text[offset:], " \t"))
	syntax := assignmentSyntax{prefix: text[max(nameStart-maxNameLength, 0):nameStart], name: name, operator: text[nameEnd:offset]}
	rest := text[offset:min(offset+maxValueLength, len(text))]

	a, ok := parseQuotedValue(rest)
	if !ok {
		a, ok = syntax.parseLineValue(rest)
	}
	if !ok {
		a, ok = syntax.parseUnquotedValue(rest)
	}
	a.offset += offset
	return a, ok && isSecretValue(name, a.value)
}

func parseQuotedValue(text string) (assignment, bool) {
	indexes := quotedPattern().FindStringSubmatchIndex(text)
	for group := 2; group < len(indexes); group += 2 {
		if start, end := indexes[group], indexes[group+1]; start < end {
			value := trimScheme(text[start:end])
			// In input("Password: ") and "token=" + token + "&", the quote closes a string.
			closesString := strings.ContainsAny(value[:min(len(value), 1)], " ,+;.)]}") && (strings.Contains(value, " ") || !hasRandomPart(value))
			return assignment{value, end - len(value)}, !closesString
		}
	}
	return assignment{}, false
}

// An assignmentSyntax is the text before a value.
type assignmentSyntax struct {
	prefix   string // the text before the name
	name     string
	operator string // with the white space and the name's closing quote
}

// parseUnquotedValue returns false for source code and prose, where an expression or a sentence follows the name.
func (s assignmentSyntax) parseUnquotedValue(text string) (assignment, bool) {
	line, _, _ := strings.Cut(text, "\n")
	firstWord, _, _ := strings.Cut(line[:min(len(line), maxExpressionLength)], " ")
	if line == "" || strings.ContainsAny(line[:1], "\"'`\\=:-") && !hasRandomPart(firstWord) || isCall(line) {
		return assignment{}, false
	}
	offset := len(line) - len(trimScheme(line))
	value := line[offset:]
	value = strings.TrimRight(value[:unquotedEndPattern().FindStringIndex(value)[0]], ".,:;)]}")
	a := assignment{value, offset}
	if s.operator == ":" || s.operator == "= " { // as in image:tag, and "PASSWORD= command"
		return a, hasRandomPart(value) && !strings.ContainsAny(value, "@/")
	}
	return a, !isExpression(value) || s.isConfiguration(value, text[offset+len(value):])
}

// isCall reports whether line starts with a call or an index expression, which may be truncated.
func isCall(line string) bool {
	line = line[:min(len(line), maxExpressionLength)]
	bracket := strings.IndexAny(line, "([")
	if bracket > 0 && isLower(line[0]) && !strings.Contains(line[:bracket], " ") && isOrdinary(line[:bracket]) {
		return true
	}
	return callPattern().MatchString(line)
}

// isExpression reports whether an unquoted value could be a word of a sentence or a reference in source code.
func isExpression(value string) bool {
	if len(value) < 4 || isOrdinary(value) {
		return true
	}
	return referencePattern().MatchString(value) && !hasRandomPart(value) && (strings.Contains(value, ".") || !strings.ContainsAny(value, "0123456789"))
}

// isConfiguration reports whether the assignment of a word has the form of a setting. suffix is the text after value.
func (s assignmentSyntax) isConfiguration(value, suffix string) bool {
	if s.operator == "=" && (isUpperCase(s.name) || strings.HasPrefix(s.name, "--")) {
		return !strings.Contains(value, "env.")
	}
	if strings.ContainsAny(value, ".|>&*$") || strings.HasPrefix(s.name, "self.") || strings.HasPrefix(s.name, "this.") {
		return false
	}
	if s.operator == "=" { // a connection string, but not a keyword argument
		return !IsSecretName(value) && !strings.HasPrefix(suffix, ",") && !strings.HasPrefix(suffix, ")")
	}
	if !lineStartPattern().MatchString(s.prefix) || !lineEndPattern().MatchString(suffix) {
		return false
	}
	switch strings.Trim(s.operator, " \t\"'") {
	case ":": // YAML, but not a type annotation
		return !IsSecretName(value) || !isUpper(value[0])
	case "=": // INI, but not a copy of a variable
		return !IsSecretName(value) && classifyName(s.name) == passwordName
	}
	return false
}

// newAssignmentEdit returns the edit that replaces the value of a.
func (s *Scrubber) newAssignmentEdit(a assignment) edit {
	if s.assignedOrigins[a.value] == nil {
		s.assignedOrigins[strings.Clone(a.value)] = &origin{assignedDescription, true}
	}
	return edit{a.offset, a.offset + len(a.value), transcript.Secret, s.assignedOrigins[a.value]}
}
