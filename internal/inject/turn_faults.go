package inject

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/pirig/pirig/internal/fixture"
	"github.com/pirig/pirig/internal/process"
	"github.com/pirig/pirig/replay/fault"
	"github.com/pirig/pirig/scenario"
)

// ParseTurnFaults returns the faults of a scenario's turn. location is for the error.
func ParseTurnFaults(location string, turn scenario.Turn) ([]*fault.Fault, error) {
	faults, err := fault.Parse(strings.Join(turn.Faults, " "))
	if err != nil {
		return nil, fmt.Errorf("%s: faults: %w", location, err)
	}
	for _, f := range faults {
		if f.Has("turn") {
			return nil, fmt.Errorf(`%s: fault %s: a turn's own fault cannot have the key "turn"`, location, f)
		} else if getEffect(f.Name).atStart != nil || f.Name == fault.Chaos {
			return nil, fmt.Errorf(`%s: fault %s takes effect when the process starts; move it to the scenario's top-level "faults"`, location, f)
		}
	}
	return faults, nil
}

// addTurnFaults adds the faults of selected to the current turn, with their positions counted from now.
func (in *Injector) addTurnFaults(selected *fixture.Turn) (added []*injection) {
	faults, err := ParseTurnFaults(selected.Location, selected.Source)
	if err != nil {
		in.process.Fail(process.ExitBadSetting, err)
	}
	for _, f := range faults {
		if err := in.conditions.Check(f); err != nil {
			in.process.Fail(process.ExitBadSetting, fmt.Errorf("%s: %w", selected.Location, err))
		} else if !f.Selects("process", in.conditions.ProcessNumber) {
			continue
		}
		e := getEffect(f.Name)
		f = f.With("turn", strconv.Itoa(in.turn.number))
		if count := in.turn.counts[f.Get("at")]; count > 0 && e.edit == nil {
			f = f.With("nth", strconv.Itoa(count+max(f.GetInt("nth"), 1)))
		}
		added = append(added, in.add(f, e))
		in.addToTurn(added[len(added)-1])
	}
	return added
}

// BeginQueuedTurn arms the faults of a turn that a steer or a follow-up selected, and returns the turn as they change it.
// A fault that changes the ack cannot fire, because the ack has been written.
func (in *Injector) BeginQueuedTurn(selected *fixture.Turn) *fixture.Turn {
	for _, f := range in.addTurnFaults(selected) {
		if edited := selected.Clone(); f.edit != nil && f.edit(f.Fault, edited) && edited.Rejection == "" && !edited.IsHandled && !edited.HasNoRun {
			in.markFired(f)
			selected = edited
		}
	}
	return selected
}
