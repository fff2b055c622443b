// Package fault is the catalogue of the ways in which the fake pi can misbehave.
//
// A fault is written "name" or "name:key=value,key=value", and a value may be
// double-quoted. [Catalogue] is the one table of them: it feeds [Parse],
// "pirig faults", the documentation and "pirig conform". This package has only the specifications.
package fault

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pirig/pirig/wire"
)

// A Group says what a fault imitates.
type Group string

// The groups of the catalogue.
const (
	Pi      Group = "pi"      // what real pi does
	Pipe    Group = "pipe"    // what pipes, wrappers and other versions do
	Process Group = "process" // what processes do
	Mix     Group = "mix"     // a choice of other faults
)

// A Layer is the part of pi at which a fault is injected.
type Layer string

// The layers. Faults at the last three do not depend on what produces the records.
const (
	ModelLayer     Layer = "model"     // edits the replies of the model and the results of its tool calls
	ExtensionLayer Layer = "extension" // does what an extension can do
	CommandLayer   Layer = "command"   // delays or rejects a command
	StreamLayer    Layer = "stream"    // changes the lines on stdout or stderr
	ProcessLayer   Layer = "process"   // ends or suspends the process
)

// An End is the reason with which a correct client ends the turn, given the fault alone with its defaults.
type End string

// The ends of a turn. Completed means with the fixture's whole text, once.
const (
	Completed End = "completed"
	MaxTurns  End = "max_turns"
	Cancelled End = "cancelled" // once the client has aborted
	Error     End = "error"
	NoStart   End = "no-start" // connecting fails
)

// Text that faults add to what the model says.
const (
	// U2028Text is added to the end of the answer by u2028.
	U2028Text = " a\u2028b\u2029c\U0001F600"
	// UnsolicitedText is the answer of the run that unsolicited starts.
	UnsolicitedText = "Nobody asked for this."
)

// A Need is a precondition of a fault.
type Need uint8

// The preconditions.
const (
	NeedsRPC  Need = 1 << iota // --mode rpc
	NeedsTool                  // a fixture with a tool call
)

func (n Need) String() string {
	var needs []string
	if n&NeedsRPC != 0 {
		needs = append(needs, "--mode rpc")
	}
	if n&NeedsTool != 0 {
		needs = append(needs, "a tool call")
	}
	return strings.Join(needs, ", ")
}

// A Kind is one row of the catalogue.
type Kind struct {
	Name   string
	Group  Group
	Layer  Layer
	Effect string
	End    End
	Detail string // what else there is to say of the end
	Keys   []Key  // its own; every fault also has "turn" and "process"
	Needs  Need
}

// A Key is a parameter of a fault.
type Key struct {
	Name, Default string
	check         func(string) error
}

// Lookup finds a row of the catalogue by name.
func Lookup(name string) (*Kind, bool) {
	for i := range Catalogue {
		if Catalogue[i].Name == name {
			return &Catalogue[i], true
		}
	}
	return nil, false
}

// A Fault is a row of the catalogue with its keys set.
type Fault struct {
	*Kind
	settings []setting
}

type setting struct{ key, value string }

// getAllKeys returns the fault's own keys and the shared ones.
func (k *Kind) getAllKeys() []Key {
	return append(slices.Clip(k.Keys), Key{"turn", "1", checkCountOrAll}, Key{"process", All, checkCountOrAll})
}

// Get returns the value of a key, or its default.
func (f *Fault) Get(key string) string {
	for _, s := range f.settings {
		if s.key == key {
			return s.value
		}
	}
	for _, k := range f.getAllKeys() {
		if k.Name == key {
			return k.Default
		}
	}
	return ""
}

// String returns the fault as [Parse] reads it.
func (f *Fault) String() string {
	text, separator := f.Name, ":"
	for _, s := range f.settings {
		value := s.value
		if quoted := strconv.Quote(value); value == "" || strings.ContainsAny(value, ", ") || len(quoted) != len(value)+2 {
			value = quoted
		}
		text, separator = text+separator+s.key+"="+value, ","
	}
	return text
}

// Parse has checked the values, so the accessors below cannot fail.

// GetInt returns the value of a numeric key, or 0 if the fault has no such key or its value is [All] or [Last].
func (f *Fault) GetInt(key string) int {
	n, _ := strconv.Atoi(f.Get(key))
	return n
}

// GetDuration returns the value of a key such as "delay".
func (f *Fault) GetDuration(key string) time.Duration {
	duration, _ := time.ParseDuration(f.Get(key))
	return duration
}

// GetSize returns the value of the key "size" in bytes.
func (f *Fault) GetSize() int {
	size, _ := parseSize(f.Get("size"))
	return size
}

// GetSignal returns the value of the key "signal" in the form "SIGTERM", or "".
func (f *Fault) GetSignal() string {
	if f.Get("signal") == "" {
		return ""
	}
	return normalizeSignal(f.Get("signal"))
}

// GetCommand returns the name of the command whose arrivals the key "nth" counts, or "" if the fault is not positioned at one.
// Such a fault applies to the whole process, unless it has the key "turn".
func (f *Fault) GetCommand() string {
	if _, isCommand := wire.LookupCommand(f.Get("at")); isCommand && f.Get("at") != AtPrompt {
		return f.Get("at")
	} else if f.Get("nth") == "" {
		return ""
	}
	return f.Get("command")
}

// Selects reports whether the key "turn" or "process" includes number.
func (f *Fault) Selects(key string, number int) bool {
	return f.Get(key) == All || f.GetInt(key) == number
}
