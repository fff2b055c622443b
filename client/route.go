package client

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/pirig/pirig/internal/pi/record"
	"github.com/pirig/pirig/mapper"
	"github.com/pirig/pirig/wire"
)

// Everything in this file runs with the client's lock held.

// getCurrentTurn returns the turn that records are routed to, or nil.
func (c *Client) getCurrentTurn() *Turn { return cmp.Or(c.unsolicitedTurn, c.promptedTurn) }

func (c *Client) listTurns() []*Turn {
	return slices.DeleteFunc([]*Turn{c.unsolicitedTurn, c.promptedTurn, c.waitingTurn}, func(t *Turn) bool { return t == nil })
}

// routeRecord dispatches a record to its response handler or to the current turn.
func (c *Client) routeRecord(r mapper.Record) {
	if c.err != nil {
		return
	}
	if r.Type == wire.TypeResponse {
		c.handleResponse(r.Response())
		return
	}
	c.sawActivity = true
	switch r.Type {
	case wire.TypeAgentStart:
		c.retryDelay = 0
		c.handleRunStart()
	case wire.TypeRetryStart:
		c.retryDelay = time.Duration(gjson.GetBytes(r.Line, "delayMs").Int()) * time.Millisecond
	case wire.TypeRetryEnd:
		c.retryDelay = 0
	case wire.TypeCompactionStart:
		if c.getCurrentTurn() == nil {
			c.startUnsolicitedTurn() // blocks the next prompt, which old versions of pi would acknowledge and drop
		}
	case wire.TypeMessageEnd:
		if c.promptedTurn == nil && slices.Contains(c.opts.Forward, r.Type) && record.IsVisibleCustomMessage(string(r.Line)) {
			c.handleRunStart() // an extension can send one while pi is idle, and only a turn can carry it
		}
	case wire.TypeQueueUpdate:
		c.hasQueuedMessages = gjson.GetBytes(r.Line, "steering.0").Exists() || gjson.GetBytes(r.Line, "followUp.0").Exists()
	case wire.TypeUIRequest:
		c.openDialog(r)
	case wire.TypeExtensionError:
		c.opts.Logger.Warn("an extension failed", "extension", r.Text("extensionPath"), "error", c.redactSecrets(r.Text("error")))
	}
	t := c.getCurrentTurn()
	if t == nil {
		return
	}
	t.mapper.Apply(r)
	// An abort stops only what is running when pi reads it.
	if !t.abortedAt.IsZero() && (r.Type == wire.TypeAgentStart || r.Type == wire.TypeRetryStart) {
		c.sendCommand(wire.CmdAbort, "", nil)
	}
}

func (c *Client) handleResponse(r wire.Response) {
	onResponse := c.responseHandlers[r.ID]
	if t := c.promptedTurn; onResponse == nil && t != nil && r.ID == t.promptID && !r.Success && !t.mapper.IsActive() {
		t.cause = c.checkResponse(wire.CmdPrompt, r) // a failure after the ack
		t.mapper.Fail(cmp.Or(c.redactSecrets(r.Error), t.cause.Error()))
		c.removeEndedTurns()
	}
	if onResponse == nil {
		return // a duplicate, or an id that has no handler
	}
	delete(c.responseHandlers, r.ID)
	c.sawActivity = c.sawActivity || c.getCurrentTurn() == nil
	c.session.Observe(r)
	onResponse(r)
	c.removeEndedTurns() // the next record must not go to a turn that this response has ended
}

// handleRunStart assigns a new run to a turn. pi acks a prompt before the prompt's run
// starts; only a slash command can run first and be acked later.
func (c *Client) handleRunStart() {
	if p := c.promptedTurn; c.unsolicitedTurn == nil && (p == nil || !p.mapper.Acked() && !p.isSlashCommand) {
		c.startUnsolicitedTurn()
	}
	t := c.getCurrentTurn()
	if t.abortedAt.IsZero() {
		t.confirmDelivery()
	}
	if t != c.unsolicitedTurn || t.isReported {
		return
	}
	t.isReported = true
	if c.promptedTurn != nil {
		c.promptedTurn.isPreempted = true
	}
	if c.opts.OnUnsolicited != nil {
		c.handlers.Go(func() { c.opts.OnUnsolicited(t) })
	}
}

