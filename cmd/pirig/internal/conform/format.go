package conform

import (
	"bufio"
	_ "embed"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/pirig/pirig/cmd/pirig/internal/render"
	"github.com/pirig/pirig/cmd/pirig/internal/render/junit"
	"github.com/pirig/pirig/cmd/pirig/internal/render/page"
	"github.com/pirig/pirig/internal/sys/terminal"
)

// WriteText prints the matrix, each failure that is not known, and the counts.
func (r *Report) WriteText(dst io.Writer, style render.Style) error {
	const nameWidth = 26
	cellWidth := max(9, len(r.Versions[len(r.Versions)-1])+1)
	w := bufio.NewWriter(dst)
	paints := map[string]func(string) string{string(Pass): style.Good, string(Fail): style.Bad, string(Skip): style.Faint, "known": style.Faint}
	for _, section := range r.Sections() {
		heading := strings.Repeat(" ", 2+nameWidth)
		for _, version := range r.Versions {
			heading += fmt.Sprintf("%-*s", cellWidth, version)
		}
		fmt.Fprintf(w, "%s\n%s\n", section.Title, strings.TrimRight(heading, " "))
		for _, row := range section.Rows {
			line := fmt.Sprintf("  %-*s", nameWidth, row[0].Name)
			for _, c := range row {
				word := c.Grade()
				if word == string(Fail) {
					word = "FAIL"
				}
				line += paints[c.Grade()](word) + strings.Repeat(" ", cellWidth-len(word))
			}
			fmt.Fprintln(w, strings.TrimRight(line+row.Remark(), " "))
		}
		fmt.Fprintln(w)
	}
	for _, c := range r.Failures() {
		if r.isReported(c) {
			fmt.Fprintf(w, "%s %s on pi %s: %s\n%s\n", style.Bad("FAIL"), c.Name, c.Version, c.Problem, formatFacts(c.Facts()))
		}
	}
	for _, stale := range r.Stale {
		fmt.Fprintln(w, style.Bad("STALE"), terminal.EscapeControls(stale))
	}
	if stopped := r.Stopped(); stopped != "" {
		fmt.Fprintln(w, stopped)
	}
	if r.Comparison == nil {
		fmt.Fprintln(w, r.Summary())
		return w.Flush()
	}
	for _, d := range r.Comparison.Differences {
		fmt.Fprintf(w, "%s %s\n%s\n", style.Bad("DIFF"), terminal.EscapeControls(d.ID()), formatFacts(d.Facts()))
	}
	fmt.Fprintf(w, "%s\n%s\n", r.Summary(), terminal.EscapeControls(r.Comparison.Summary()))
	return w.Flush()
}

// formatFacts returns one line for each fact.
func formatFacts(facts []Fact) string {
	var b strings.Builder
	for _, f := range facts {
		fmt.Fprintf(&b, "  %-9s%s\n", f.Label, terminal.EscapeControls(f.Text))
	}
	return b.String()
}

// WriteJUnit writes the report for a CI system. A known failure counts as skipped, and a stale entry as a failure.
func (r *Report) WriteJUnit(w io.Writer) error {
	var cases []junit.Case
	for _, c := range r.Cases {
		test := junit.Case{Class: c.Version + "." + string(c.Group), Name: c.Name, Time: time.Duration(c.Seconds * float64(time.Second)), Detail: formatFacts(c.Facts())}
		switch {
		case c.Known:
			test.Skipped = "known to fail: " + string(c.Problem)
		case c.Verdict == Fail && !r.isReported(c):
			test.Skipped = "not caused by the upgrade: " + string(c.Problem)
		case c.Verdict == Fail:
			test.Failure = string(c.Problem)
		case c.Verdict == Skip:
			test.Skipped = c.Detail
		}
		cases = append(cases, test)
	}
	for _, stale := range r.Stale {
		cases = append(cases, junit.Case{Class: "baseline", Name: stale, Failure: "stale"})
	}
	if r.Comparison != nil {
		for _, d := range r.Comparison.Differences {
			cases = append(cases, junit.Case{Class: d.Rule, Name: d.Subject, Failure: d.Rule, Detail: formatFacts(d.Facts())})
		}
	}
	return junit.Write(w, "pirig conform", cases)
}

var (
	//go:embed report.html
	pageBody string
	//go:embed report.css
	pageStyle string
)

// WriteHTML writes the report as one page that needs no other file.
func (r *Report) WriteHTML(w io.Writer) error {
	return page.Page{Title: "conform", Body: pageBody, Style: pageStyle}.Write(w, r)
}
