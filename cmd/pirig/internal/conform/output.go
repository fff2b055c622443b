package conform

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/pirig/pirig/wire"
)

// An outputLine is a normalized line of the adapter's stdout.
type outputLine struct {
	kind   string            // such as tool_call_update[pending]
	fields map[string]string // the scalar values by path, such as ".content[0].text"
}

// Kinds of line that need special treatment.
var (
	// deltaKinds has the path of the text in each kind of line that streams text. Their text is joined within a turn.
	deltaKinds = map[string]string{"agent_message_chunk": ".content.text", "agent_thought_chunk": ".content.text", "text-delta": ".text", "thought": ".text"}
	// volatileField matches the paths of numbers that differ between two runs.
	volatileField = regexp.MustCompile(`(?i:timestamp|time|duration|elapsed|\bpid)(Ms)?$|At$`)
	// volatileText matches UUIDs, and ISO 8601 times in the forms of JSON and of pi's file names.
	volatileText = regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|\d{4}-\d\d-\d\dT\d\d[:-]\d\d[:-]\d\d([.-]\d+)?Z?`)
)

const (
	kindResponse = "response"
	kindStdout   = "stdout"
)

// normalizeOutput parses an adapter's stdout. replacer removes the text that is specific to the run.
func normalizeOutput(stdout string, replacer *strings.Replacer) (lines []outputLine) {
	normalizeText := func(text string) string { return volatileText.ReplaceAllString(replacer.Replace(text), "<variable>") }
	firstDelta := map[string]outputLine{} // of each kind in the current turn
	for text := range strings.Lines(stdout) {
		line := outputLine{kind: kindStdout, fields: map[string]string{}}
		if text = strings.TrimRight(text, "\r\n"); wire.IsRecord(text) {
			var body gjson.Result
			line.kind, body = classifyLine(gjson.Parse(text))
			flattenValue(line.fields, "", body, normalizeText)
		} else {
			line.fields[""] = normalizeText(text)
		}
		if path, isDelta := deltaKinds[line.kind]; isDelta {
			if first, exists := firstDelta[line.kind]; exists {
				first.fields[path] += line.fields[path]
				continue
			}
			firstDelta[line.kind] = line
		} else if line.kind == kindResponse || line.kind == "turn-end" {
			clear(firstDelta)
		}
		lines = append(lines, line)
	}
	return lines
}

// classifyLine returns the kind of a JSON line, and the part of it that is compared.
func classifyLine(line gjson.Result) (kind string, body gjson.Result) {
	switch update := line.Get("params.update"); {
	case update.Get("status").Exists():
		return fmt.Sprintf("%s[%s]", update.Get("sessionUpdate"), update.Get("status")), update
	case update.Exists():
		return update.Get("sessionUpdate").Str, update
	case line.Get("jsonrpc").Exists() && line.Get("method").Exists():
		return line.Get("method").Str, line.Get("params")
	case line.Get("jsonrpc").Exists():
		return kindResponse, line
	}
	return cmp.Or(line.Get("kind").Str, line.Get("type").Str, kindStdout), line
}

func flattenValue(fields map[string]string, path string, value gjson.Result, normalizeText func(string) string) {
	fieldCount := len(fields)
	switch {
	case value.IsObject():
		for key, member := range value.All() {
			flattenValue(fields, path+"."+normalizeText(key.Str), member, normalizeText)
		}
	case value.IsArray():
		for index, item := range value.Array() {
			flattenValue(fields, fmt.Sprintf("%s[%d]", path, index), item, normalizeText)
		}
	case value.Type == gjson.String:
		fields[path] = normalizeText(value.Str)
	case value.Type == gjson.Number && volatileField.MatchString(path):
		fields[path] = "<variable>"
	}
	if len(fields) == fieldCount { // another scalar, or an empty object or array
		fields[path] = value.Raw
	}
}
