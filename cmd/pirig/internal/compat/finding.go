// Package compat finds what differs on the wire between two pis.
//
// [Observe] plays every conversation on a pi, and [Compare] compares two such
// observations. Nothing here knows what any release changed.
package compat

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// A Severity says what a finding means for a client.
type Severity string

// The severities.
const (
	Breaking  Severity = "breaking"  // a client that was right for the old pi can fail
	Behaviour Severity = "behaviour" // pi does something else, with records that it had before
	Additive  Severity = "additive"  // a client that ignores what it does not know is not affected
)

// Severities lists them, worst first.
var Severities = []Severity{Breaking, Behaviour, Additive}

// AtLeast reports whether s is as bad as limit. Nothing is as bad as a limit that is not a severity.
func (s Severity) AtLeast(limit Severity) bool {
	return slices.Index(Severities, s) <= slices.Index(Severities, limit)
}

// A Rule is one kind of finding.
type Rule struct {
	ID       string
	Severity Severity
	Meaning  string
}

var (
	probeHung      = Rule{"probe-hung", Breaking, "a conversation timed out"}
	probeCrashed   = Rule{"probe-crashed", Breaking, "pi exited during a conversation"}
	clientWrong    = Rule{"client-wrong", Breaking, "pirig's own client ends a turn incorrectly"}
	notJSON        = Rule{"not-json", Breaking, "stdout has a line that is not a record"}
	commandRemoved = Rule{"command-removed", Breaking, "the command no longer works"}
	commandFails   = Rule{"command-fails", Breaking, "the command fails where it succeeded"}
	recordRemoved  = Rule{"record-removed", Breaking, "this kind of record or object was removed"}
	recordMissing  = Rule{"record-missing", Breaking, "the record is absent at a position where it occurred before"}
	fieldRemoved   = Rule{"field-removed", Breaking, "the field was removed"}
	fieldMissing   = Rule{"field-missing", Breaking, "the field is absent from a record that had it before"}
	fieldRetyped   = Rule{"field-retyped", Breaking, "the field has another JSON type"}
	stopChanged    = Rule{"stop-reason-changed", Breaking, "a response of the model ends with another stop reason"}
	lastChanged    = Rule{"last-record-changed", Breaking, "a turn ends with another record"}
	exitChanged    = Rule{"exit-changed", Breaking, "the process ends with another status"}
	lastAdded      = Rule{"last-record-added", Behaviour, "a new record follows the one that used to end a turn"}
	runsChanged    = Rule{"runs-changed", Behaviour, "the same input leads to another number of runs"}
	commandWorks   = Rule{"command-succeeds", Behaviour, "the command succeeds where it failed"}
	orderChanged   = Rule{"order-changed", Behaviour, "the same records occur in another order"}
	recordExtra    = Rule{"record-extra", Behaviour, "the record occurs at a new position"}
	valueChanged   = Rule{"value-changed", Behaviour, "the field has another value in the same record"}
	enumRemoved    = Rule{"enum-removed", Behaviour, "this value no longer occurs"}
	stderrChanged  = Rule{"stderr-changed", Behaviour, "pi writes to stderr where it did not, or the reverse"}
	commandAdded   = Rule{"command-added", Additive, "a new command"}
	recordAdded    = Rule{"record-added", Additive, "a new kind of record or object"}
	fieldAdded     = Rule{"field-added", Additive, "a new field"}
	fieldExtra     = Rule{"field-extra", Additive, "the field is present in a record that lacked it before"}
	enumAdded      = Rule{"enum-added", Additive, "a new value"}
)

// Rules lists every rule, in the order in which findings are reported.
var Rules = []Rule{
	probeHung, probeCrashed, clientWrong, notJSON, commandRemoved, commandFails, recordRemoved, recordMissing,
	fieldRemoved, fieldMissing, fieldRetyped, stopChanged, lastChanged, exitChanged,
	lastAdded, runsChanged, commandWorks, orderChanged, recordExtra, valueChanged, enumRemoved, stderrChanged,
	commandAdded, recordAdded, fieldAdded, fieldExtra, enumAdded,
}

