package connection

import (
	"fmt"

	"github.com/pirig/pirig/internal/process"
)

// PauseAt suspends the run at the named breakpoint until the test resumes it or the client aborts. It does nothing for "".
func (c *Connection) PauseAt(name string) {
	if name == "" || c.State.Run.Abort.IsSignalled {
		return
	}
	if c.Control == nil {
		c.Fail(process.ExitBadSetting, fmt.Errorf("the breakpoint %q was reached, but no test controls this process: set FAKEPI_CONTROL (--control), or remove the breakpoint", name))
	}
	c.HasWaited = true
	abortCount, isResumed := c.abortCount, c.Control.ReportBreakpoint(name)
	isOver := func() bool { return isResumed() || c.abortCount > abortCount }
	for !isOver() {
		c.waitForTest(fmt.Sprintf("the test to resume the breakpoint %q", name), func() bool { return isOver() || len(c.deferred) > 0 })
		c.RunDeferred()
	}
}

// WaitUntilReady suspends the start of the process until the test has set it up.
func (c *Connection) WaitUntilReady() {
	c.waitForTest(`the request "ready" on the control socket`, c.Control.IsReady)
}

func (c *Connection) waitForTest(expected string, isDone func() bool) {
	c.waitWithGateTimeout("FAKEPI_CONTROL", expected, isDone)
}

// Defer implements [inject.Run].
func (c *Connection) Defer(run func()) { c.deferred = append(c.deferred, run) }
