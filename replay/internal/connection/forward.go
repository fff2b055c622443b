package connection

import (
	"github.com/pirig/pirig/internal/pi/record"
	"github.com/pirig/pirig/wire"
)

// Forward writes a record of real pi, which has no effect on the state. A fault at its position may suspend the task.
func (c *Connection) Forward(line string) {
	c.applyPace(0)
	recordType := wire.TypeOf(line)
	if recordType == wire.TypeTurnStart || recordType == wire.TypeCompactionStart {
		c.actionsBeforeRequest = c.actionCount
	}
	c.Injector.WriteEvent(line)
	if recordType == wire.TypeUIRequest && record.IsDialog(line) {
		c.noteDialog()
	}
	if recordType == wire.TypeTurnEnd || recordType == wire.TypeAgentEnd || recordType == wire.TypeAgentSettled {
		c.RunDeferred() // pi may not wait again
	}
}
