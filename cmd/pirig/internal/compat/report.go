package compat

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/pirig/pirig/cmd/pirig/internal/render/junit"
	"github.com/pirig/pirig/internal/sys/terminal"
)

// A Report is the result of a comparison.
type Report struct {
	Old           string       `json:"old"`
	New           string       `json:"new"`
	Findings      []Finding    `json:"findings"`
	Conversations []string     `json:"conversations"`
	NotCompared   []string     `json:"notCompared"` // each conversation that was left out, and why
	Client        []ClientTurn `json:"client,omitempty"`
	Bisection     *Bisection   `json:"bisect,omitempty"`
	Ignored       int          `json:"ignored"`    // findings that the ignore file covers
	Unused        int          `json:"unused"`     // findings about records that the user's transcripts lack
	Unverified    int          `json:"unverified"` // changed fields that the adapter may not read
	UnusedIgnores []string     `json:"unusedIgnores,omitempty"`
}

// Fails reports whether a finding is as bad as limit.
func (r *Report) Fails(limit Severity) bool {
	return slices.ContainsFunc(r.Findings, func(f Finding) bool { return f.Severity.AtLeast(limit) })
}

// A View holds what a format may need besides the report.
type View struct {
	Colour bool
	FailOn Severity
}

// Formats has a writer for each format.
var Formats = map[string]func(io.Writer, *Report, View) error{
	"text": writeText, "markdown": writeMarkdown, "json": writeJSON, "junit": writeJUnit,
}

func (r *Report) title() string { return "pi " + r.New + " against " + r.Old }

func (r *Report) withSeverity(s Severity) []Finding {
	return slices.DeleteFunc(slices.Clone(r.Findings), func(f Finding) bool { return f.Severity != s })
}

// summary returns the report's closing sentences.
func (r *Report) summary() []string {
	var counts []string
	for _, s := range Severities {
		counts = append(counts, fmt.Sprint(len(r.withSeverity(s)), " ", s))
	}
	found := "Findings: " + strings.Join(counts, ", ")
	if len(r.Findings) == 0 {
		found = "No findings"
	}
	lines := []string{fmt.Sprintf("%s in %d conversations.", found, len(r.Conversations))}
	note := func(applies bool, format string, args ...any) {
		if applies {
			lines = append(lines, fmt.Sprintf(format, args...))
		}
	}
	note(r.Ignored > 0, "Left out by the ignore file: %d.", r.Ignored)
	note(r.Unused > 0, "Left out because your transcripts do not hold their records: %d.", r.Unused)
	note(r.Unverified > 0, "Changed fields that your adapter may not read: %d. To test that, run pirig conform --pi NEW --against OLD -- COMMAND.", r.Unverified)
	note(len(r.UnusedIgnores) > 0, "These lines of the ignore file leave out nothing: %s.", strings.Join(r.UnusedIgnores, "; "))
	for _, reason := range r.NotCompared {
		note(true, "Not compared: %s.", reason)
	}
	wrong := slices.DeleteFunc(slices.Clone(r.Client), func(t ClientTurn) bool { return t.OK })
	note(len(r.Client) > 0 && len(wrong) == 0, "pirig's client ends all %d kinds of turn correctly on %s.", len(r.Client), r.New)
	note(len(wrong) > 0, "pirig's client goes wrong on %s, in %d of %d cases tried.", r.New, len(wrong), len(r.Client))
	if b := r.Bisection; b != nil {
		note(true, "%s first appears in %s; %s does not have it.", b.Finding, b.First, b.Last)
	}
	return lines
}

func (f Finding) seenIn() string {
	if others := len(f.Conversations) - 1; others > 0 {
		return fmt.Sprintf("%s and %d more", f.Conversation, others)
	}
	return f.Conversation
}

func (f Finding) details() []string {
	return []string{f.Message, "before: " + f.Before, "after:  " + f.After, "seen in " + f.seenIn()}
}