func (c *Client) startUnsolicitedTurn() {
	c.unsolicitedTurn = c.newTurn(context.Background())
	c.unsolicitedTurn.mapper = c.session.NewUnsolicited(c.unsolicitedTurn.appendEvent)
}

func (c *Client) handlePromptResponse(t *Turn, r wire.Response) {
	c.sawActivity = true
	switch {
	case r.Success && c.unsolicitedTurn != nil:
		c.unsolicitedTurn.mapper.End() // pi accepts a prompt only when it is idle
	case !r.Success && t.isPreempted && t.abortedAt.IsZero() && strings.Contains(r.Error, "already processing"):
		c.promptedTurn, c.waitingTurn, t.isPreempted = nil, t, false // retry after the unsolicited run
		return
	}
	t.cause = c.checkResponse(wire.CmdPrompt, r)
	t.mapper.Ack(r)
}

func (c *Client) cancelTurn(t *Turn) {
	if t.mapper.Ended() || !t.abortedAt.IsZero() {
		return
	}
	t.abortedAt = time.Now()
	t.mapper.Cancel()
	switch t {
	case c.getCurrentTurn():
		t.mapper.InvalidateProbe()
		// Newer pi keeps a queued message for the next turn. Older pi rejects clear_queue, and runs the message immediately.
		if c.hasQueuedMessages || t.pendingSteerCount > 0 {
			c.sendCommand(wire.CmdClearQueue, "", nil)
		}
		c.sendCommand(wire.CmdAbort, "", nil)
		c.cancelDialogs() // pi does not finish an abort while one is open
	case c.promptedTurn: // an unsolicited run precedes it; its own run is aborted when it starts
	default:
		t.mapper.End() // its prompt has not been sent
	}
}

// cancelExpiredTurns cancels the turns whose contexts are done, because their AfterFunc may not have run yet.
func (c *Client) cancelExpiredTurns() {
	for _, t := range c.listTurns() {
		if t.ctx.Err() != nil {
			c.cancelTurn(t)
		}
	}
	c.advanceState()
}

// removeEndedTurns publishes new events, and removes the turns that have ended.
func (c *Client) removeEndedTurns() {
	for _, slot := range []**Turn{&c.unsolicitedTurn, &c.promptedTurn, &c.waitingTurn} {
		t := *slot
		if t == nil {
			continue
		}
		t.publishEvents()
		if t.mapper.Ended() {
			*slot = nil
			c.withdrawQueuedMessages(t)
		}
	}
}

// advanceState sends the next prompt or a probe if one is due, and resets the timer.
func (c *Client) advanceState() {
	c.closeIfStdinIsClosed()
	c.removeEndedTurns()
	if c.err != nil {
		c.timer.Stop()
		return
	}
	now := time.Now()
	if c.sawActivity {
		c.idleSince, c.sawActivity = now, false
	}
	if t := c.waitingTurn; t != nil && c.getCurrentTurn() == nil && c.barrierCount == 0 {
		c.promptedTurn, c.waitingTurn = t, nil
		t.promptID = c.sendCommand(wire.CmdPrompt, t.promptFields, func(r wire.Response) { c.handlePromptResponse(t, r) })
	}
	if t := c.getCurrentTurn(); t != nil {
		need := t.mapper.Need()
		if t.pendingSteerCount > 0 {
			need = mapper.NeedNothing
		}
		if need != t.need {
			t.need, t.needSince = need, now
		}
		if need == mapper.NeedProbe {
			t.probeRetryCount = 0
			c.sendProbe(t)
		}
	}
	if deadline, _ := c.getNextDeadline(); deadline.IsZero() {
		c.timer.Stop()
	} else {
		c.timer.Reset(deadline.Sub(now))
	}
}

func (c *Client) sendProbe(t *Turn) {
	t.need = mapper.NeedNothing
	t.mapper.Probe()
	c.sendCommand(wire.CmdGetState, "", t.mapper.Probed)
}
