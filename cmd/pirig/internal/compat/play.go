package compat

import (
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/pirig/pirig/transcript"
	"github.com/pirig/pirig/wire"
)

// A play is the record sequence of one conversation.
type play struct {
	records []record
	lasts   []string // the last event of each turn that had a run
	stops   []string // the stop reason of each assistant message
	runs    int
	noise   string // the first line of stdout that is not a record
	stderr  string
	exit    string
}

// A record is one line of stdout, or several deltas or updates in a row.
type record struct {
	label  string // its type, and what tells it from others of the type
	kinds  []kind // its own, and that of the message or delta that it is about
	lines  []gjson.Result
	during string // the last command sent, if it had no response yet
}

func newRecord(line gjson.Result) record {
	k := recordKind(line)
	r := record{label: variantOf(k.family, line).String(), kinds: []kind{k}, lines: []gjson.Result{line}}
	switch k.family {
	case wire.TypeMessageUpdate:
		delta := variantOf(deltas, line.Get(deltas))
		r.label, r.kinds = delta.variant, append(r.kinds, delta)
	case wire.TypeMessageStart, wire.TypeMessageEnd:
		message := variantOf(messages, line.Get(messages))
		r.label, r.kinds = kind{k.family, message.variant}.String(), append(r.kinds, message)
	}
	return r
}

// streams reports whether the number of such records in a row is a matter of timing.
func (r record) streams() bool {
	return strings.HasSuffix(r.label, "_delta") || strings.HasSuffix(r.label, "_execution_update")
}

// names returns the kinds that a user's transcript must hold for the record to matter.
func (r record) names() []string {
	return []string{r.kinds[len(r.kinds)-1].String()}
}

// midTurn lists the commands that act on a turn rather than start something else.
var midTurn = []string{wire.CmdAbort, wire.CmdAbortRetry, wire.CmdSteer, wire.CmdFollowUp, wire.CmdUIResponse}

func newPlay(t *transcript.Transcript) *play {
	var (
		p                = new(play)
		during, last     string
		running, started bool
	)
	endTurn := func() {
		if started {
			p.lasts, started = append(p.lasts, last), false
		}
	}
	for _, e := range t.Entries {
		switch {
		case e.Kind == transcript.In:
			during = wire.TypeOf(e.Data)
			if !running && !wire.IsQuery(during) && !slices.Contains(midTurn, during) {
				endTurn()
			}
		case e.Kind == transcript.Err:
			p.stderr = e.Data
		case e.Kind == transcript.Exit && e.Data == "":
			p.exit = "exit " + strconv.Itoa(e.Code)
		case e.Kind == transcript.Exit:
			p.exit = "killed by " + e.Data
		case e.Kind != transcript.Out:
		case !wire.IsRecord(e.Data):
			if p.noise == "" {
				p.noise = wire.Quote(e.Data)
			}
		default:
			r := newRecord(gjson.Parse(e.Data))
			r.during = during
			p.add(r)
			switch r.kinds[0].family {
			case wire.TypeResponse:
				during = ""
				continue
			case wire.TypeAgentStart:
				p.runs++
				running, started = true, true
			case wire.TypeAgentEnd:
				running = false
			}
			last = r.label
		}
	}
	endTurn()
	return p
}

func (p *play) add(r record) {
	if r.label == (kind{wire.TypeMessageEnd, wire.RoleAssistant}).String() {
		p.stops = append(p.stops, r.lines[0].Get("message.stopReason").Str)
	}
	if n := len(p.records) - 1; n >= 0 && r.streams() && p.records[n].label == r.label {
		p.records[n].lines = append(p.records[n].lines, r.lines...)
		return
	}
	p.records = append(p.records, r)
}

func labels(records []record) []string {
	list := make([]string, len(records))
	for i, r := range records {
		list[i] = r.label
	}
	return list
}

// around returns the labels near position i.
func around(list []string, i int) string {
	from, to := max(min(i, len(list))-1, 0), min(i+3, len(list))
	near := slices.Clone(list[from:to])
	if from > 0 {
		near = slices.Insert(near, 0, "…")
	}
	if to < len(list) {
		near = append(near, "…")
	}
	return strings.Join(near, " ")
}

// findFirstDifference returns the first position at which two lists differ.
func findFirstDifference(a, b []string) int {
	i := 0
	for i < len(a) && i < len(b) && a[i] == b[i] {
		i++
	}
	return i
}
