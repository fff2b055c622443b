package conform

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pirig/pirig/internal/suggest"
	"github.com/pirig/pirig/internal/sys/textfile"
	"github.com/pirig/pirig/wire"
)

// A Baseline lists the failures that are known.
type Baseline []baselineEntry

type baselineEntry struct {
	name, version string // no version means any
	where         string
}

// ReadBaseline reads a file with one case on each line: its name, and then a version if it fails on that one only. # starts a comment.
func ReadBaseline(path string) (Baseline, error) {
	lines, err := textfile.ReadLines(path)
	if err != nil {
		return nil, err
	}
	known := append(names(Cases()), customName)
	var b Baseline
	for i, line := range lines {
		line, _, _ = strings.Cut(line, "#")
		words := strings.Fields(strings.Replace(line, "@", " ", 1))
		if len(words) == 0 {
			continue
		}
		e := baselineEntry{name: words[0], where: fmt.Sprintf("%s:%d", path, i+1)}
		if !slices.Contains(known, e.name) && !strings.HasPrefix(e.name, explorePrefix) {
			return nil, fmt.Errorf("%s: there is no case %.60q; %s", e.where, e.name, suggest.Hint(e.name, known))
		}
		if len(words) > 1 {
			v, err := wire.ParseVersion(words[1])
			if err != nil || len(words) > 2 {
				return nil, fmt.Errorf(`%s: expected one case per line, as in "crash" or "crash %s"`, e.where, wire.Newest)
			}
			e.version = v.String()
		}
		b = append(b, e)
	}
	return b, nil
}

// Apply marks the failures that are known, and lists the entries whose cases passed and did not fail.
func (b Baseline) Apply(r *Report) {
	for _, e := range b {
		passed, failed := false, false
		for i := range r.Cases {
			if c := &r.Cases[i]; c.Name == e.name && (e.version == "" || e.version == c.Version) {
				c.Known = c.Verdict == Fail
				passed, failed = passed || c.Verdict == Pass, failed || c.Known
			}
		}
		if passed && !failed {
			r.Stale = append(r.Stale, fmt.Sprintf("%s: %s passes now; remove it from the baseline", e.where, strings.TrimSpace(e.name+" "+e.version)))
		}
	}
	r.count()
}
