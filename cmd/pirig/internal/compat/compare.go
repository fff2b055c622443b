package compat

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pirig/pirig/internal/realpi"
	"github.com/pirig/pirig/wire"
)

// A comparison gathers the differences between two observations. It goes from
// the general to the particular, and leaves out what an earlier step explains.
type comparison struct {
	old, new    *shape
	differences []difference

	oneSided  map[location]bool   // fields that were added or removed
	explained map[location]bool   // those, and fields that were retyped or given a new value
	overtaken map[string][]string // for a new record that ends turns, the records that used to
	stops     map[string]bool     // the stop reasons of a changed stop reason
}

func (c *comparison) add(d difference) { c.differences = append(c.differences, d) }

// A pair is one conversation as both pis played it.
type pair struct {
	name     string
	old, new *play
	record   int // which of its records is in hand
}

func (p pair) differ(rule Rule, subject, before, after string, kinds ...string) difference {
	return difference{rule: rule, location: text(subject), before: before, after: after, conversations: []string{p.name}, kinds: kinds}
}

// Compare reports what differs from one observation to another.
func Compare(before, after *Observation) *Report {
	report := &Report{Old: before.Name, New: after.Name, NotCompared: []string{}, Client: after.Client}
	var (
		was, is  []Run
		pairs    []pair
		failures []difference
	)
	for _, n := range after.Runs {
		o := before.run(n.Name)
		step, _ := errors.AsType[*realpi.StepError](n.Err)
		if o.Err != nil || n.Err != nil && !errors.Is(n.Err, realpi.ErrHung) && !errors.Is(n.Err, realpi.ErrExited) {
			name := map[bool]string{true: before.Name, false: after.Name}[o.Err != nil]
			report.NotCompared = append(report.NotCompared, fmt.Sprintf("%s, on %s: %v", n.Name, name, cmp.Or(o.Err, n.Err)))
			continue
		}
		report.Conversations = append(report.Conversations, n.Name)
		o, n = o.normal(), n.normal()
		if p := (pair{name: n.Name, old: newPlay(o.Transcript), new: newPlay(n.Transcript)}); step != nil {
			failures = append(failures, failure(p, step))
		} else {
			was, is, pairs = append(was, o), append(is, n), append(pairs, p)
		}
	}

	// What occurs only inside a removed field goes with it, so those fields are found first.
	draft := newComparison(was, is, nil)
	draft.compareShapes()
	c := newComparison(was, is, draft.oneSided)
	c.differences = append(failures, clientFailures(after.Client)...)
	for _, p := range pairs {
		c.compareProcess(p)
		c.compareEndings(p)
	}
	c.compareShapes()
	c.compareDeclared(before.Commands, after.Commands)
	for _, p := range pairs {
		c.compareSequence(p)
	}
	variants := map[string]int{}
	for k := range c.old.kinds {
		if c.new.kinds[k] != nil {
			variants[k.family]++
		}
	}
	report.Findings = byCause(c.differences, variants)
	return report
}

func newComparison(was, is []Run, sealed map[location]bool) *comparison {
	return &comparison{
		old: shapeOf(was, sealed), new: shapeOf(is, sealed),
		oneSided: map[location]bool{}, explained: map[location]bool{}, overtaken: map[string][]string{}, stops: map[string]bool{},
	}
}

// clientFailures gives the turns that the client ended incorrectly. They share a process, and so count as one cause.
func clientFailures(turns []ClientTurn) []difference {
	var wrong []difference
	for _, t := range turns {
		if !t.OK {
			d := pair{name: t.Name}.differ(clientWrong, t.Name, t.Expected, t.Actual)
			d.clues = []string{"client"}
			wrong = append(wrong, d)
		}
	}
	return wrong
}

// failure describes a conversation that did not finish, by the first record that it lacks.
func failure(p pair, step *realpi.StepError) difference {
	rule, after := probeHung, fmt.Sprintf("no end to step %d, %s", step.Index+1, step.Step)
	if errors.Is(step, realpi.ErrExited) {
		rule, after = probeCrashed, fmt.Sprintf("%s at step %d, %s", p.new.exit, step.Index+1, step.Step)
		if p.new.stderr != "" {
			after += "; stderr: " + wire.Quote(strings.TrimSpace(p.new.stderr))
		}
	}
	came := map[string]int{}
	for _, r := range p.new.records {
		came[r.label]++
	}
	subject, before := "exit", p.old.exit
	for i, r := range p.old.records {
		if came[r.label]--; came[r.label] < 0 {
			subject, before = r.label, around(labels(p.old.records), i)
			break
		}
	}
	d := p.differ(rule, "before "+subject, before, after)
	d.clues = []string{step.Step}
	return d
}

func (c *comparison) compareProcess(p pair) {
	if p.old.noise == "" && p.new.noise != "" {
		c.add(p.differ(notJSON, "stdout", absent, p.new.noise))
	}
	if p.old.exit != p.new.exit {
		c.add(p.differ(exitChanged, p.old.exit+" -> "+p.new.exit, p.old.exit, p.new.exit))
	} else if (p.old.stderr == "") != (p.new.stderr == "") {
		c.add(p.differ(stderrChanged, "stderr", wire.Quote(p.old.stderr), wire.Quote(p.new.stderr)))
	}
}

// compareEndings compares how each response of the model, and each turn, ended.
func (c *comparison) compareEndings(p pair) {
	if len(p.old.stops) == len(p.new.stops) {
		for i, was := range p.old.stops {
			// A stop reason that is gone altogether is a removed field.
			if is := p.new.stops[i]; was != is && was != "" && is != "" {
				c.stops[was], c.stops[is] = true, true
				c.add(p.differ(stopChanged, "stopReason "+was+" -> "+is, was, is, kind{messages, wire.RoleAssistant}.String()))
			}
		}
	}
	if len(p.old.lasts) != len(p.new.lasts) {
		return
	}
	for i, was := range p.old.lasts {
		switch is := p.new.lasts[i]; {
		case was == is || c.isOneSided(kind{family: was}): // a removed record is reported as such
		case c.isOneSided(kind{family: is}):
			if !slices.Contains(c.overtaken[is], was) {
				c.overtaken[is] = append(c.overtaken[is], was)
			}
		default:
			d := p.differ(lastChanged, was+" -> "+is, "… "+was, "… "+is, was)
			d.clues = []string{"from " + was, "to " + is}
			c.add(d)
		}
	}
}

// isOneSided reports whether exactly one pi has the kind.
func (c *comparison) isOneSided(k kind) bool {
	return (c.old.kinds[k] == nil) != (c.new.kinds[k] == nil)
}

// compareDeclared compares the commands that no conversation uses.
func (c *comparison) compareDeclared(before, after map[string]string) {
	for _, s := range c.sides() {
		has, lacks := before, after
		if s.isNew {
			has, lacks = after, before
		}
		for _, name := range keys(has) {
			if lacks[name] == "" {
				d := s.only(s.command, text(name), sighting{has[name], declaredProbe}, &node{})
				d.kinds = []string{kind{wire.TypeResponse, name}.String()}
				c.add(d)
			}
		}
	}
}
