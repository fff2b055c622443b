package conform

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A Comparison has the differences between an adapter's behavior on two pis.
type Comparison struct {
	Old         string       `json:"old"`
	New         string       `json:"new"`
	Differences []Difference `json:"differences"`
	// Unstable has the ids of the differences that further runs did not reproduce.
	Unstable  []string   `json:"unstable"`
	Bisection *Bisection `json:"bisect,omitzero"`
}

// A Difference is one change in the adapter's verdicts or normalized output.
type Difference struct {
	Rule    string `json:"rule"`
	Subject string `json:"subject"`
	Before  string `json:"before"`
	After   string `json:"after"`
	// Cases lists the cases that show it. Before and After are from the first.
	Cases []string `json:"cases"`
}

// The rules of a [Difference].
const (
	ruleVerdict = "verdict-changed" // the subject is a case
	ruleCount   = "count-changed"   // the subject is a kind of output line
	ruleValue   = "value-changed"   // the subject is a field of such a line
	ruleOrder   = "order-changed"   // the subject is the first kind of line that is out of order
)

// ID returns RULE:SUBJECT.
func (d Difference) ID() string { return d.Rule + ":" + d.Subject }

// maxConfirmations is the number of cases that are run again to reproduce one difference.
const maxConfirmations = 2

// Compare grades the adapter on both pis, and adds the [Comparison] to the report.
// A difference counts only if a second run of one of its cases has the same values.
func Compare(ctx context.Context, opts Options, oldPi, newPi RealPi) (*Report, error) {
	started := time.Now()
	opts.RealPis = []RealPi{oldPi, newPi}
	report, err := Run(ctx, opts)
	if err != nil {
		return nil, err
	}
	comparison := &Comparison{Old: report.Versions[0], New: report.Versions[1], Differences: []Difference{}, Unstable: []string{}}
	candidates := groupDifferences(report)
	for attempt := 0; attempt < maxConfirmations && len(candidates) > 0; attempt++ {
		var caseNames []string
		for _, group := range candidates {
			caseNames = append(caseNames, group[attempt%len(group)].Cases[0])
		}
		again, err := Run(ctx, restrictOptions(opts, caseNames))
		if err != nil {
			return nil, err
		}
		repeated := slices.Concat(groupDifferences(again)...)
		candidates = slices.DeleteFunc(candidates, func(group []Difference) bool {
			index := slices.IndexFunc(group, func(d Difference) bool { return slices.ContainsFunc(repeated, d.isEqual) })
			if index >= 0 {
				comparison.Differences = append(comparison.Differences, mergeDifferences(group, index))
			}
			return index >= 0
		})
	}
	for _, group := range candidates {
		comparison.Unstable = append(comparison.Unstable, group[0].ID())
	}
	newRedactor(opts.Command).redactDifferences(comparison)
	rules := []string{ruleVerdict, ruleCount, ruleOrder, ruleValue}
	slices.SortStableFunc(comparison.Differences, func(a, b Difference) int { return slices.Index(rules, a.Rule) - slices.Index(rules, b.Rule) })
	report.Comparison, report.Seconds = comparison, time.Since(started).Round(time.Millisecond).Seconds()
	return report, nil
}

// restrictOptions returns the options for a repeated run of the named cases, which keeps no journals.
func restrictOptions(opts Options, caseNames []string) Options {
	opts.Cases = slices.DeleteFunc(slices.Clone(opts.Cases), func(c Case) bool { return !slices.Contains(caseNames, c.Name) })
	opts.Journal = ""
	return opts
}

func (d Difference) isEqual(other Difference) bool {
	return d.ID() == other.ID() && d.Before == other.Before && d.After == other.After && slices.Equal(d.Cases, other.Cases)
}

// mergeDifferences returns group[index] with the cases of the whole group.
func mergeDifferences(group []Difference, index int) Difference {
	merged := group[index]
	for _, d := range slices.Concat(group[:index], group[index+1:]) {
		merged.Cases = slices.Concat(merged.Cases, d.Cases)
	}
	return merged
}

