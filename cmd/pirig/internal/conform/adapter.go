package conform

import (
	"fmt"
	"io"
	"os/exec"
	"strings"

	"github.com/pirig/pirig/internal/sys/child"
)

// An adapter is the running program under test.
type adapter struct {
	*child.Process
	cmd    *exec.Cmd
	stderr capture
}

// startAdapter starts cmd, and passes its stdout to readStdout on a new goroutine.
func startAdapter(cmd *exec.Cmd, readStdout func(io.Reader)) (*adapter, error) {
	process, err := child.Start(cmd)
	if err != nil {
		return nil, fmt.Errorf("cannot run the adapter: %w", err)
	}
	a := &adapter{Process: process, cmd: cmd}
	a.Stdout.Consume(readStdout)
	a.Stderr.Consume(a.stderr.fill)
	return a, nil
}

// describeExit waits for the adapter's exit, and classifies and describes it.
func (a *adapter) describeExit() (ending, string) {
	switch status := a.WaitForExit(); {
	case status.Signal != "":
		return died, "was killed by " + status.Signal
	case status.Code != 0:
		return failed, fmt.Sprint("exited ", status.Code)
	}
	return succeeded, "exited 0"
}

// maxOutput bounds what is kept of one stream. It has room for an adapter that prints huge-line's result twice.
const maxOutput = 32 << 20

// A capture keeps the start of a stream.
type capture struct{ text strings.Builder }

func (c *capture) fill(r io.Reader) {
	_, _ = io.Copy(c, io.LimitReader(r, maxOutput)) // fails only if the pipe was closed
}

func (c *capture) Write(data []byte) (int, error) {
	c.text.Write(data[:min(len(data), maxOutput-c.text.Len())])
	return len(data), nil
}

func (c *capture) String() string { return c.text.String() }
