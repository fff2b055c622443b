package compat

import (
	"fmt"
	"iter"
	"math"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/pirig/pirig/wire"
)

// rounding is the relative difference below which two prices are the same sum, added in another order.
const rounding = 1e-12

// compareSequence compares the records of one conversation that both pis know.
func (c *comparison) compareSequence(p pair) {
	was, is := c.common(p.old.records), c.common(p.new.records)
	// After either of these the two conversations are no longer the same one.
	if c.outcomeChanged(p, was, is) {
		return
	}
	if p.old.runs != p.new.runs {
		at := findFirstDifference(labels(was), labels(is))
		describe := func(runs int, records []record) string {
			return fmt.Sprintf("%d× %s: %s", runs, wire.TypeAgentStart, around(labels(records), at))
		}
		if !c.isOneSided(kind{family: wire.TypeAgentStart}) {
			c.add(p.differ(runsChanged, p.name, describe(p.old.runs, was), describe(p.new.runs, is), wire.TypeAgentStart))
			return
		}
	}
	was, is = c.compareCounts(p, was, is)
	c.compareOrder(p, was, is)
	if slices.Equal(p.old.stops, p.new.stops) {
		for a, b := range matched(was, is) {
			p.record++
			for i := 0; len(a.lines) == len(b.lines) && i < len(a.lines); i++ {
				c.compareObjects(p, location{kind: a.kinds[0]}, a.lines[i], b.lines[i])
			}
		}
	}
}

// common leaves out the records that one pi never sends, and all that answers a command that one lacks.
func (c *comparison) common(records []record) []record {
	var p play
	for _, r := range records {
		if r.kinds[0].variant != failed && slices.ContainsFunc(r.kinds, c.isOneSided) || c.isOneSided(kind{wire.TypeResponse, r.during}) {
			continue
		}
		r.lines = slices.Clip(r.lines)
		p.add(r)
	}
	return p.records
}

// matched yields the nth record of each label in one list with the nth in the other.
func matched(was, is []record) iter.Seq2[record, record] {
	return func(yield func(a, b record) bool) {
		waiting := map[string][]record{}
		for _, r := range is {
			waiting[r.label] = append(waiting[r.label], r)
		}
		for _, r := range was {
			if rest := waiting[r.label]; len(rest) > 0 {
				if waiting[r.label] = rest[1:]; !yield(r, rest[0]) {
					return
				}
			}
		}
	}
}

func (c *comparison) outcomeChanged(p pair, was, is []record) (changed bool) {
	outcome := func(r record) string {
		if r.kinds[0].variant == failed {
			return "fails: " + r.lines[0].Get("error").Raw
		}
		return "succeeds"
	}
	for a, b := range matched(was, is) {
		if a.kinds[0].family == wire.TypeResponse && a.kinds[0] != b.kinds[0] {
			rule := map[bool]Rule{true: commandWorks, false: commandFails}[a.kinds[0].variant == failed]
			c.add(p.differ(rule, a.lines[0].Get("command").Str, outcome(a), outcome(b), a.label))
			changed = true
		}
	}
	return changed
}

// compareCounts reports the records that come more or less often, and returns the others.
func (c *comparison) compareCounts(p pair, was, is []record) (_, _ []record) {
	surplus, example := map[string]int{}, map[string]record{}
	for _, r := range was {
		surplus[r.label]--
		example[r.label] = r
	}
	for _, r := range is {
		surplus[r.label]++
		example[r.label] = r
	}
	uneven := func(r record) bool { return surplus[r.label] != 0 }
	for _, label := range keys(surplus) {
		if surplus[label] == 0 || p.endsOtherwise(label) {
			continue
		}
		others := func(r record) bool { return uneven(r) && r.label != label }
		a, b := labels(without(was, others)), labels(without(is, others))
		at := findFirstDifference(a, b)
		rule := map[bool]Rule{true: recordExtra, false: recordMissing}[surplus[label] > 0]
		d := p.differ(rule, label, around(a, at), around(b, at), example[label].names()...)
		d.clues = []string{p.name}
		c.add(d)
	}
	return without(was, uneven), without(is, uneven)
}

// endsOtherwise reports whether the label is part of a changed last record, which is reported as that.
func (p pair) endsOtherwise(label string) bool {
	for i := 0; len(p.old.lasts) == len(p.new.lasts) && i < len(p.old.lasts); i++ {
		if was, is := p.old.lasts[i], p.new.lasts[i]; was != is && (was == label || is == label) {
			return true
		}
	}
	return false
}

func without(records []record, drop func(record) bool) []record {
	return slices.DeleteFunc(slices.Clone(records), drop)
}