// colours are SGR parameters.
var colours = map[Severity]string{Breaking: "1;31", Behaviour: "1;33", Additive: "1;32"}

func writeText(w io.Writer, r *Report, v View) error {
	var b bytes.Buffer
	fmt.Fprintf(&b, "%s\n\n", terminal.EscapeControls(r.title()))
	for _, f := range r.Findings {
		severity := fmt.Sprintf("%-9s", f.Severity)
		if v.Colour {
			severity = "\x1b[" + colours[f.Severity] + "m" + severity + "\x1b[0m"
		}
		fmt.Fprintln(&b, severity, terminal.EscapeControls(f.ID()))
		for _, line := range f.details() {
			fmt.Fprintf(&b, "%10s%s\n", "", terminal.EscapeControls(line))
		}
		b.WriteByte('\n')
	}
	for _, line := range r.summary() {
		fmt.Fprintln(&b, terminal.EscapeControls(line))
	}
	_, err := b.WriteTo(w)
	return err
}

func writeJSON(w io.Writer, r *Report, _ View) error {
	enc := json.NewEncoder(w)
	enc.SetEscapeHTML(false)
	enc.SetIndent("", "  ")
	return enc.Encode(r)
}

func writeMarkdown(w io.Writer, r *Report, _ View) error {
	var b bytes.Buffer
	fmt.Fprintf(&b, "## %s\n\n", prose(r.title()))
	for _, line := range r.summary() {
		fmt.Fprintf(&b, "- %s\n", prose(line))
	}
	b.WriteString(r.table())
	_, err := b.WriteTo(w)
	return err
}

// table returns the findings in Markdown, after a blank line.
func (r *Report) table() string {
	if len(r.Findings) == 0 {
		return ""
	}
	var b strings.Builder
	b.WriteString("\n| Severity | Rule | Subject | Before | After | Conversation |\n|---|---|---|---|---|---|\n")
	for _, f := range r.Findings {
		fmt.Fprintf(&b, "| %s | %s | %s | %s | %s | %s |\n", f.Severity, f.Rule, code(f.Subject), code(f.Before), code(f.After), prose(f.seenIn()))
	}
	return b.String()
}

// code returns a span for a table's cell, in which any text stays text.
func code(text string) string {
	if text == absent || text == "" {
		return text
	}
	text = strings.ReplaceAll(terminal.EscapeControls(text), "|", `\|`)
	fence := "`"
	for strings.Contains(text, fence) {
		fence += "`"
	}
	if fence != "`" {
		text = " " + text + " "
	}
	return fence + text + fence
}

var markup = strings.NewReplacer(`\`, `\\`, "`", "\\`", "*", `\*`, "_", `\_`, "[", `\[`, "<", `\<`, "&", `\&`, "|", `\|`, "~", `\~`)

func prose(text string) string { return markup.Replace(terminal.EscapeControls(text)) }

// writeJUnit gives a case to each finding, each conversation that shows none, and each turn that the client ended correctly.
func writeJUnit(w io.Writer, r *Report, v View) error {
	var cases []junit.Case
	shown := map[string]bool{}
	for _, f := range r.Findings {
		c := junit.Case{Class: f.Rule, Name: f.Subject, Detail: strings.Join(f.details(), "\n")}
		if f.Severity.AtLeast(v.FailOn) {
			c.Failure = string(f.Severity) + ": " + f.Message
		}
		cases = append(cases, c)
		for _, name := range f.Conversations {
			shown[name] = true
		}
	}
	for _, name := range r.Conversations {
		if !shown[name] {
			cases = append(cases, junit.Case{Class: "conversation", Name: name})
		}
	}
	for _, reason := range r.NotCompared {
		name, _, _ := strings.Cut(reason, ",")
		cases = append(cases, junit.Case{Class: "conversation", Name: name, Skipped: reason})
	}
	for _, t := range r.Client {
		if t.OK {
			cases = append(cases, junit.Case{Class: "client", Name: t.Name})
		}
	}
	return junit.Write(w, r.title(), cases)
}
