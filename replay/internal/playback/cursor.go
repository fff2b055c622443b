package playback

import (
	"slices"

	"github.com/tidwall/gjson"

	"github.com/pirig/pirig/internal/fixture"
	"github.com/pirig/pirig/internal/pi/args"
	"github.com/pirig/pirig/internal/pi/record"
	"github.com/pirig/pirig/transcript"
	"github.com/pirig/pirig/wire"
)

// A cursor is the position in a segment that is playing.
type cursor struct {
	*Player
	segment *fixture.Segment
	index   int
	// bound has the client's command for each recorded one, from its arrival until its response.
	bound       map[*fixture.Input]*record.Command
	hasDiverged bool

	turn         *fixture.Turn // the turn whose replies are playing, or nil
	requestCount int
}

// findOpenGate returns the first remaining gate without a command that satisfies accept, or nil.
func (c *cursor) findOpenGate(accept func(*fixture.Input) bool) *fixture.Input {
	for _, i := range c.segment.Gates {
		if input := c.segment.Steps[i].Input; i >= c.index && c.bound[input] == nil && accept(input) {
			return input
		}
	}
	return nil
}

// play plays the remaining steps. The idle delay before the step at resumedIndex has already passed.
func (c *cursor) play(resumedIndex int) {
	c.cursor, c.hasDiverged = c, false
	reacquire, isDiverged := c.conn.AcquireRun(), func() bool { return c.hasDiverged }
	for ; c.index < len(c.segment.Steps); c.index++ {
		step := &c.segment.Steps[c.index]
		if step.Wait == fixture.WaitIdle && c.index != resumedIndex {
			c.conn.StartWhenIdle(c.conn.LimitIdleDelay(step.Delay), func() { c.conn.PlayTurn(func() { c.play(c.index) }) })
			break
		}
		if step.Wait == fixture.WaitResponse {
			c.conn.Process.EndWrite()
		}
		if step.Wait == fixture.WaitResponse || step.Wait == fixture.WaitProgress {
			c.conn.YieldToCommands(step.Delay, isDiverged)
		} else if step.Kind == transcript.In || step.Kind == transcript.EOF {
			c.waitAtGate(step)
		}
		if c.mustHandOver(step) {
			reacquire()
			c.handOver(step)
			return
		}
		c.applyReplacement()
		c.playStep(step)
	}
	if c.index == len(c.segment.Steps) {
		c.applyReplacement()
	}
	c.cursor = nil
	reacquire()
	c.state.EndRun()
	c.state.Run.IsInAgent, c.state.Compaction = false, nil
	c.state.FlushBashMessages()
	c.conn.ReleaseWaiters()
}

// applyReplacement replaces the session if a recorded extension did so at this position.
func (c *cursor) applyReplacement() {
	if replacement := c.segment.Replacement; replacement != nil && replacement.StepIndex == c.index {
		c.replaceSession(replacement)
	}
}

func (c *cursor) waitAtGate(step *fixture.Step) {
	c.conn.HasWaited = true
	c.conn.RunDeferred()
	location, input := c.Fixture.FormatLocation(step.Line), step.Input
	isDone := func() bool { return c.bound[input] != nil || c.mustHandOver(step) }
	switch {
	case input == nil && c.conn.Mode != args.ModeRPC:
		c.hasDiverged = true
	case input == nil:
		c.conn.WaitAtGate(location, "the end of stdin, a signal or an abort, as the recording ends in mid-turn", isDone)
	case input.Name != wire.CmdUIResponse:
		c.conn.WaitAtGate(location, input.String(), isDone)
	default:
		for _, request := range slices.Backward(c.segment.Steps[:c.index]) {
			if request.Type == wire.TypeUIRequest && gjson.Get(request.Data, "id").Raw == input.ID {
				c.conn.WaitForDialog(request.Data, isDone)
				return
			}
		}
	}
}

