package compat

import (
	"fmt"
	"slices"

	"github.com/pirig/pirig/wire"
)

// A Bisection says between which two releases a finding appears.
type Bisection struct {
	Finding string `json:"finding"` // the selector
	First   string `json:"first"`   // the release nearest to the old one that has it
	Last    string `json:"last"`    // its neighbour, which does not
}

// Bisect finds the release, on the way from one observed release to another, at which a
// finding appears. Of a finding that comes and goes it finds one such release.
// The report has the findings that s names, as that release shows them.
func Bisect(s Selector, before, after *Observation, releases []wire.Version, observe func(version string) (*Observation, error)) (*Report, error) {
	search := func(o *Observation, isSelected func(Finding) bool) *Report {
		r := Compare(before, o)
		r.Findings = slices.DeleteFunc(r.Findings, func(f Finding) bool { return !isSelected(f) })
		return r
	}
	report := search(after, s.Touches)
	if loose, err := ParseSelector("*" + s.text + "*"); err == nil && s.rule == "" && len(report.Findings) == 0 {
		s.subject = loose.subject // a word such as "disposition"
		report = search(after, s.Touches)
	}
	if len(report.Findings) == 0 {
		return nil, fmt.Errorf("no finding between %s and %s matches --bisect %q; run without --bisect, and copy one as RULE:SUBJECT", before.Name, after.Name, s)
	}
	// An earlier release may show a finding in fewer locations, and so under another subject.
	sought := report.Findings
	isSought := func(f Finding) bool {
		return slices.ContainsFunc(sought, func(g Finding) bool {
			return g.Rule == f.Rule && (s.Touches(f) || s.Covers(g) && slices.ContainsFunc(f.Locations, func(p string) bool { return slices.Contains(g.Locations, p) }))
		})
	}
	bisection, err := FindFirstRelease(s.text, before.Name, after.Name, releases, func(version string) (bool, error) {
		o, err := observe(version)
		if err != nil {
			return false, err
		}
		r := search(o, isSought)
		if len(r.Findings) > 0 {
			report = r
		}
		return len(r.Findings) > 0, nil
	})
	report.Bisection = bisection
	return report, err
}

// FindFirstRelease runs a binary search over the releases between the versions from, which lacks the finding, and to, which has it.
func FindFirstRelease(finding, from, to string, releases []wire.Version, hasFinding func(version string) (bool, error)) (*Bisection, error) {
	versions, err := between(from, to, releases)
	if err != nil {
		return nil, err
	}
	low, high := 0, len(versions)-1
	for high-low > 1 {
		middle := (low + high) / 2
		if found, err := hasFinding(versions[middle]); err != nil {
			return nil, err
		} else if found {
			high = middle
		} else {
			low = middle
		}
	}
	return &Bisection{Finding: finding, First: versions[high], Last: versions[low]}, nil
}

// between lists the releases from one version to another, in that order, with both ends.
func between(from, to string, releases []wire.Version) ([]string, error) {
	var ends [2]wire.Version
	for i, name := range []string{from, to} {
		var err error
		if ends[i], err = wire.ParseVersion(name); err != nil {
			return nil, fmt.Errorf("--bisect searches releases, so --pi and --against must be versions: %w", err)
		}
	}
	var way []string
	for _, v := range releases {
		if v.Compare(ends[0])*v.Compare(ends[1]) < 0 {
			way = append(way, v.String())
		}
	}
	if ends[0].Compare(ends[1]) > 0 {
		slices.Reverse(way)
	}
	return slices.Concat([]string{from}, way, []string{to}), nil
}
