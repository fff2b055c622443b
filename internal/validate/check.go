// Package validate finds protocol violations, mismatches and secrets in transcripts.
package validate

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/pirig/pirig/internal/scrub"
	"github.com/pirig/pirig/internal/sys/terminal"
	"github.com/pirig/pirig/transcript"
)

// A Finding is something wrong at one line of a file.
type Finding struct {
	Path    string `json:"path"`
	Line    int    `json:"line"`
	Rule    Rule   `json:"rule"`
	Message string `json:"message"`
	Warning bool   `json:"warning"` // worth a look, but no failure
}

func (f Finding) String() string {
	severity := "error"
	if f.Warning {
		severity = "warning"
	}
	return terminal.EscapeControls(fmt.Sprintf("%s:%d: %s: %s [%s]", f.Path, f.Line, severity, f.Message, f.Rule))
}

// A Rule names a kind of finding.
type Rule string

// The rules whose findings are errors.
const (
	RuleSecret     Rule = "secret"      // the file holds a secret
	RuleProtocol   Rule = "protocol"    // pi would not have sent this
	RuleMismatch   Rule = "mismatch"    // the client did what the fixture does not allow
	RuleUnusedTurn Rule = "unused-turn" // the client did not use every turn of the fixture
	RuleNeverFired Rule = "never-fired" // a fault was set and did not happen
)

// The rules whose findings are warnings.
const (
	RulePrivate   Rule = "private"  // the file holds a private path, prompt text or signatures
	RuleClient    Rule = "client"   // the client misused the protocol
	RuleNoise     Rule = "noise"    // stdout holds something other than records
	RuleFallback  Rule = "fallback" // the fake made up what the fixture lacks
	RuleTruncated Rule = "torn"     // the last line is truncated
)

func newFinding(path string, line int, rule Rule, format string, args ...any) Finding {
	warning := slices.Contains([]Rule{RulePrivate, RuleClient, RuleNoise, RuleFallback, RuleTruncated}, rule)
	return Finding{path, max(line, 1), rule, fmt.Sprintf(format, args...), warning}
}

// Check applies the protocol's rules to each transcript, and reads the notes in
// the fake's journals. Give it all the journals of one test together: a turn or a
// fault that one process used is not missed in another.
func Check(transcripts ...*transcript.Transcript) []Finding {
	used := usage{fired: map[string]bool{}, turns: map[string]map[string]bool{}}
	for _, t := range transcripts {
		used.add(t)
	}
	var findings []Finding
	for _, t := range transcripts {
		own := append(checkProtocol(t), used.check(t)...)
		if t.TruncatedLine > 0 {
			own = append(own, newFinding(t.Path, t.TruncatedLine, RuleTruncated, "the last line is truncated and was skipped"))
		}
		slices.SortStableFunc(own, func(a, b Finding) int { return a.Line - b.Line })
		findings = append(findings, own...)
	}
	return findings
}

// Leaks turns what a scrubber replaced in a file into findings.
func Leaks(path string, s *scrub.Scrubber) []Finding {
	var findings []Finding
	for _, f := range s.Findings() {
		rule := RulePrivate
		if f.Secret {
			rule = RuleSecret
		}
		findings = append(findings, newFinding(path, f.Line, rule, "the file contains %s", f.Description))
	}
	return findings
}

// usage is what any of the journals used.
type usage struct {
	fired map[string]bool
	turns map[string]map[string]bool // by fixture, the locations of its turns
}

func (u usage) add(t *transcript.Transcript) {
	for _, e := range t.Entries {
		switch e.Topic {
		case transcript.NoteFault:
			u.fired[e.Data] = true
		case transcript.NoteTurn:
			fixture := fixtureOf(e.Data)
			if u.turns[fixture] == nil {
				u.turns[fixture] = map[string]bool{}
			}
			u.turns[fixture][e.Data] = true
		}
	}
}

func fixtureOf(location string) string {
	return location[:max(strings.LastIndexByte(location, ':'), 0)]
}

func (u usage) check(t *transcript.Transcript) []Finding {
	var (
		findings []Finding
		expected transcript.Entry
		played   map[string]bool // the turns of this process's fixture
	)
	for _, e := range t.Entries {
		switch e.Topic {
		case transcript.NoteMismatch:
			findings = append(findings, newFinding(t.Path, e.Line, RuleMismatch, "%s", e.Data))
		case transcript.NoteFallback:
			findings = append(findings, newFinding(t.Path, e.Line, RuleFallback, "%s", e.Data))
		case transcript.NoteArmed, transcript.NoteUnfired:
			if !u.fired[e.Data] {
				u.fired[e.Data] = true // report it once
				findings = append(findings, newFinding(t.Path, e.Line, RuleNeverFired, "the fault %s never fired", e.Data))
			}
		case transcript.NoteTurns:
			expected = e
		case transcript.NoteTurn:
			played = u.turns[fixtureOf(e.Data)]
		}
	}
	if played == nil && len(u.turns) == 1 { // it received no prompt, and the other processes did
		for _, turns := range u.turns {
			played = turns
		}
	}
	if expectedCount, _ := strconv.Atoi(cmp.Or(expected.Data, "0")); len(played) < expectedCount {
		findings = append(findings, newFinding(t.Path, expected.Line, RuleUnusedTurn, "only %d of the fixture's %d turns were used", len(played), expectedCount))
	}
	return findings
}
