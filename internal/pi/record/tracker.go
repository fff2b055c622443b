package record

import (
	"github.com/tidwall/gjson"

	"github.com/pirig/pirig/wire"
)

// A RunTracker derives the state of pi's runs, retries and compactions from its records.
// The zero value is the state before the first record.
type RunTracker struct {
	Started     bool // at least one run has started
	Running     bool // between agent_start and agent_end
	Retrying    bool // pi has announced a retry, which has not started
	Compacting  bool // between compaction_start and compaction_end
	RunExpected bool // a compaction outside a run has announced a run, which has not started
	Unsettled   bool // no agent_settled has followed the last agent_start; see [wire.AgentSettled]
}

// ApplyRecord updates the state, and reports whether line is a record that starts or ends a run, a retry or a compaction.
func (t *RunTracker) ApplyRecord(line string) bool {
	switch wire.TypeOf(line) {
	case wire.TypeAgentStart:
		*t = RunTracker{Started: true, Running: true, Unsettled: true}
	case wire.TypeAgentEnd:
		t.Running, t.Retrying = false, gjson.Get(line, "willRetry").Type == gjson.True
	case wire.TypeAgentSettled:
		if t.Started { // otherwise it ends a run that started before tracking did
			*t = RunTracker{Started: true}
		}
	case wire.TypeRetryStart:
		t.Retrying = true
	case wire.TypeRetryEnd:
		t.Retrying = false
	case wire.TypeCompactionStart:
		t.Compacting = true
	case wire.TypeCompactionEnd:
		t.Compacting = false
		if gjson.Get(line, "willRetry").Type == gjson.True {
			t.RunExpected = !t.Running
		}
	default:
		return false
	}
	return true
}

// IsActive reports whether a run, a retry or a compaction is in progress.
func (t *RunTracker) IsActive() bool { return t.Running || t.Retrying || t.Compacting }
