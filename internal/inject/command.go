package inject

import (
	"errors"
	"slices"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/pirig/pirig/internal/fixture"
	"github.com/pirig/pirig/internal/pi/js"
	"github.com/pirig/pirig/internal/pi/record"
	"github.com/pirig/pirig/replay/fault"
	"github.com/pirig/pirig/wire"
)

// A pendingReplacement is a fault that is due at the response to a command.
type pendingReplacement struct {
	*injection
	id, commandName string
}

// ReachCommand is called for each command before it is served. It fires the faults that are positioned
// at the command, which may suspend the task, and returns the error with which it fails instead, or nil.
func (in *Injector) ReachCommand(c *record.Command) (err error) {
	var due []*injection
	for _, f := range in.injections {
		if c.Name == "" || f.GetCommand() != c.Name || f.Has("turn") && !slices.Contains(in.turn.injections, f) {
			continue
		}
		f.commandCount++
		if !f.Selects("nth", f.commandCount) {
			continue
		}
		due = append(due, f)
		if f.replace != nil {
			in.pendingReplacements = append(in.pendingReplacements, pendingReplacement{f, string(js.Reencode(c.ID)), c.Name})
		} else if f.Name == "fail-command" {
			in.markFired(f)
			err = errors.New(f.Get("message"))
		}
	}
	in.fireAfter(due)
	return err
}

// GetCommandError returns the error of a fail-command without nth, or nil. A prompt that starts a turn fails through [Injector.EditReplies].
func (in *Injector) GetCommandError(commandName string) error {
	for _, f := range in.turn.injections {
		if f.Name == "fail-command" && !f.Has("nth") && f.Get("command") == commandName {
			in.markFired(f)
			return errors.New(f.Get("message"))
		}
	}
	return nil
}

// replaceResponse fires the fault that is due at line, and reports whether there was one.
func (in *Injector) replaceResponse(line string) bool {
	index := slices.IndexFunc(in.pendingReplacements, func(r pendingReplacement) bool {
		return wire.TypeOf(line) == wire.TypeResponse && gjson.Get(line, "command").Str == r.commandName && gjson.Get(line, "id").Raw == r.id
	})
	if index < 0 {
		return false
	}
	f := in.pendingReplacements[index].injection
	in.pendingReplacements = slices.Delete(in.pendingReplacements, index, index+1)
	in.markFired(f)
	f.replace(in, f, line)
	return true
}

func acceptWithoutRun(_ *fault.Fault, t *fixture.Turn) bool {
	t.HasNoRun, t.IsReplaced = true, true
	return true
}

// appendRejection adds a failed response to the ack of a turn that [acceptWithoutRun] has edited.
func appendRejection(in *Injector, f *injection, line string) []string {
	if !f.hasFired.Load() || in.turn.counts == nil || !isPromptResponse(line) || !gjson.Get(line, "success").Bool() {
		return []string{line}
	}
	failure, _ := sjson.Delete(line, "data")
	failure, _ = sjson.Set(failure, "success", false)
	failure, _ = sjson.SetRaw(failure, "error", wire.Quote(f.Get("message")))
	return []string{line, failure}
}
