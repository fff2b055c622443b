package filetool

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/pirig/pirig/internal/pi/record"
	"github.com/pirig/pirig/wire"
)

// contextLineCount is how many unchanged lines pi shows on each side of a change.
const contextLineCount = 4

// The operations of a diff, as the prefixes of its lines.
const (
	unchanged = ' '
	removed   = '-'
	added     = '+'
)

// A diffLine is one line of a diff. oldIndex and newIndex count the preceding lines of each side.
type diffLine struct {
	operation          rune
	text               string // with its line ending, if it has one
	oldIndex, newIndex int
}

// A diffPath is a sequence of removals and additions, each followed by the longest run of unchanged lines.
type diffPath struct {
	previous           *diffPath
	operation          rune
	oldIndex, newIndex int // after that run
}

// findShortestPath is Myers's algorithm. Among equally short diffs it selects the one that pi reports, which Go's diff libraries do not.
func findShortestPath(oldLines, newLines []string) *diffPath {
	extend := func(p diffPath) *diffPath {
		for p.oldIndex < len(oldLines) && p.newIndex < len(newLines) && oldLines[p.oldIndex] == newLines[p.newIndex] {
			p.oldIndex++
			p.newIndex++
		}
		return &p
	}
	paths := []*diffPath{extend(diffPath{})} // the furthest path on each diagonal
	for {
		if i := slices.IndexFunc(paths, func(p *diffPath) bool { return p.oldIndex == len(oldLines) && p.newIndex == len(newLines) }); i >= 0 {
			return paths[i]
		}
		next := make([]*diffPath, len(paths)+1)
		for i := range next {
			if i == 0 || i < len(paths) && paths[i-1].oldIndex < paths[i].oldIndex {
				next[i] = extend(diffPath{paths[i], added, paths[i].oldIndex, paths[i].newIndex + 1})
			} else {
				next[i] = extend(diffPath{paths[i-1], removed, paths[i-1].oldIndex + 1, paths[i-1].newIndex})
			}
		}
		paths = next
	}
}

// diffLines returns every line of both contents, in the order of a diff.
func diffLines(oldContent, newContent string) (lines []diffLine) {
	oldLines, newLines := slices.Collect(strings.Lines(oldContent)), slices.Collect(strings.Lines(newContent))
	var steps []*diffPath
	for p := findShortestPath(oldLines, newLines); p != nil; p = p.previous {
		steps = append(steps, p)
	}
	oldIndex, newIndex := 0, 0
	for _, step := range slices.Backward(steps) {
		switch step.operation {
		case removed:
			lines = append(lines, diffLine{removed, oldLines[oldIndex], oldIndex, newIndex})
			oldIndex++
		case added:
			lines = append(lines, diffLine{added, newLines[newIndex], oldIndex, newIndex})
			newIndex++
		}
		for ; oldIndex < step.oldIndex; oldIndex, newIndex = oldIndex+1, newIndex+1 {
			lines = append(lines, diffLine{unchanged, oldLines[oldIndex], oldIndex, newIndex})
		}
	}
	return lines
}

func isChanged(line diffLine) bool { return line.operation != unchanged }

// encodeDetails returns the details of an edit: a diff with line numbers, a unified patch, and the first changed line.
func encodeDetails(path, oldContent, newContent string) wire.Raw {
	lines := diffLines(oldContent, newContent)
	numberWidth := len(strconv.Itoa(max(strings.Count(oldContent, "\n"), strings.Count(newContent, "\n")) + 1))
	var (
		display []string
		hunks   [][]diffLine
	)
	wasOmitted := false
	for i, line := range lines {
		isOmitted := !slices.ContainsFunc(lines[max(i-contextLineCount, 0):min(i+contextLineCount+1, len(lines))], isChanged)
		if isOmitted && !wasOmitted {
			display = append(display, strings.Repeat(" ", numberWidth+2)+"...")
		} else if !isOmitted {
			if wasOmitted || i == 0 {
				hunks = append(hunks, nil)
			}
			hunks[len(hunks)-1] = append(hunks[len(hunks)-1], line)
			index := line.oldIndex
			if line.operation == added {
				index = line.newIndex
			}
			display = append(display, fmt.Sprintf("%c%*d %s", line.operation, numberWidth, index+1, strings.TrimSuffix(line.text, "\n")))
		}
		wasOmitted = isOmitted
	}
	patch := fmt.Sprintf("--- %s\n+++ %[1]s\n", path)
	for _, hunk := range hunks {
		patch += formatHunk(hunk)
	}
	return record.Encode(struct {
		Diff             wire.Text `json:"diff"`
		Patch            wire.Text `json:"patch"`
		FirstChangedLine int       `json:"firstChangedLine"`
	}{wire.Text(strings.Join(display, "\n")), wire.Text(patch), lines[slices.IndexFunc(lines, isChanged)].newIndex + 1})
}

func formatHunk(hunk []diffLine) string {
	var body strings.Builder
	counts := map[rune]int{}
	for _, line := range hunk {
		counts[line.operation]++
		body.WriteString(string(line.operation) + line.text)
		if !strings.HasSuffix(line.text, "\n") {
			body.WriteString("\n\\ No newline at end of file\n")
		}
	}
	// An empty range is named by the line before it.
	formatRange := func(index, count int) string { return fmt.Sprintf("%d,%d", index+cmp.Compare(count, 0), count) }
	return fmt.Sprintf("@@ -%s +%s @@\n%s",
		formatRange(hunk[0].oldIndex, counts[unchanged]+counts[removed]), formatRange(hunk[0].newIndex, counts[unchanged]+counts[added]), &body)
}
