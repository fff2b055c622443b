package connection

import (
	"cmp"
	"fmt"
	"time"

	"github.com/tidwall/gjson"

	"github.com/pirig/pirig/internal/pi/args"
	"github.com/pirig/pirig/internal/pi/record"
	"github.com/pirig/pirig/internal/process"
	"github.com/pirig/pirig/scenario"
	"github.com/pirig/pirig/transcript"
	"github.com/pirig/pirig/wire"
)

// gates is the state of the waits for the client. An action is an abort, a steer, a follow-up or a prompt.
type gates struct {
	// HasWaited means that the current run has waited for the client.
	HasWaited bool
	// OnDialogTimeout receives the JSON of the id of each dialog that times out.
	OnDialogTimeout func(id string)

	actionCount          int
	actionsBeforeRequest int // when the current request to the model began
	actionsConsumed      int // when the last hold ended
	abortCount           int
	ignoresAbort         bool
	dialogs              map[string]func(response *record.Command) // by the JSON of the dialog's id
}

const anyAction = "an abort, a steer, a follow-up or a prompt"

// CountAction counts an action of the client, which ends a hold.
func (g *gates) CountAction() { g.actionCount++ }

// WatchActions returns a function that reports whether the client has acted since this call.
func (g *gates) WatchActions() func() bool {
	previousCount := g.actionCount
	return func() bool { return g.actionCount > previousCount }
}

// CountAbort is [Connection.CountAction] for an abort.
func (g *gates) CountAbort() {
	g.actionCount++
	g.abortCount++
}

// ResetGates makes the holds of a new run ignore the actions so far.
func (g *gates) ResetGates() { g.HasWaited, g.actionsConsumed = false, g.actionCount }

// IgnoresAbort reports whether an abort is to be acknowledged without effect.
func (c *Connection) IgnoresAbort() bool { return c.ignoresAbort && c.IsPlaying() }

// WaitAtGate waits until isDone, and reports a mismatch after the gate timeout. location and expected are for that message.
func (c *Connection) WaitAtGate(location, expected string, isDone func() bool) {
	c.HasWaited = true
	if c.Mode != args.ModeRPC || isDone() {
		return
	}
	c.noteWaiting(expected)
	c.waitWithGateTimeout(location, expected, isDone)
}

func (c *Connection) waitWithGateTimeout(location, expected string, isDone func() bool) {
	if c.GateTimeout == 0 {
		c.WaitUntil(isDone)
	} else if !c.WaitWithTimeout(c.GateTimeout, isDone) {
		c.Fail(process.ExitMismatch, fmt.Errorf("%s: timed out after %v (FAKEPI_GATE_TIMEOUT) waiting for %s", location, c.GateTimeout, expected))
	}
}

// noteWaiting notes in the journal what the fake waits for, once the client can read all output so far.
func (c *Connection) noteWaiting(expected string) {
	c.Process.Flush()
	c.Process.AddNote(transcript.NoteWaiting, expected)
}

// WaitForAction implements a fixture's hold: it waits for an action since the current request began that has not ended another hold.
func (c *Connection) WaitForAction(location string, isInterrupted func() bool) {
	c.WaitAtGate(location, anyAction, func() bool { return c.actionCount > c.actionsBeforeRequest || isInterrupted() })
	c.actionsConsumed = c.actionCount
}

// DiscardConsumedActions keeps an action that ended an earlier hold from ending the next [Connection.WaitForAction].
func (g *gates) DiscardConsumedActions() {
	g.actionsBeforeRequest = max(g.actionsBeforeRequest, g.actionsConsumed)
}

// Hold implements [inject.Agent].
func (c *Connection) Hold() {
	c.Defer(func() {
		c.WaitAtGate("fault hold", anyAction, func() bool { return c.actionCount > c.actionsConsumed })
		c.actionsConsumed = c.actionCount
	})
}

// Stall implements [inject.Agent].
func (c *Connection) Stall() {
	c.HasWaited = true
	c.noteWaiting("an abort")
	abortCount := c.abortCount
	c.WaitUntil(func() bool { return c.abortCount > abortCount || c.State.Run.Abort.IsSignalled })
}

// IgnoreAbort implements [inject.Agent].
func (c *Connection) IgnoreAbort(busyDuration time.Duration) {
	c.ignoresAbort, c.HasWaited = true, true
	abortCount := c.abortCount
	c.Defer(func() {
		c.WaitAtGate("fault ignore-abort", "an abort", func() bool { return c.abortCount > abortCount })
		c.Sleep(busyDuration)
	})
}

// BeginPrompt resets the gates for a prompt that found pi idle.
func (g *gates) BeginPrompt() { g.actionsConsumed, g.ignoresAbort = g.actionCount, false }

// OpenDialog implements [inject.Agent].
func (c *Connection) OpenDialog(d *scenario.Dialog) (isAccepted bool) {
	request := record.UIRequest{ID: c.State.Stamp.NewDialogID(), Method: d.Method, Title: &d.Title, Timeout: d.Timeout}
	switch d.Method {
	case "select":
		request.Options = append([]string{}, d.Options...)
	case "confirm":
		request.Message = &d.Message
	case "input":
		request.Placeholder = d.Message
	case "editor":
		request.Prefill, request.Timeout = d.Message, 0
	}
	response := c.EmitFromExtension(record.EncodeEvent(wire.TypeUIRequest, request))
	if response == nil || response.Get("cancelled").Bool() {
		return false
	} else if d.Method == "confirm" {
		return response.Get("confirmed").Bool()
	}
	return response.Get("value").Exists()
}

// EmitFromExtension writes a record of an extension. If it is a dialog, it waits for the response or the dialog's timeout.
// It returns the response, or nil.
func (c *Connection) EmitFromExtension(line string) (response *record.Command) {
	if c.Mode != args.ModeRPC || !record.IsDialog(line) {
		c.Emit(line)
		return nil
	}
	// A fault may wait at this record, so the response can arrive before Emit returns.
	id := gjson.Get(line, "id").Raw
	c.dialogs[id] = func(received *record.Command) { response = cmp.Or(response, received) }
	c.Emit(line)
	c.WaitForDialog(line, func() bool { return response != nil })
	delete(c.dialogs, id)
	return response
}

// WaitForDialog waits until hasResponse or until the timeout of the dialog in request.
func (c *Connection) WaitForDialog(request string, hasResponse func() bool) {
	c.noteDialog()
	if timeout := gjson.Get(request, "timeout").Int(); timeout <= 0 {
		c.WaitUntil(hasResponse)
	} else if !c.WaitWithTimeout(time.Duration(timeout)*time.Millisecond, hasResponse) {
		c.OnDialogTimeout(gjson.Get(request, "id").Raw)
	}
}

func (c *Connection) noteDialog() {
	c.HasWaited = true
	c.noteWaiting("the answer to a dialog")
}

// CloseDialog serves an extension_ui_response.
func (c *Connection) CloseDialog(response *record.Command) {
	if closeDialog := c.dialogs[response.ID]; closeDialog != nil {
		closeDialog(response)
	}
}
