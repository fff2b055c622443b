package compat

import (
	"slices"
	"strings"

	"github.com/pirig/pirig/wire"
)

// A side is one direction of a comparison: what "has" has and "lacks" lacks.
type side struct {
	has, lacks                   *shape
	command, record, field, enum Rule
	isNew                        bool
}

func (c *comparison) sides() []side {
	return []side{
		{c.old, c.new, commandRemoved, recordRemoved, fieldRemoved, enumRemoved, false},
		{c.new, c.old, commandAdded, recordAdded, fieldAdded, enumAdded, true},
	}
}

// only returns the difference for something that one side alone has.
func (s side) only(rule Rule, at location, example sighting, n *node, clues ...string) difference {
	d := difference{rule: rule, location: at, before: example.json, after: absent, clues: clues}
	if d.conversations = append([]string{example.conversation}, n.seenIn...); s.isNew {
		d.before, d.after = d.after, d.before
	}
	return d
}

// compareShapes finds the kinds, fields and values that only one pi has.
func (c *comparison) compareShapes() {
	for _, s := range c.sides() {
		// A kind that occurs only inside something new is part of that.
		inKnownLocation := map[kind]bool{}
		for k, n := range s.has.all() {
			if other := s.lacks.kinds[k]; other != nil {
				c.compareNodes(s, location{kind: k}, n, other, inKnownLocation)
			}
		}
		for k, n := range s.has.all() {
			if s.lacks.kinds[k] == nil && (s.has.records[k] || inKnownLocation[k]) {
				c.kindOnly(s, k, n)
			}
		}
	}
}

func (c *comparison) kindOnly(s side, k kind, n *node) {
	// Records such as x_start and x_end that always come together have one cause.
	stem, _, _ := strings.Cut(k.String(), "_")
	d := s.only(s.record, location{kind: k}, n.example(), n, stem+" "+strings.Join(n.seenIn, " "))
	d.kinds = []string{k.String()}
	if k.family == wire.TypeResponse && k.variant != failed {
		d.rule, d.location, d.clues = s.command, text(k.variant), nil
	}
	if old := c.overtaken[k.family]; s.isNew && old != nil {
		d.rule, d.kinds = lastAdded, append(d.kinds, old...)
		d.before, d.after = "… "+old[0], "… "+old[0]+" "+k.family
	}
	c.add(d)
}

func (c *comparison) compareNodes(s side, at location, n, other *node, inKnownLocation map[kind]bool) {
	for k := range n.kinds {
		inKnownLocation[k] = true
	}
	if c.retyped(s, at, n, other) {
		return
	}
	others := other.enum()
	for _, value := range n.enum() {
		if others != nil && !slices.Contains(others, value) {
			c.explained[at] = true
			c.enumOnly(s, at, value, n.values[wire.Quote(value)], strings.Join(others, ", "))
		}
	}
	for _, key := range keys(n.fields) {
		child, at := n.fields[key], at.child(key)
		switch {
		case other.fields[key] != nil:
			c.compareNodes(s, at, child, other.fields[key], inKnownLocation)
		case key != items: // an array that was always empty says nothing of its items
			c.explained[at], c.oneSided[at] = true, true
			for len(child.fields) == 1 && child.fields[items] == nil { // a wrapper for one field
				key = keys(child.fields)[0]
				child, at = child.fields[key], at.child(key)
			}
			// The same field in a family's variants, or the same datum in several records.
			clues := []string{at.kind.family + at.path}
			for value := range child.values {
				if clues = append(clues, key+"="+value); strings.HasPrefix(value, `{"`) {
					clues = append(clues, value) // a whole object is the same datum under any name
				}
			}
			c.add(s.only(s.field, at, child.example(), child, clues...))
		}
	}
}

func (c *comparison) enumOnly(s side, at location, value string, example sighting, others string) {
	if c.stops[value] && at.leaf() == "stopReason" { // reported as a changed stop reason
		return
	}
	if at.kind == (kind{wire.TypeResponse, failed}) && at.path == ".command" { // reported of the command
		return
	}
	d := s.only(s.enum, location{at.kind, at.path + "=" + value}, example, &node{}, value)
	if i := strings.LastIndex(at.path, items+"."); i >= 0 { // one more item brings a value for each of its fields
		d.clues = append(d.clues, location{at.kind, at.path[:i]}.String())
	}
	if s.isNew {
		d.before = others
	} else {
		d.after = others
	}
	c.add(d)
}

// retyped reports a type that the new pi gives a field and the old one never did.
func (c *comparison) retyped(s side, at location, n, other *node) bool {
	if !s.isNew {
		n, other = other, n
	}
	for _, typ := range keys(n.types) {
		if _, ok := other.types[typ]; !ok {
			if example := n.types[typ]; s.isNew {
				c.explained[at] = true
				c.add(difference{
					rule: fieldRetyped, location: at, conversations: []string{example.conversation}, clues: []string{at.leaf() + " " + typ},
					before: strings.Join(keys(other.types), " or ") + ": " + other.example().json, after: typ + ": " + example.json,
				})
			}
			return true
		}
	}
	return false
}