func (c *cursor) playStep(step *fixture.Step) {
	switch step.Kind {
	case transcript.In:
		c.applyCommand(step.Input, false)
	case transcript.Err:
		c.conn.Process.WriteStderr(step.Data)
	case transcript.Exit:
		c.conn.Injector.Release()
		c.conn.Process.WaitForRead()
		if step.Data != "" {
			c.conn.Process.Kill(step.Data)
		}
		c.conn.Process.Exit(step.Code)
	case transcript.Out:
		if step.Turn != nil {
			c.turn, c.requestCount = step.Turn, 0
			c.MarkUsed(step.Turn)
		} else if step.Wait == fixture.WaitResponse {
			c.requestCount++
		}
		c.applyEdit(step)
		c.playOutput(step)
	default:
	}
}

func (c *cursor) playOutput(step *fixture.Step) {
	if step.End != transcript.LF && step.End != transcript.CRLF {
		c.conn.Process.WriteWithEnding(step.Data, step.End)
		return
	}
	if step.Input == nil {
		c.conn.EmitRecorded(step, c.substituteStep(step), c.entryIDs[step])
		return
	}
	command := c.bound[step.Input]
	if command == nil {
		return
	}
	response := setID(c.substituteStep(step), command.ID)
	c.applyCommand(step.Input, true)
	delete(c.bound, step.Input)
	if step.Input != c.segment.Command || command.Name != wire.CmdPrompt {
		c.conn.Respond(response)
	} else if failure := gjson.Get(response, "error"); c.conn.Mode != args.ModeRPC && failure.Exists() {
		c.conn.Reject(command, failure.Str)
	} else {
		c.conn.Emit(response)
	}
}

// applyCommand applies a recorded command that succeeded to the state. A command that involves a process or a file takes
// effect at its response, and any other on arrival. The recording has their records, so those of the state are discarded.
func (c *cursor) applyCommand(recorded *fixture.Input, isAtResponse bool) {
	command := c.bound[recorded]
	if command == nil || !gjson.Get(recorded.Response, "success").Bool() || command.Name == wire.CmdClearQueue ||
		isAtResponse != (command.Name == wire.CmdBash || command.Name == wire.CmdExportHTML || command.ReplacesSession()) {
		return
	}
	c.ObserveSelection(command, true)
	if command.Name == wire.CmdBash {
		c.state.ApplyBash(command, record.GetRaw(recorded.Response, "data"), c.entryIDs[&c.segment.Steps[c.index]])
	} else if err := c.state.ApplyCommand(command).Err; err != nil {
		c.conn.Process.AddNote(transcript.NoteFallback, "the state does not follow "+command.String()+": "+err.Error())
	}
}

// mustHandOver reports whether the client has diverged, and pi's logic can take over before step.
func (c *cursor) mustHandOver(step *fixture.Step) bool {
	if !c.hasDiverged {
		return false
	}
	switch _, canResume := c.state.CreateCheckpoint(); {
	case !canResume || c.turn == nil || c.bound[c.segment.Command] != nil:
		return false
	case c.state.Compaction != nil:
		return c.state.Compaction.IsCancelled
	case step.Kind == transcript.In:
		return step.Input.Name != wire.CmdUIResponse
	case step.Kind == transcript.EOF || step.Type == wire.TypeAgentSettled || step.Wait != fixture.NoWait:
		return true
	}
	previousType := c.segment.Steps[max(c.index-1, 0)].Type
	return previousType == wire.TypeTurnEnd || previousType == wire.TypeAgentEnd
}

func (c *cursor) handOver(step *fixture.Step) {
	c.cursor, c.isOutOfOrder = nil, true
	c.conn.Process.AddNote(transcript.NoteFallback, "the client has diverged from the recording at "+c.Fixture.FormatLocation(step.Line))
	handover := Handover{Turn: c.turn, RequestCount: c.requestCount}
	handover.Checkpoint, _ = c.state.CreateCheckpoint()
	for _, i := range c.segment.Gates {
		if command := c.bound[c.segment.Steps[i].Input]; command != nil && command.Name != wire.CmdUIResponse {
			handover.Commands = append(handover.Commands, command)
		}
	}
	c.addUnknownRecords(c.segment.Steps[c.index:], func() { c.OnHandover(handover) })
}