// A Finding is one cause of differences, however many records show it.
type Finding struct {
	Rule         string   `json:"rule"`
	Severity     Severity `json:"severity"`
	Subject      string   `json:"subject"`
	Message      string   `json:"message"`
	Before       string   `json:"before"`
	After        string   `json:"after"`
	Conversation string   `json:"conversation"` // the one that Before and After come from
	// Locations has each item that Subject summarizes. Unlike Subject, a location is
	// spelt the same whichever two pis are compared.
	Locations     []string `json:"places"`
	Conversations []string `json:"conversations"` // all that show it

	kinds []string // the kinds of record or object that it concerns; none if it concerns every client
}

// ID returns the [Selector] that names the finding.
func (f Finding) ID() string { return f.Rule + ":" + f.Subject }

// A difference is one location where two pis differ.
type difference struct {
	rule          Rule
	location      location
	before, after string
	conversations []string // the first has before and after
	kinds         []string // as in Finding. Default: the location's kind, if it has a path
	// Two differences of one rule have the same cause if they have the same location or share a clue.
	clues []string
}

// A location is a kind of record or object, or a path in one, or else free text in kind.family.
type location struct {
	kind kind
	path string // such as ".data.models[]", or that and "=value"
}

func text(s string) location { return location{kind: kind{family: s}} }

func (p location) String() string { return p.kind.String() + p.path }

// family returns the location without its variant.
func (p location) family() location { return location{kind{family: p.kind.family}, p.path} }

const absent = "(absent)"

// byCause joins differences into findings. variants counts the variants that each family has.
func byCause(differences []difference, variants map[string]int) []Finding {
	leader := make([]int, len(differences))
	find := func(i int) int {
		for leader[i] != i {
			leader[i] = leader[leader[i]]
			i = leader[i]
		}
		return i
	}
	first := map[[2]string]int{}
	for i, d := range differences {
		leader[i] = i
		for _, clue := range append(slices.Clip(d.clues), "at "+d.location.String()) {
			key := [2]string{d.rule.ID, clue}
			if j, ok := first[key]; ok {
				a, b := find(i), find(j)
				leader[max(a, b)] = min(a, b)
			} else {
				first[key] = i
			}
		}
	}
	groups := map[int][]difference{}
	for i, d := range differences {
		groups[find(i)] = append(groups[find(i)], d)
	}
	findings := []Finding{}
	for _, group := range groups {
		findings = append(findings, join(group, variants))
	}
	sortFindings(findings)
	return findings
}

func sortFindings(findings []Finding) {
	rank := func(f Finding) int { return slices.IndexFunc(Rules, func(r Rule) bool { return r.ID == f.Rule }) }
	slices.SortFunc(findings, func(a, b Finding) int { return cmp.Or(rank(a)-rank(b), cmp.Compare(a.Subject, b.Subject)) })
}

func join(group []difference, variants map[string]int) Finding {
	d := group[0]
	f := Finding{
		Rule: d.rule.ID, Severity: d.rule.Severity, Message: d.rule.Meaning,
		Before: brief(d.before), After: brief(d.after), Conversation: d.conversations[0],
	}
	shared := map[location][]string{} // the variants of a family that differ at one path
	for _, d := range group {
		f.Locations = append(f.Locations, d.location.String())
		f.Conversations = append(f.Conversations, d.conversations...)
		if f.kinds = append(f.kinds, d.kinds...); d.kinds == nil && d.location.path != "" {
			f.kinds = append(f.kinds, d.location.kind.String())
		}
		shared[d.location.family()] = append(shared[d.location.family()], d.location.kind.variant)
	}
	f.Locations, f.Conversations = sorted(f.Locations), sorted(f.Conversations)
	sum := func(p location) string {
		names := sorted(shared[p])
		if p.path == "" || len(names) == 1 || len(names) < variants[p.kind.family] {
			p.kind.variant = strings.Join(names, ",")
		}
		return p.String()
	}
	var subjects []string
	for p := range shared {
		subjects = append(subjects, sum(p))
	}
	const listed = 3
	if f.Subject = strings.Join(sorted(subjects), ", "); len(subjects) > listed {
		f.Subject = fmt.Sprintf("%s and %d more", sum(d.location.family()), len(subjects)-1)
	}
	return f
}

func sorted(list []string) []string { return slices.Compact(slices.Sorted(slices.Values(list))) }

func keys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }

// brief cuts an example down to a line.
func brief(example string) string {
	if prefix := fmt.Sprintf("%.140s", example); prefix != example {
		return prefix + "…"
	}
	return example
}
