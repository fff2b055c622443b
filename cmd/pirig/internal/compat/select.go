package compat

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/pirig/pirig/internal/suggest"
	"github.com/pirig/pirig/internal/sys/textfile"
)

// A Selector names findings, as RULE, SUBJECT or RULE:SUBJECT. In a subject, * is any text.
type Selector struct {
	text, rule string
	subject    *regexp.Regexp
}

var ruleID = regexp.MustCompile(`^[a-z]+(-[a-z]+)+$`)

// ParseSelector reads a [Selector]. An unknown rule before a colon is an error.
func ParseSelector(text string) (Selector, error) {
	var ids []string
	for _, r := range Rules {
		ids = append(ids, r.ID)
	}
	s, subject := Selector{text: text}, text
	switch rule, rest, cut := strings.Cut(text, ":"); {
	case slices.Contains(ids, rule):
		if s.rule, subject = rule, strings.TrimSpace(rest); subject == "" {
			subject = "*"
		}
	case cut && ruleID.MatchString(rule):
		return s, fmt.Errorf("unknown rule %q; %s", rule, suggest.Hint(rule, ids))
	}
	var err error
	s.subject, err = regexp.Compile("^" + strings.ReplaceAll(regexp.QuoteMeta(subject), `\*`, ".*") + "$")
	return s, err
}

func (s Selector) String() string { return s.text }

// Covers reports whether s names the finding's subject, or all of its locations.
// A finding that has grown beyond what s names is therefore not covered.
func (s Selector) Covers(f Finding) bool { return cover([]Selector{s}, f) }

// cover is [Selector.Covers] for several selectors, which may each name some of the locations.
func cover(selectors []Selector, f Finding) bool {
	unnamed := func(subject string) bool {
		return !slices.ContainsFunc(selectors, func(s Selector) bool { return s.names(f.Rule, subject) })
	}
	return !unnamed(f.Subject) || !slices.ContainsFunc(f.Locations, unnamed)
}

// Touches reports whether s names the finding's subject, or any of its locations.
func (s Selector) Touches(f Finding) bool {
	return s.names(f.Rule, f.Subject) || slices.ContainsFunc(f.Locations, func(location string) bool { return s.names(f.Rule, location) })
}

var variantField = regexp.MustCompile(`^(\w+)\[\w+\]\.`)

// names reports whether s matches a subject or a location. A family's field names that of each variant.
func (s Selector) names(rule, subject string) bool {
	return (s.rule == "" || s.rule == rule) && (s.subject.MatchString(subject) || s.subject.MatchString(variantField.ReplaceAllString(subject, "$1.")))
}

// ReadIgnoreFile reads a [Selector] from each line. Blank lines, and text from a # on, are skipped.
func ReadIgnoreFile(path string) ([]Selector, error) {
	lines, err := textfile.ReadLines(path)
	if err != nil {
		return nil, err
	}
	var selectors []Selector
	for i, line := range lines {
		line, _, _ = strings.Cut(line, "#")
		if line = strings.TrimSpace(line); line == "" {
			continue
		}
		s, err := ParseSelector(line)
		if err != nil {
			return nil, fmt.Errorf("%s:%d: %w", path, i+1, err)
		}
		selectors = append(selectors, s)
	}
	return selectors, nil
}

// Ignore drops the findings that the selectors cover between them, and notes each selector that has no part in that.
func (r *Report) Ignore(selectors []Selector) {
	var dropped []Finding
	r.Findings = slices.DeleteFunc(r.Findings, func(f Finding) bool {
		covered := cover(selectors, f)
		if covered {
			dropped = append(dropped, f)
		}
		return covered
	})
	r.Ignored += len(dropped)
	for _, s := range selectors {
		if !slices.ContainsFunc(dropped, s.Touches) {
			r.UnusedIgnores = append(r.UnusedIgnores, s.text)
		}
	}
}
