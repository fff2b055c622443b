package parity

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/pirig/pirig/internal/normalize"
	"github.com/pirig/pirig/transcript"
	"github.com/pirig/pirig/wire"
)

var idInError = regexp.MustCompile(`Entry [0-9a-f]{8} not found`)

// records returns what pi wrote to stdout and how it exited, with ids, times and paths replaced by names.
func records(t *transcript.Transcript) (lines []string) {
	ordered := *t
	ordered.Entries = slices.DeleteFunc(slices.Clone(t.Entries), func(e transcript.Entry) bool {
		return e.Kind != transcript.Out && e.Kind != transcript.Exit
	})
	orderParallelTools(ordered.Entries)
	for _, e := range normalize.Transcript(&ordered).Entries {
		if e.Kind == transcript.Exit {
			e.Data = fmt.Sprintf(`{"type":"exit","status":%d,"signal":%q}`, e.Code, e.Data)
		} else if !wire.IsRecord(e.Data) {
			e.Data = fmt.Sprintf(`{"type":"text","line":%s}`, wire.Quote(e.Data))
		}
		if t.Pi == wire.Oldest.String() {
			// That pi asks for both summaries of a split turn at once, and names the one that fails first.
			e.Data = strings.ReplaceAll(e.Data, "Turn prefix summarization failed", "Summarization failed")
		}
		lines = append(lines, idInError.ReplaceAllString(e.Data, "Entry <id> not found"))
	}
	return lines
}

// orderParallelTools allows for a race in pi that a scenario cannot remove: the
// calls of one message run together, so their updates and ends interleave in any order.
// Each call's own records keep their order.
func orderParallelTools(entries []transcript.Entry) {
	for start := 0; start < len(entries); start++ {
		end := start
		for end < len(entries) && slices.Contains([]string{wire.TypeToolUpdate, wire.TypeToolEnd}, wire.TypeOf(entries[end].Data)) {
			end++
		}
		slices.SortStableFunc(entries[start:end], func(a, b transcript.Entry) int {
			return cmp.Compare(gjson.Get(a.Data, "toolCallId").Str, gjson.Get(b.Data, "toolCallId").Str)
		})
		start = end
	}
}

// fields lists every leaf of a record as path=JSON, so that names, types and values are compared and key order is not.
func fields(record string) (leaves []string) {
	var walk func(path string, parent, v gjson.Result)
	walk = func(path string, parent, v gjson.Result) {
		if v.Type != gjson.JSON || len(v.Raw) == len("{}") {
			if racesWithClock(path, parent) {
				return
			} else if isProse(path, parent) && v.Type == gjson.String {
				v.Raw = "<pi's own words>"
			}
			leaves = append(leaves, path+"="+v.Raw)
			return
		}
		for key, child := range v.All() {
			walk(path+"."+key.String(), v, child)
		}
	}
	walk("", gjson.Result{}, gjson.Parse(record))
	slices.Sort(leaves)
	return leaves
}

// racesWithClock knows another race: a request that is aborted before it starts
// has a durationMs only if the clock has not ticked between two lines of pi's.
func racesWithClock(path string, parent gjson.Result) bool {
	return strings.HasSuffix(path, ".durationMs") && parent.Get("errorMessage").Str == "This operation was aborted"
}

// isProse knows the only values that the fake does not copy: pi's descriptions of its own tools and commands.
func isProse(path string, parent gjson.Result) bool {
	source := parent.Get("sourceInfo.source").Str
	return strings.HasSuffix(path, ".description") && (strings.Contains(path, ".toolsAdded.") || source == "builtin" || source == "inline")
}

// difference describes the first record in which two conversations differ, or is "".
func difference(real, fake []string) string {
	for i := range max(len(real), len(fake)) {
		expected, actual := fields(at(real, i)), fields(at(fake, i))
		if slices.Equal(expected, actual) {
			continue
		}
		report := fmt.Sprintf("record %d differs, after: %s\nreal goes on: %s\nfake goes on: %s\n",
			i, outline(real[max(i-8, 0):i]), outline(real[min(i, len(real)):min(i+6, len(real))]), outline(fake[min(i, len(fake)):min(i+6, len(fake))]))
		if wire.KindOf(at(real, i)) == wire.KindOf(at(fake, i)) {
			report += only("real", expected, actual) + only("fake", actual, expected)
		}
		return report
	}
	return ""
}

func at(lines []string, i int) string {
	if i < len(lines) {
		return lines[i]
	}
	return "{}"
}

func only(side string, these, others []string) (report string) {
	const maxCount = 6
	these = slices.DeleteFunc(slices.Clone(these), func(leaf string) bool { return slices.Contains(others, leaf) })
	for _, leaf := range these[:min(len(these), maxCount)] {
		report += fmt.Sprintf("  %s has %.200s\n", side, leaf)
	}
	return report
}

func outline(lines []string) string {
	var kinds []string
	for _, line := range lines {
		kind := wire.KindOf(line)
		if detail := cmp.Or(gjson.Get(line, "command").Str, gjson.Get(line, "reason").Str); detail != "" {
			kind += ":" + detail
		} else if kind == wire.TypeMessageStart || kind == wire.TypeMessageEnd {
			kind += ":" + gjson.Get(line, "message.role").Str
		}
		kinds = append(kinds, kind)
	}
	return strings.Join(kinds, " ")
}

// withoutAnswers leaves out the responses to queries.
func withoutAnswers(t *transcript.Transcript) *transcript.Transcript {
	rest := &transcript.Transcript{Header: t.Header}
	for _, e := range t.Entries {
		if wire.TypeOf(e.Data) != wire.TypeResponse || !wire.IsQuery(wire.StringAt(e.Data, "command")) {
			rest.Entries = append(rest.Entries, e)
		}
	}
	return rest
}
