// Package render presents transcripts: the differences between two ([Diff]), and the timeline of one ([NewTimeline]).
package render

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/rogpeppe/go-internal/diff"
	"github.com/tidwall/gjson"

	"github.com/pirig/pirig/internal/normalize"
	"github.com/pirig/pirig/transcript"
	"github.com/pirig/pirig/wire"
)

// A Change is one entry that two transcripts do not have alike.
type Change struct {
	// LineA and LineB are its lines in the two files; one is 0 if only the other file has it.
	LineA  int     `json:"lineA,omitzero"`
	LineB  int     `json:"lineB,omitzero"`
	Label  string  `json:"what"` // such as "out text_delta"
	Fields []Field `json:"fields"`
}

// A Field is a value that differs. A and B are JSON, or "" where it is absent.
type Field struct {
	Path string `json:"path"` // "" is the whole entry
	A    string `json:"a,omitzero"`
	B    string `json:"b,omitzero"`
}

// An item is an entry as it is compared.
type item struct {
	label, value string
	line         int
}

// Diff compares two conversations. Ids, times, paths, the order of keys, the
// header and the notes of a journal make no difference.
func Diff(a, b *transcript.Transcript) []Change {
	var differing [][2]item
	both := func(x, y item) {
		if x.value != y.value {
			differing = append(differing, [2]item{x, y})
		}
	}
	entriesA, entriesB := convertBoth(a, b, normalizeEntries)
	if slices.EqualFunc(entriesA, entriesB, func(x, y transcript.Entry) bool { return x.Kind == y.Kind && x.Data == y.Data && x.Code == y.Code }) {
		return nil
	}
	first, second := convertBoth(entriesA, entriesB, items)
	// First the entries that are equal, and between them those of the same kind.
	align(first, second, contents, both, func(xs, ys []item) {
		align(xs, ys, kinds, both, func(xs, ys []item) {
			for _, x := range xs {
				both(x, item{})
			}
			for _, y := range ys {
				both(item{}, y)
			}
		})
	})
	middle := len(differing) / 2
	return slices.Concat(convertBoth(differing[:middle], differing[middle:], describeChanges))
}

// describeChanges returns the [Change] for each pair of differing items.
func describeChanges(pairs [][2]item) (changes []Change) {
	for _, pair := range pairs {
		x, y := pair[0], pair[1]
		changes = append(changes, Change{x.line, y.line, cmp.Or(x.label, y.label), fields(nil, "", gjson.Parse(x.value), gjson.Parse(y.value))})
	}
	return changes
}

// An itemKey is equal for the items that [align] pairs.
type itemKey struct{ label, value string }

// contents keys each item by all that it holds.
func contents(items []item) []itemKey {
	keys := make([]itemKey, 0, len(items))
	for _, it := range items {
		keys = append(keys, itemKey{it.label, it.value})
	}
	return keys
}

// kinds keys the nth item of a kind alike on both sides.
func kinds(items []item) (keys []itemKey) {
	counts := map[string]int{}
	for _, it := range items {
		counts[it.label]++
		keys = append(keys, itemKey{it.label, strconv.Itoa(counts[it.label])})
	}
	return keys
}

// align calls same for each pair of items with the same key, and onUnmatched for the items between such pairs.
func align(a, b []item, keys func([]item) []itemKey, same func(x, y item), onUnmatched func(xs, ys []item)) {
	ids := make(map[itemKey]int, len(a))
	encodeKeys := func(items []item) (text []byte) {
		for _, k := range keys(items) {
			id, ok := ids[k]
			if !ok {
				id = len(ids)
				ids[k] = id
			}
			text = append(strconv.AppendInt(text, int64(id), 10), '\n')
		}
		return text
	}
	var i, j, unmatchedI, unmatchedJ int
	flush := func() {
		if unmatchedI < i || unmatchedJ < j {
			onUnmatched(a[unmatchedI:i], b[unmatchedJ:j])
		}
	}
	match := func(n int) {
		for range n {
			flush()
			same(a[i], b[j])
			i, j = i+1, j+1
			unmatchedI, unmatchedJ = i, j
		}
	}
	const headerLines = 3
	for n, line := range slices.Collect(bytes.Lines(diff.Diff("a", encodeKeys(a), "b", encodeKeys(b)))) {
		switch {
		case n < headerLines:
		case line[0] == '@':
			var start int
			_, _ = fmt.Sscanf(string(line), "@@ -%d", &start)
			match(start - 1 - i)
		case line[0] == '-':
			i++
		case line[0] == '+':
			j++
		default:
			match(1)
		}
	}
	match(len(a) - i)
	flush()
}

