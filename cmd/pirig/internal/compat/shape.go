package compat

import (
	"cmp"
	"iter"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/pirig/pirig/internal/normalize"
	"github.com/pirig/pirig/transcript"
	"github.com/pirig/pirig/wire"
)

// A kind is a type of record, or of an object that several records carry. A field
// belongs to the innermost kind, so a change to messages is seen once and not in
// every record that has a message.
type kind struct{ family, variant string }

// The families that are not a type of record.
const (
	messages = "message"
	deltas   = "assistantMessageEvent"
	entries  = "entry"
	blocks   = "content"
)

// failed is the variant of every response that reports a failure.
const failed = "failed"

// discriminators gives the key that tells the variants of a family apart.
var discriminators = map[string]string{
	wire.TypeResponse: "command", wire.TypeUIRequest: "method",
	messages: "role", deltas: "type", entries: "type", blocks: "type",
}

func (k kind) String() string {
	if k.variant == "" {
		return k.family
	}
	return k.family + "[" + k.variant + "]"
}

func variantOf(family string, object gjson.Result) kind {
	if key, ok := discriminators[family]; ok {
		return kind{family, object.Get(key).String()}
	}
	return kind{family: family}
}

func recordKind(record gjson.Result) kind {
	typ := cmp.Or(record.Get("type").Str, "(no type)")
	if typ == wire.TypeResponse && record.Get("success").Type == gjson.False {
		return kind{typ, failed}
	}
	return variantOf(typ, record)
}

// objectKind returns the kind of an object inside a record, if it has one. key is its own or its array's.
func objectKind(key string, object gjson.Result) (kind, bool) {
	has := func(key string) bool { return object.Get(key).Exists() }
	family := ""
	switch {
	case !object.IsObject():
	case key == deltas || key == "usage":
		family = key
	case has("role"):
		family = messages
	case has("type") && (key == "entry" || key == "entries"):
		family = entries
	case has("type") && (key == blocks || key == "toolCall"):
		family = blocks
	case key == "model" || key == "models" || has("provider") && has("api"):
		family = "model"
	case key == "tree" || key == "children":
		family = "treeNode"
	}
	return variantOf(family, object), family != ""
}

// isOpaque reports whether the keys of an object are data rather than protocol.
func isOpaque(key string) bool { return normalize.IsOpaque(key) || key == "thinkingLevelMap" }

// A sighting is an example, and where it was seen.
type sighting struct{ json, conversation string }

// A node sums up every value seen at one path.
type node struct {
	count   int
	types   map[string]sighting // by JSON type
	values  map[string]sighting // by their JSON
	objects int                 // how many of the values were objects of no kind
	fields  map[string]*node    // of those objects; the key "[]" has the items of arrays
	kinds   map[kind]bool       // of the other objects
	seenIn  []string            // conversations
}

const items = "[]"

func newNode() *node {
	return &node{types: map[string]sighting{}, values: map[string]sighting{}, fields: map[string]*node{}, kinds: map[kind]bool{}}
}

func (n *node) example() sighting { return n.types[keys(n.types)[len(n.types)-1]] }

func (n *node) field(key string) *node {
	if n.fields[key] == nil {
		n.fields[key] = newNode()
	}
	return n.fields[key]
}

// A shape sums up the records of some transcripts.
type shape struct {
	kinds   map[kind]*node
	records map[kind]bool // the kinds that are whole records
	// What lies inside these locations does not count towards the kinds. It may be nil.
	sealed map[location]bool
}

// shapeOf sums up the runs that finished.
func shapeOf(runs []Run, sealed map[location]bool) *shape {
	s := &shape{kinds: map[kind]*node{}, records: map[kind]bool{}, sealed: sealed}
	for _, r := range runs {
		if r.Err == nil {
			s.add(r.Name, r.Transcript)
		}
	}
	return s
}

func (s *shape) add(conversation string, t *transcript.Transcript) {
	for _, e := range t.Entries {
		if e.Kind == transcript.Out && wire.IsRecord(e.Data) {
			record := gjson.Parse(e.Data)
			k := recordKind(record)
			s.records[k] = true
			s.addObject(k, record, conversation)
		}
	}
}

func (s *shape) addObject(k kind, object gjson.Result, conversation string) {
	if s.kinds[k] == nil {
		s.kinds[k] = newNode()
	}
	s.kinds[k].note(object, conversation)
	s.addFields(s.kinds[k], location{kind: k}, object, conversation)
}

func (s *shape) addFields(n *node, at location, object gjson.Result, conversation string) {
	n.objects++
	for key, value := range object.All() {
		s.addValue(n.field(key.Str), at.child(key.Str), key.Str, value, conversation)
	}
}

func (s *shape) addValue(n *node, at location, key string, value gjson.Result, conversation string) {
	n.note(value, conversation)
	switch k, ok := objectKind(key, value); {
	case isOpaque(key) || s.sealed[at] && (ok || value.IsArray()):
	case ok:
		n.kinds[k] = true
		s.addObject(k, value, conversation)
	case value.IsObject():
		s.addFields(n, at, value, conversation)
	case value.IsArray():
		for item := range value.Values() {
			s.addValue(n.field(items), at.child(items), key, item, conversation)
		}
	}
}

func (n *node) note(value gjson.Result, conversation string) {
	n.count++
	if len(n.seenIn) == 0 || n.seenIn[len(n.seenIn)-1] != conversation {
		n.seenIn = append(n.seenIn, conversation)
	}
	if typ := jsonType(value); n.types[typ].json == "" {
		n.types[typ] = sighting{value.Raw, conversation}
	}
	if n.values[value.Raw].json == "" {
		n.values[value.Raw] = sighting{value.Raw, conversation}
	}
}

var word = regexp.MustCompile(`^"[A-Za-z][\w-]{0,39}"$`)

// enum returns the strings seen at a path, if each is a single word.
func (n *node) enum() []string {
	var words []string
	for _, value := range keys(n.values) {
		if word.MatchString(value) {
			words = append(words, wire.Unquote(value))
		} else if value[0] == '"' {
			return nil
		}
	}
	return words
}

func jsonType(value gjson.Result) string {
	switch {
	case value.IsObject():
		return "object"
	case value.IsArray():
		return "array"
	case value.IsBool():
		return "boolean"
	}
	return strings.ToLower(value.Type.String())
}

// all yields the kinds in a fixed order, records first.
func (s *shape) all() iter.Seq2[kind, *node] {
	var list []kind
	for k := range s.kinds {
		list = append(list, k)
	}
	slices.SortFunc(list, func(a, b kind) int {
		inner := map[bool]int{false: 1}
		return cmp.Or(inner[s.records[a]]-inner[s.records[b]], cmp.Compare(a.String(), b.String()))
	})
	return func(yield func(kind, *node) bool) {
		for _, k := range list {
			if !yield(k, s.kinds[k]) {
				return
			}
		}
	}
}

func (p location) child(key string) location {
	if key != items {
		key = "." + key
	}
	return location{p.kind, p.path + key}
}

// leaf returns the name of the field that the location is, or is an item of.
func (p location) leaf() string {
	return strings.TrimRight(p.path[strings.LastIndexByte(p.path, '.')+1:], items)
}
