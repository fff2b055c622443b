package connection

import (
	"errors"
	"fmt"

	"github.com/pirig/pirig/internal/pi/filetool"
	"github.com/pirig/pirig/internal/process"
	"github.com/pirig/pirig/wire"
)

// AppliesEdit reports whether the fake performs calls of the tool toolName.
func (c *Connection) AppliesEdit(toolName string) bool {
	return c.FileTools != nil && filetool.IsTool(toolName)
}

// ApplyEdit performs a call that satisfies [Connection.AppliesEdit]. mustSucceed means that the fixture has a successful
// result for it. The process ends if the call cannot be performed, or if its outcome contradicts that result.
func (c *Connection) ApplyEdit(location, toolName string, arguments wire.Raw, mustSucceed bool) filetool.Result {
	c.Process.Flush()
	result, err := c.FileTools.Run(toolName, arguments)
	status := process.ExitBadSetting
	if result.IsError && mustSucceed {
		status, err = process.ExitMismatch, errors.New("the fixture has a successful result, but the call failed: "+result.Text)
	}
	if err != nil {
		c.Fail(status, fmt.Errorf("%s: FAKEPI_APPLY_EDITS (--apply-edits): tool %s: %w", location, toolName, err))
	}
	return result
}