// convertBoth calls convert for a and for b concurrently.
func convertBoth[In, Out any](a, b In, convert func(In) Out) (resultA, resultB Out) {
	var wg sync.WaitGroup
	wg.Go(func() { resultA = convert(a) })
	resultB = convert(b)
	wg.Wait()
	return resultA, resultB
}

// normalizeEntries returns the entries of t that are compared, in their canonical form.
func normalizeEntries(t *transcript.Transcript) []transcript.Entry {
	normalizer := normalize.Normalizer{Canonicalizes: true}
	return slices.DeleteFunc(normalizer.Transcript(t).Entries, func(e transcript.Entry) bool { return e.Kind == transcript.Note })
}

func items(entries []transcript.Entry) []item {
	list := make([]item, 0, len(entries))
	for _, e := range entries {
		it := item{string(e.Kind), e.Data, e.Line}
		switch {
		case e.Kind == transcript.Exit && e.Data == "":
			it.value = strconv.Itoa(e.Code)
		case e.Kind == transcript.Err || !wire.IsRecord(e.Data):
			it.value = wire.Quote(e.Data)
		default:
			it.label += " " + title(e.Data)
		}
		list = append(list, it)
	}
	return list
}

// title names a record: its kind, and for a response its command.
func title(record string) string {
	kind := wire.KindOf(record)
	if kind == wire.TypeResponse {
		return kind + " " + gjson.Get(record, "command").Str
	}
	return kind
}

// maxFieldDepth is how deep differences are named; below it, a whole value is shown.
const maxFieldDepth = 12

func fields(list []Field, path string, a, b gjson.Result) []Field {
	if a.Raw == b.Raw {
		return list
	}
	if a.Type != gjson.JSON || b.Type != gjson.JSON || a.IsArray() != b.IsArray() || strings.Count(path, ".") >= maxFieldDepth {
		return append(list, Field{strings.TrimPrefix(path, "."), a.Raw, b.Raw})
	}
	var keys []string
	members := map[string][2]gjson.Result{}
	for side, value := range []gjson.Result{a, b} {
		for key, member := range value.All() {
			pair, seen := members[key.String()]
			if pair[side] = member; !seen {
				keys = append(keys, key.String())
			}
			members[key.String()] = pair
		}
	}
	for _, key := range keys {
		list = fields(list, path+"."+key, members[key][0], members[key][1])
	}
	return list
}

// WriteDiff prints changes for a terminal.
func WriteDiff(w io.Writer, pathA, pathB string, changes []Change, style Style) error {
	const width = 120
	var b strings.Builder
	for _, c := range changes {
		var locations []string
		if c.LineA > 0 {
			locations = append(locations, fmt.Sprintf("%s:%d", pathA, c.LineA))
		}
		if c.LineB > 0 {
			locations = append(locations, fmt.Sprintf("%s:%d", pathB, c.LineB))
		}
		fmt.Fprintf(&b, "%s %s\n", style.paint(faint, strings.Join(locations, " ")), style.paint(bold, c.Label))
		for _, f := range c.Fields {
			// Long values are shown from just before where they part.
			from := 0
			for from < min(len(f.A), len(f.B)) && f.A[from] == f.B[from] {
				from++
			}
			side := func(colour, sign, value string) {
				if value == "" {
					return
				}
				if from > width/2 {
					value = "…" + strings.ToValidUTF8(value[from-width/4:], "")
				}
				if f.Path != "" {
					sign += " " + f.Path + ":"
				}
				fmt.Fprintf(&b, "  %s\n", style.paint(colour, sign+" "+shorten(value, width)))
			}
			side(red, "-", f.A)
			side(green, "+", f.B)
		}
	}
	_, err := io.WriteString(w, b.String())
	return err
}
