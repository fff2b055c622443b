package connection

import (
	"time"

	"github.com/pirig/pirig/internal/pi/args"
	"github.com/pirig/pirig/wire"
)

// pi writes each record separately, but less than a millisecond apart, except where it waits for the model or a tool.
// The default pace reproduces only those waits, and shortens them to what a client needs.

// A boundary is what the default pace does at pi's next wait.
type boundary uint8

const (
	noBoundary       boundary = iota
	readBoundary              // wait until the client has read the output
	reactionBoundary          // then also serve commands for reactionSliceCount × reactionSlice
)

const reactionSliceCount, reactionSlice = 3, 200 * time.Microsecond

// pacing is the state of the default pace.
type pacing struct {
	nextBoundary boundary
	// runHasText and messageHasText are set by the first text_delta of the agent run and of the model's response.
	runHasText, messageHasText bool
}

func (c *Connection) usesDefaultPace() bool { return c.Pace == Pace{} && c.Mode == args.ModeRPC }

// markBoundary accounts for a record that has been written.
func (c *Connection) markBoundary(recordType, line string) {
	if !c.usesDefaultPace() {
		return
	}
	switch recordType {
	case wire.TypeResponse:
		c.Process.WaitForRead()
	case wire.TypeAgentStart:
		c.nextBoundary = reactionBoundary
		c.runHasText = false
	case wire.TypeToolStart, wire.TypeRetryStart, wire.TypeCompactionStart:
		c.nextBoundary = reactionBoundary
	case wire.TypeTurnStart:
		c.nextBoundary = max(c.nextBoundary, readBoundary)
		c.messageHasText = false
	case wire.TypeMessageUpdate:
		if c.messageHasText || wire.KindOf(line) != wire.TextDelta {
			return
		}
		c.nextBoundary = readBoundary
		if !c.runHasText {
			c.nextBoundary = reactionBoundary
		}
		c.runHasText, c.messageHasText = true, true
	}
}

// waitAtBoundary gives the client time for the records since the last boundary. isInterrupted ends the wait early.
func (c *Connection) waitAtBoundary(isInterrupted func() bool) {
	current := c.nextBoundary
	c.nextBoundary = noBoundary
	if current == noBoundary || isInterrupted() {
		return
	}
	c.Process.WaitForRead()
	for i := 0; current == reactionBoundary && i < reactionSliceCount && !isInterrupted(); i++ {
		c.Process.Pause(reactionSlice)
		c.Yield()
	}
}