// groupDifferences compares the two columns of a report. Each group has the differences with one id, one for each case.
func groupDifferences(report *Report) (groups [][]Difference) {
	for row := range slices.Chunk(report.Cases, 2) {
		for _, d := range compareResults(row[0], row[1]) {
			if index := slices.IndexFunc(groups, func(group []Difference) bool { return group[0].ID() == d.ID() }); index >= 0 {
				groups[index] = append(groups[index], d)
			} else {
				groups = append(groups, []Difference{d})
			}
		}
	}
	return groups
}

var (
	arrayIndex = regexp.MustCompile(`\[\d+\]`)
	// orderedKind matches the kinds of line that follow from pi's records. An adapter sends others, such as its command list, at any time.
	orderedKind = regexp.MustCompile(`^(tool|agent_|text-delta|thought|turn-end|response)`)
)

// compareResults returns the differences of one case, with distinct ids.
func compareResults(before, after Result) (differences []Difference) {
	if before.Verdict == Skip || after.Verdict == Skip {
		return nil
	}
	add := func(rule, subject, oldValue, newValue string) {
		d := Difference{rule, subject, oldValue, newValue, []string{before.Name}}
		if oldValue != newValue && !slices.ContainsFunc(differences, func(other Difference) bool { return other.ID() == d.ID() }) {
			differences = append(differences, d)
		}
	}
	add(ruleVerdict, before.Name, cmp.Or(string(before.Problem), string(Pass)), cmp.Or(string(after.Problem), string(Pass)))
	oldByKind, newByKind := groupByKind(before.output), groupByKind(after.output)
	for _, kind := range listKeys(oldByKind, newByKind) {
		oldLines, newLines := oldByKind[kind], newByKind[kind]
		if len(oldLines) != len(newLines) {
			add(ruleCount, kind, strconv.Itoa(len(oldLines)), strconv.Itoa(len(newLines)))
			continue
		}
		for i, oldLine := range oldLines {
			for _, path := range listKeys(oldLine.fields, newLines[i].fields) {
				add(ruleValue, kind+arrayIndex.ReplaceAllString(path, "[]"), oldLine.formatField(path), newLines[i].formatField(path))
			}
		}
	}
	listOrder := func(lines []outputLine) (kinds []string) {
		for _, line := range lines {
			if orderedKind.MatchString(line.kind) && len(oldByKind[line.kind]) == len(newByKind[line.kind]) {
				kinds = append(kinds, line.kind)
			}
		}
		return kinds
	}
	oldOrder, newOrder := listOrder(before.output), listOrder(after.output)
	for i, kind := range oldOrder {
		if kind != newOrder[i] {
			add(ruleOrder, kind, strings.Join(oldOrder[i:], " "), strings.Join(newOrder[i:], " "))
			break
		}
	}
	return differences
}

func (l outputLine) formatField(path string) string {
	if value, exists := l.fields[path]; exists {
		return cmp.Or(value, `""`)
	}
	return "(absent)"
}

func groupByKind(lines []outputLine) map[string][]outputLine {
	byKind := map[string][]outputLine{}
	for _, line := range lines {
		byKind[line.kind] = append(byKind[line.kind], line)
	}
	return byKind
}

// listKeys returns the sorted union of the keys of two maps.
func listKeys[V any](a, b map[string]V) []string {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	slices.Sort(keys)
	return slices.Compact(keys)
}

// Facts returns the lines that describe the difference.
func (d Difference) Facts() []Fact {
	cases := d.Cases[0]
	if otherCount := len(d.Cases) - 1; otherCount > 0 {
		cases += fmt.Sprintf(" and %d more", otherCount)
	}
	return []Fact{{"before", d.Before}, {"after", d.After}, {"cases", cases}}
}

// Summary returns the closing sentences of a report.
func (c *Comparison) Summary() string {
	summary := fmt.Sprintf("Differences between pi %s and %s: %d.", c.Old, c.New, len(c.Differences))
	if len(c.Unstable) > 0 {
		summary += fmt.Sprintf(" Not reproduced in further runs: %s.", strings.Join(c.Unstable, ", "))
	}
	if b := c.Bisection; b != nil {
		summary += fmt.Sprintf(" %s first appears in %s; %s does not have it.", b.Finding, b.First, b.Last)
	}
	return summary
}
