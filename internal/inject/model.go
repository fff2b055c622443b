package inject

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/pirig/pirig/internal/fixture"
	"github.com/pirig/pirig/replay/fault"
	"github.com/pirig/pirig/scenario"
	"github.com/pirig/pirig/wire"
)

// The faults in this file edit a turn, which pi's logic then plays. Each reports whether the turn has the fault's position.

func newErrorReply(status int, message string) *fixture.Reply {
	return fixture.RenderReply(scenario.Reply{Error: &scenario.Error{Status: status, Message: message}})
}

// findNextRequest returns the index of the first reply that is requested after the fault's position, or -1.
func findNextRequest(f *fault.Fault, replies []*fixture.Reply) int {
	at, remaining := f.Get("at"), f.GetInt("nth")
	for i, reply := range replies {
		if at == wire.TypeTurnStart || i == 0 && (at == fault.AtPrompt || at == wire.TypeResponse || at == wire.TypeAgentStart) {
			remaining--
		}
		if remaining <= 0 {
			return i
		}
		switch at {
		case wire.TypeTurnEnd:
			remaining--
		case wire.TypeToolStart, wire.TypeToolEnd:
			remaining -= len(reply.Calls)
		}
		for _, delta := range reply.Deltas {
			if delta.Kind == at {
				remaining--
			}
		}
	}
	return -1
}

// findTextDelta finds the nth text delta: the index of its reply, and how many of that reply's deltas it completes.
func findTextDelta(f *fault.Fault, replies []*fixture.Reply) (replyIndex, deltaCount int, found bool) {
	remaining := f.GetInt("nth")
	for i, reply := range replies {
		for j, delta := range reply.Deltas {
			if delta.Kind != wire.TextDelta || !delta.IsContent() || reply.StopReason == wire.StopError {
				continue
			}
			replyIndex, deltaCount, remaining = i, j+1, remaining-1
			if remaining == 0 {
				return replyIndex, deltaCount, true
			}
		}
	}
	return replyIndex, deltaCount, deltaCount > 0 && f.Get("nth") == fault.Last
}

// insertAttempts inserts failed attempts before the reply at index, and lets pi retry them all.
func insertAttempts(f *fault.Fault, t *fixture.Turn, index int, attempts ...*fixture.Reply) bool {
	if index >= 0 {
		t.SetReplies(slices.Insert(t.GetReplies(), index, attempts...))
		t.RetryDelay, t.MinRetries = max(f.GetDuration("delay"), time.Millisecond), t.MinRetries+len(attempts)
	}
	return index >= 0
}

// replaceRemainingReplies replaces the reply after the fault's position, and all that follow it, with failure.
func replaceRemainingReplies(f *fault.Fault, t *fixture.Turn, failure *fixture.Reply) bool {
	index := findNextRequest(f, t.GetReplies())
	if index >= 0 {
		t.SetReplies(append(t.GetReplies()[:index], failure))
		t.IsReplaced = true
	}
	return index >= 0
}

func insertFailedAttempts(f *fault.Fault, t *fixture.Turn) bool {
	attempts := slices.Repeat([]*fixture.Reply{newErrorReply(503, "The model is overloaded")}, f.GetInt("times"))
	return insertAttempts(f, t, findNextRequest(f, t.GetReplies()), attempts...)
}

func insertTruncatedAttempt(f *fault.Fault, t *fixture.Turn) bool {
	index, deltaCount, found := findTextDelta(f, t.GetReplies())
	if !found {
		return false
	}
	attempt := t.GetReplies()[index].GetPrefix(deltaCount)
	attempt.SetStop(scenario.StopCut)
	return insertAttempts(f, t, index, attempt)
}

func failEveryAttempt(f *fault.Fault, t *fixture.Turn) bool {
	t.RetryDelay = max(f.GetDuration("delay"), time.Millisecond)
	return replaceRemainingReplies(f, t, newErrorReply(503, f.Get("message")))
}

func failWithProviderError(f *fault.Fault, t *fixture.Turn) bool {
	return replaceRemainingReplies(f, t, newErrorReply(f.GetInt("status"), f.Get("message")))
}

func stopAtOutputLimit(f *fault.Fault, t *fixture.Turn) bool {
	replies := t.GetReplies()
	index, deltaCount, found := findTextDelta(f, replies)
	if found {
		prefix := replies[index].GetPrefix(deltaCount)
		prefix.SetStop(scenario.StopLength)
		prefix.IsAtLimit, prefix.HoldIndex = true, replies[index].HoldIndex
		t.SetReplies(append(replies[:index], prefix))
	}
	return found
}

