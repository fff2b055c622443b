package client

import (
	"context"

	"github.com/pirig/pirig/wire"
)

// Steer adds a message to the running turn, which the model receives before its next
// response. It returns once delivery is certain, and the model's response is part of the same
// turn. If that turn ends first, or there is none, the error is [ErrNoTurn] or,
// rarely, [ErrLeftQueued].
func (c *Client) Steer(ctx context.Context, m Message) error {
	return c.enqueueMessage(ctx, wire.CmdSteer, m)
}

// FollowUp is [Client.Steer] for a message that the model receives when it would otherwise stop.
func (c *Client) FollowUp(ctx context.Context, m Message) error {
	return c.enqueueMessage(ctx, wire.CmdFollowUp, m)
}

func (c *Client) enqueueMessage(ctx context.Context, command string, m Message) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	fields, result := m.encodeFields(), make(chan error, 1)
	c.updateState(func() {
		c.cancelExpiredTurns()
		c.startIdleTimeout()
		c.pendingCallCount++
		t := c.getCurrentTurn()
		switch {
		case c.err != nil:
			result <- c.getClosedError()
		case t == nil || !t.abortedAt.IsZero():
			result <- ErrNoTurn
		default:
			t.pendingSteerCount++
			c.barrierCount++
			t.mapper.InvalidateProbe()
			c.sendCommand(command, fields, func(r wire.Response) {
				t.pendingSteerCount--
				c.barrierCount--
				t.undeliveredResults = append(t.undeliveredResults, result)
				switch {
				case !r.Success:
					t.undeliveredResults = t.undeliveredResults[:len(t.undeliveredResults)-1]
					result <- c.checkResponse(command, r)
				case t.mapper.Ended():
					c.withdrawQueuedMessages(t)
				case t.mapper.IsActive() && t.abortedAt.IsZero():
					t.confirmDelivery()
				}
			})
		}
	})
	defer c.updateState(func() { c.pendingCallCount-- })
	outcome, err := awaitResult(ctx, c, result)
	if err != nil {
		return err
	}
	return outcome
}

// confirmDelivery reports success for the undelivered messages, once a run that will dequeue them is active.
func (t *Turn) confirmDelivery() {
	sendResults(t.undeliveredResults, nil)
	t.undeliveredResults = nil
}

// withdrawQueuedMessages clears the messages that an ended turn has left in pi's queue, which pi would
// otherwise process in the next turn.
func (c *Client) withdrawQueuedMessages(t *Turn) {
	undeliveredResults := t.undeliveredResults
	t.undeliveredResults = nil
	switch aborted := !t.abortedAt.IsZero(); {
	case c.err != nil:
	case !c.hasQueuedMessages && aborted:
		sendResults(undeliveredResults, ErrNoTurn)
	case !c.hasQueuedMessages:
		sendResults(undeliveredResults, nil)
	case len(undeliveredResults) > 0 || aborted:
		c.sendCommand(wire.CmdClearQueue, "", func(r wire.Response) {
			if r.Success {
				sendResults(undeliveredResults, ErrNoTurn)
			} else {
				sendResults(undeliveredResults, ErrLeftQueued)
			}
		})
	}
}

func sendResults(results []chan error, err error) {
	for _, result := range results {
		result <- err
	}
}
