package filetool

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/tidwall/gjson"
	"golang.org/x/text/unicode/norm"
)

// An edit is one element of the argument "edits", with LF line endings.
type edit struct{ oldText, newText string }

// parseEdits also accepts what pi converts to that list: its JSON as a string, a single element, and oldText and newText at the top level.
func parseEdits(arguments gjson.Result) (edits []edit, err error) {
	list := arguments.Get("edits")
	if list.Type == gjson.String {
		list = gjson.Parse(list.Str)
	}
	elements := list.Array()
	if arguments.Get("oldText").Exists() {
		elements = append(elements, arguments)
	}
	for _, element := range elements {
		oldText, oldErr := getString(element, "oldText")
		newText, newErr := getString(element, "newText")
		if err := cmp.Or(oldErr, newErr); err != nil {
			return nil, err
		}
		edits = append(edits, edit{normalizeLineEndings(oldText), normalizeLineEndings(newText)})
	}
	if len(edits) == 0 {
		return nil, errors.New(`the argument "edits" must list at least one {oldText, newText}`)
	}
	return edits, nil
}

func normalizeLineEndings(text string) string {
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)
}

// foldText removes the differences that pi ignores when an oldText has no exact match. It keeps the number of lines.
func foldText(text string) string {
	lines := strings.Split(norm.NFKC.String(text), "\n")
	for i, line := range lines {
		lines[i] = strings.TrimRightFunc(line, unicode.IsSpace)
	}
	return strings.Map(func(r rune) rune {
		switch {
		case r >= '\u2018' && r <= '\u201B':
			return '\''
		case r >= '\u201C' && r <= '\u201F':
			return '"'
		case r >= '\u2010' && r <= '\u2015', r == '\u2212':
			return '-'
		}
		return r
	}, strings.Join(lines, "\n"))
}

// A replacement puts text in place of the bytes from start to end.
type replacement struct {
	start, end int
	text       string
	editIndex  int
}

// findReplacements locates edits in content, and returns them in ascending order. Its errors have pi's wording.
func findReplacements(content string, edits []edit, path string) (replacements []replacement, err error) {
	selectWording := func(forOneEdit, forSeveralEdits string) string {
		if len(edits) == 1 {
			return forOneEdit
		}
		return forSeveralEdits
	}
	if i := slices.IndexFunc(edits, func(e edit) bool { return e.oldText == "" }); i >= 0 {
		return nil, newToolError("%soldText must not be empty in %s.", selectWording("", fmt.Sprintf("edits[%d].", i)), path)
	}
	searched, folded := content, foldText(content)
	needsFolding := slices.ContainsFunc(edits, func(e edit) bool {
		return !strings.Contains(content, e.oldText) && strings.Contains(folded, foldText(e.oldText))
	})
	if needsFolding {
		searched = folded
	}
	for i, e := range edits {
		oldText, name := e.oldText, fmt.Sprintf("edits[%d]", i)
		if !strings.Contains(searched, oldText) {
			oldText = foldText(oldText)
		}
		start := strings.Index(searched, oldText)
		if start < 0 {
			return nil, newToolError("Could not find %s in %s. The %s must match exactly including all whitespace and newlines.",
				selectWording("the exact text", name), path, selectWording("old text", "oldText"))
		}
		if count := len(strings.Split(folded, foldText(oldText))) - 1; count > 1 {
			return nil, newToolError("Found %d occurrences of %s in %s. %s must be unique. Please provide more context to make it unique.",
				count, selectWording("the text", name), path, selectWording("The text", "Each oldText"))
		}
		replacements = append(replacements, replacement{start, start + len(oldText), e.newText, i})
	}
	slices.SortStableFunc(replacements, func(a, b replacement) int { return cmp.Compare(a.start, b.start) })
	for i, next := range replacements[1:] {
		if previous := replacements[i]; previous.end > next.start {
			return nil, newToolError("edits[%d] and edits[%d] overlap in %s. Merge them into one edit or target disjoint regions.", previous.editIndex, next.editIndex, path)
		}
	}
	if needsFolding {
		replacements = extendToLines(content, folded, replacements)
	}
	if applyReplacements(content, replacements) == content {
		return nil, newToolError("No changes made to %s. %s", path, selectWording(
			"The replacement produced identical content. This might indicate an issue with special characters or the text not existing as expected.",
			"The replacements produced identical content."))
	}
	return replacements, nil
}

// extendToLines converts replacements in folded to replacements of complete lines in content. Only those lines stay folded.
func extendToLines(content, folded string, replacements []replacement) (extended []replacement) {
	lines := strings.SplitAfter(content, "\n")
	getOffset := func(lineIndex int) int { return len(strings.Join(lines[:lineIndex], "")) }
	for len(replacements) > 0 {
		start := strings.LastIndexByte(folded[:replacements[0].start], '\n') + 1
		end := replacements[0].start
		text := folded[start:end]
		for len(replacements) > 0 && !strings.Contains(folded[max(end-1, start):max(replacements[0].start, start)], "\n") {
			text += folded[end:replacements[0].start] + replacements[0].text
			end = replacements[0].end
			replacements = replacements[1:]
		}
		lastByte := max(end-1, start)
		lineEnd := len(folded)
		if i := strings.IndexByte(folded[lastByte:], '\n'); i >= 0 {
			lineEnd = lastByte + i + 1
		}
		extended = append(extended, replacement{
			start: getOffset(strings.Count(folded[:start], "\n")), end: getOffset(strings.Count(folded[:lastByte], "\n") + 1), text: text + folded[end:lineEnd],
		})
	}
	return extended
}

func applyReplacements(content string, replacements []replacement) string {
	for _, r := range slices.Backward(replacements) {
		content = content[:r.start] + r.text + content[r.end:]
	}
	return content
}

// applyWithLineEndings applies replacements that were located after [normalizeLineEndings] to the original.
// The new text gets the ending of the line on which it starts.
func applyWithLineEndings(original string, replacements []replacement) string {
	convertOffset := func(normalizedOffset int) (offset int) {
		for range normalizedOffset {
			if strings.HasPrefix(original[offset:], "\r\n") {
				offset++
			}
			offset++
		}
		return offset
	}
	converted := slices.Clone(replacements)
	for i := range converted {
		r := &converted[i]
		r.start, r.end = convertOffset(r.start), convertOffset(r.end)
		r.text = strings.ReplaceAll(r.text, "\n", getLineEnding(original, r.start))
	}
	return applyReplacements(original, converted)
}

// getLineEnding returns the ending of the line at offset, or that of the previous line if it has none.
func getLineEnding(content string, offset int) string {
	line, _, hasEnding := strings.Cut(content[offset:], "\n")
	line = content[:offset+len(line)]
	if !hasEnding {
		line, _, _ = strings.CutLast(content, "\n")
	}
	if strings.HasSuffix(line, "\r") {
		return "\r\n"
	}
	return "\n"
}