func newOverflowReply(f *fault.Fault, summary *fixture.Reply) *fixture.Reply {
	reply := newErrorReply(400, "The input exceeds the context window of this model")
	reply.Compaction = &fixture.Compaction{Delay: f.GetDuration("delay"), Summary: summary}
	return reply
}

func insertOverflow(f *fault.Fault, t *fixture.Turn) bool {
	index := findNextRequest(f, t.GetReplies())
	if index >= 0 {
		t.SetReplies(slices.Insert(t.GetReplies(), index, newOverflowReply(f, nil)))
	}
	return index >= 0
}

func failOverflowCompaction(f *fault.Fault, t *fixture.Turn) bool {
	return replaceRemainingReplies(f, t, newOverflowReply(f, newErrorReply(400, f.Get("message"))))
}

// copyReplies replaces each reply of t, and of the follow-ups that continue it, with a shallow copy, and returns the copies.
func copyReplies(t *fixture.Turn) (copies []*fixture.Reply) {
	replies := t.GetReplies()
	for i := range replies {
		replies[i] = new(*replies[i])
		copies = append(copies, replies[i])
		if followUp := replies[i].FollowUp; followUp != nil {
			replies[i].FollowUp = followUp.Clone()
			copies = append(copies, copyReplies(replies[i].FollowUp)...)
		}
	}
	return copies
}

func compactAfterReply(f *fault.Fault, t *fixture.Turn) bool {
	replies := copyReplies(t)
	if len(replies) > 0 {
		last := replies[len(replies)-1]
		last.Compaction = cmp.Or(last.Compaction, &fixture.Compaction{Delay: f.GetDuration("delay")})
	}
	return len(replies) > 0
}

func rejectPrompt(f *fault.Fault, t *fixture.Turn) bool {
	t.Rejection, t.IsReplaced = f.Get("message"), true
	return true
}

func handleWithoutRun(_ *fault.Fault, t *fixture.Turn) bool {
	t.IsHandled, t.HasNoRun, t.IsReplaced = true, true, true
	return true
}

func handleWithRun(_ *fault.Fault, t *fixture.Turn) bool {
	t.IsHandled = true
	return true
}

// splitIntoTwoRuns ends the run after a text delta, and makes an extension request the remainder.
func splitIntoTwoRuns(f *fault.Fault, t *fixture.Turn) bool {
	replies := t.GetReplies()
	index, deltaCount, found := findTextDelta(f, replies)
	if found {
		prefix := replies[index].GetPrefix(deltaCount)
		prefix.FollowUp = fixture.NewTurn("Go on.", append([]*fixture.Reply{replies[index].GetSuffix(deltaCount)}, replies[index+1:]...)...)
		t.SetReplies(append(replies[:index:index], prefix))
	}
	return found
}

func insertLineSeparators(f *fault.Fault, t *fixture.Turn) bool {
	replies := copyReplies(t)
	index, deltaCount, found := findTextDelta(f, replies)
	if found {
		reply := replies[index].Clone()
		high := fixture.Delta{Kind: wire.TextDelta, BlockIndex: reply.Deltas[deltaCount-1].BlockIndex}
		low := high
		high.Text, low.Text = strings.TrimSuffix(fault.U2028Text, "\U0001F600")+wire.Unquote(`"\ud83d"`), wire.Unquote(`"\ude00"`)
		reply.Deltas = slices.Insert(reply.Deltas, deltaCount, high, low)
		*replies[index] = *reply
	}
	return found
}

// editCall calls edit on a copy of the turn's nth tool call.
func editCall(f *fault.Fault, t *fixture.Turn, edit func(*fixture.Call)) bool {
	index := f.GetInt("nth") - 1
	for _, reply := range copyReplies(t) {
		if index < len(reply.Calls) {
			reply.Calls = slices.Clone(reply.Calls)
			reply.Calls[index] = new(*reply.Calls[index])
			edit(reply.Calls[index])
			return true
		}
		index -= len(reply.Calls)
	}
	return false
}

func enlargeToolResult(f *fault.Fault, t *fixture.Turn) bool {
	const pattern = "0123456789abcdefghijklmnopqrstuvwxyz ABCDEFGHIJKLMNOPQRSTUVWXYZ "
	return editCall(f, t, func(c *fixture.Call) {
		c.Text = strings.Repeat(pattern, f.GetSize()/len(pattern)+1)[:f.GetSize()]
		c.Content, c.RawResult, c.UsesBridge, c.IsTextOnly = "", "", false, true
	})
}

func delayToolCall(f *fault.Fault, t *fixture.Turn) bool {
	return editCall(f, t, func(c *fixture.Call) { c.Delay += f.GetDuration("delay") })
}