// compareOrder takes two lists with the same labels.
func (c *comparison) compareOrder(p pair, was, is []record) {
	a, b := labels(was), labels(is)
	was = slices.Clone(was)
	for i, passed := 0, ""; i < len(is); i++ {
		if was[i].label == is[i].label {
			continue
		}
		early, late := is[i], was[i]
		if late.label != passed && (!p.endsOtherwise(early.label) || !p.endsOtherwise(late.label)) {
			d := p.differ(orderChanged, early.label+" before "+late.label, around(a, i), around(b, i), append(early.names(), late.names()...)...)
			d.clues = []string{"early " + early.label, "late " + late.label}
			c.add(d)
		}
		passed = late.label // one record that moves later is passed by many
		from := i + slices.IndexFunc(was[i:], func(r record) bool { return r.label == early.label })
		was = slices.Insert(slices.Delete(was, from, from+1), i, early)
	}
}

// compareObjects compares two objects that stand in the same location of the same conversation.
func (c *comparison) compareObjects(p pair, at location, was, is gjson.Result) {
	a, b := was.Map(), is.Map()
	for _, key := range sorted(append(keys(a), keys(b)...)) {
		c.compareValues(p, at.child(key), key, a[key], b[key])
	}
}

func (c *comparison) compareValues(p pair, at location, key string, was, is gjson.Result) {
	if was.Raw == is.Raw || c.explained[at] {
		return
	}
	d := difference{rule: valueChanged, location: at, before: was.Raw, after: is.Raw, conversations: []string{p.name}}
	kindWas, hasKind := objectKind(key, was)
	kindIs, _ := objectKind(key, is)
	switch {
	case !is.Exists():
		d.rule, d.after = fieldMissing, absent
	case !was.Exists():
		d.rule, d.before = fieldExtra, absent
	case isOpaque(key) || kindWas != kindIs:
	case hasKind:
		c.compareObjects(p, location{kind: kindWas}, was, is)
		return
	case was.IsObject() && is.IsObject():
		c.compareObjects(p, at, was, is)
		return
	case was.IsArray() && is.IsArray():
		a, b := c.commonItems(key, was), c.commonItems(key, is)
		for i := 0; len(a) == len(b) && i < len(a); i++ {
			c.compareValues(p, at.child(items), key, a[i], b[i])
		}
		if len(a) == len(b) || c.explainedBelow(at) {
			return
		}
		d.before, d.after = fmt.Sprint(len(a), " items"), fmt.Sprint(len(b), " items")
	case was.Type == gjson.String && isPlaceholder(was.Str) && isPlaceholder(is.Str):
		return // one more id anywhere renumbers all that follow
	case was.Type == gjson.Number && is.Type == gjson.Number && math.Abs(was.Num-is.Num) <= rounding*math.Abs(was.Num):
		return
	case was.Type == gjson.String && is.Type == gjson.String && wire.Unquote(was.Raw) == wire.Unquote(is.Raw):
		return
	}
	d.clues = []string{fmt.Sprint(p.name, p.record), at.leaf() + d.before + d.after}
	if more := is.Num - was.Num; more != 0 && strings.Contains(strings.ToLower(key), "message") && more == float64(c.extraMessages(p)) {
		d.clues = append(d.clues, "counts the messages that one pi lacks")
	}
	c.add(d)
}

// extraMessages returns how many more messages the new pi has in a conversation, of the roles that one pi lacks.
func (c *comparison) extraMessages(p pair) int {
	count := func(records []record) int {
		return len(without(records, func(r record) bool { return r.kinds[0].family != wire.TypeMessageEnd || !c.isOneSided(r.kinds[1]) }))
	}
	return count(p.new.records) - count(p.old.records)
}

// commonItems leaves out the items that are, or hold, a kind that one pi lacks.
func (c *comparison) commonItems(key string, array gjson.Result) []gjson.Result {
	var common []gjson.Result
	for item := range array.Values() {
		own, ownKey := item, key
		if entry := item.Get("entry"); entry.Exists() { // a node of the session's tree
			own, ownKey = entry, "entry"
		}
		outer, _ := objectKind(ownKey, own)
		inner, _ := objectKind(messages, own.Get(messages))
		if !c.isOneSided(outer) && !c.isOneSided(inner) {
			common = append(common, item)
		} else if children := item.Get("children"); children.IsArray() {
			common = append(common, c.commonItems(key, children)...)
		}
	}
	return common
}

// explainedBelow reports whether a finding about an array's items accounts for its length.
func (c *comparison) explainedBelow(at location) bool {
	for p := range c.explained {
		if p.kind == at.kind && strings.HasPrefix(p.path, at.path+items) {
			return true
		}
	}
	return false
}

func isPlaceholder(value string) bool {
	return strings.HasPrefix(value, "<") && strings.HasSuffix(value, ">") && strings.Count(value, " ") == 1
}
