package realpi

import (
	"slices"

	"github.com/tidwall/gjson"

	"github.com/pirig/pirig/internal/pi/record"
	"github.com/pirig/pirig/transcript"
	"github.com/pirig/pirig/wire"
)

// A State sums up what a [Session] has seen. Probes do not count.
type State struct {
	records              []string
	counts               map[string]int
	responses            map[string]string // the last response, by command and by id as JSON
	pendingResponseCount int               // commands that have no response yet
	dialogs              []string          // the ids of the unanswered dialogs, as JSON

	run      record.RunTracker
	activity int    // how many records have been applied to run
	probe    string // the response to the last probe
	exited   bool
}

// Count returns how many records of a type, or of a kind of [wire.KindOf], have come.
func (s *State) Count(kind string) int { return s.counts[kind] }

// Records returns every record so far. The caller must not change it.
func (s *State) Records() []string { return s.records }

// Response returns the last response to the named command, or "".
func (s *State) Response(command string) string { return s.responses["command "+command] }

// HasDialog reports whether a dialog waits for an answer.
func (s *State) HasDialog() bool { return len(s.dialogs) > 0 }

func (s *State) observeEntry(e transcript.Entry, probe bool) {
	switch {
	case e.Kind == transcript.Exit:
		s.exited = true
	case probe && e.Kind == transcript.Out:
		s.probe = e.Data
	case probe:
		s.probe = ""
	case e.Kind == transcript.In && wire.TypeOf(e.Data) == wire.CmdUIResponse:
		id := gjson.Get(e.Data, "id").Raw
		s.dialogs = slices.DeleteFunc(s.dialogs, func(open string) bool { return open == id })
	case e.Kind == transcript.In:
		s.pendingResponseCount++
	case e.Kind == transcript.Out && wire.IsRecord(e.Data):
		s.observeRecord(e.Data)
	}
}

func (s *State) observeRecord(line string) {
	typ := wire.TypeOf(line)
	s.records = append(s.records, line)
	s.counts[typ]++
	if kind := wire.KindOf(line); kind != typ {
		s.counts[kind]++
	}
	switch typ {
	case wire.TypeResponse:
		s.pendingResponseCount--
		s.responses["command "+gjson.Get(line, "command").Str] = line
		s.responses["id "+gjson.Get(line, "id").Raw] = line
	case wire.TypeUIRequest:
		if wire.IsDialog(gjson.Get(line, "method").Str) {
			s.dialogs = append(s.dialogs, gjson.Get(line, "id").Raw)
		}
	}
	if s.run.ApplyRecord(line) {
		s.activity++
	}
}

// isIdle reports whether no command, run, compaction or retry is known to be open.
func (s *State) isIdle() bool {
	return s.pendingResponseCount <= 0 && !s.run.IsActive() && !s.run.RunExpected
}
