package client

import (
	"fmt"
	"time"

	"github.com/pirig/pirig/mapper"
)

// Everything in this file runs with the client's lock held.

// The interval between probes of a busy pi doubles from minProbeInterval, at most maxProbeBackoffExponent times.
const (
	minProbeInterval        = 250 * time.Microsecond
	maxProbeBackoffExponent = 8
)

// getNextDeadline returns the earliest deadline and its action, or the zero time if there is none.
func (c *Client) getNextDeadline() (deadline time.Time, action func()) {
	addDeadline := func(start time.Time, timeout time.Duration, f func()) {
		if expiry := start.Add(timeout); timeout > 0 && (deadline.IsZero() || expiry.Before(deadline)) {
			deadline, action = expiry, f
		}
	}
	if c.isWaiting() && len(c.dialogs) == 0 {
		addDeadline(c.idleSince.Add(c.retryDelay), c.opts.IdleTimeout, func() {
			c.closeWithCause(c.appendStderr(fmt.Errorf("%w: pi sent no event for %v, so it was terminated", ErrIdle, c.opts.IdleTimeout)))
		})
	}
	t := c.getCurrentTurn()
	if t == nil {
		return deadline, action
	}
	switch t.need {
	case mapper.NeedProbeAgain:
		addDeadline(t.needSince, minProbeInterval<<min(t.probeRetryCount, maxProbeBackoffExponent), func() {
			t.probeRetryCount++
			c.sendProbe(t)
		})
	case mapper.NeedSettleTimeout:
		addDeadline(t.needSince, c.opts.SettleTimeout, func() {
			c.opts.Logger.Warn("pi is idle but did not send the turn's last record; the settle timeout ended the turn", "after", c.opts.SettleTimeout)
			t.mapper.End()
		})
	}
	if !t.abortedAt.IsZero() {
		addDeadline(t.abortedAt, c.opts.AbortTimeout, func() {
			c.closeWithCause(c.appendStderr(fmt.Errorf("%w for %v, so it was terminated", ErrAbortIgnored, c.opts.AbortTimeout)))
		})
	}
	return deadline, action
}

// handleTimer runs when the timer fires, which may be for a deadline that has since moved.
func (c *Client) handleTimer() {
	c.advanceState()
	if deadline, action := c.getNextDeadline(); c.err == nil && !deadline.IsZero() && !time.Now().Before(deadline) {
		action()
	}
}

// isWaiting reports whether the caller is waiting for pi.
func (c *Client) isWaiting() bool {
	return c.getCurrentTurn() != nil || c.waitingTurn != nil || c.pendingCallCount > 0
}

// startIdleTimeout starts the idle timeout, unless it is running.
func (c *Client) startIdleTimeout() {
	if !c.isWaiting() {
		c.idleSince = time.Now()
	}
}
