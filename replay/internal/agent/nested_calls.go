package agent

import (
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/tidwall/gjson"

	"github.com/pirig/pirig/internal/fixture"
	"github.com/pirig/pirig/internal/pi/record"
	"github.com/pirig/pirig/wire"
)

// getNestedCalls returns the calls that parent makes in the simulated version, with the ids that pi assigns.
func (b toolBatch) getNestedCalls(parent *fixture.Call) (calls []*fixture.Call) {
	if !b.state.Has(wire.NestedCalls) {
		return nil
	}
	for i, source := range parent.NestedCalls {
		call := new(*source)
		call.ID, call.ParentID = parent.ID+"/"+strconv.Itoa(i+1), parent.ID
		calls = append(calls, call)
	}
	return calls
}

// runNestedCall plays a nested call from where it is to its end. After an abort, it starts none.
func (b toolBatch) runNestedCall(call *fixture.Call) {
	progress := b.progress.GetCall(call.ID)
	if b.isSignalled() && !progress.HasStarted {
		return
	}
	b.prepare(call)
	if progress.EndRecord == "" {
		b.start(call)
		b.execute(call)
	}
}

// pi's limits on [record.NestedCalls].
const (
	maxNestedCalls          = 256
	maxArgumentBytesPerCall = 8 << 10
	maxArgumentBytes        = 32 << 10
	maxNestedErrorLength    = 500
)

// describeNestedCalls returns the nestedCalls of the result of parent, which has no calls if parent made none.
func (b toolBatch) describeNestedCalls(parent *fixture.Call) record.NestedCalls {
	list, argumentBytes := record.NestedCalls{Complete: true}, 0
	var addCalls func(*fixture.Call)
	addCalls = func(caller *fixture.Call) {
		for _, call := range b.getNestedCalls(caller) {
			endRecord := b.progress.GetCall(call.ID).EndRecord
			if endRecord == "" {
				return
			}
			if len(list.Calls) == maxNestedCalls {
				list.Complete = false
				return
			}
			entry := newNestedCall(call, endRecord)
			if size := len(call.Args); size > maxArgumentBytesPerCall || argumentBytes+size > maxArgumentBytes {
				entry.ArgumentsBytes, list.Complete = size, false
			} else {
				entry.Arguments, argumentBytes = call.Args, argumentBytes+size
			}
			list.Calls = append(list.Calls, entry)
			addCalls(call)
		}
	}
	addCalls(parent)
	return list
}

func newNestedCall(call *fixture.Call, endRecord string) record.NestedCall {
	entry := record.NestedCall{ID: wire.Text(call.ID), Name: wire.Text(call.Name), Status: "ok", DurationMs: int(gjson.Get(endRecord, "durationMs").Int())}
	if gjson.Get(endRecord, "isError").Bool() {
		units := utf16.Encode([]rune(strings.Join(record.ParseMessage(record.GetRaw(endRecord, "result")).GetTexts(), "\n")))
		entry.Status, entry.Error = "error", wire.Text(utf16.Decode(units[:min(len(units), maxNestedErrorLength)]))
	}
	return entry
}
