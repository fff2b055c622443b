package client

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/pirig/pirig/internal/sys/child"
	"github.com/pirig/pirig/mapper"
	"github.com/pirig/pirig/wire"
)

// superviseProcess owns the process and the goroutines on its pipes, until all have ended.
func (c *Client) superviseProcess(process *child.Process) {
	defer close(c.done)
	writerDone := child.RunAsync(func() { c.writeLoop(process) })
	stdoutDone := process.Stdout.Consume(c.readLoop)
	process.Stderr.Consume(func(stderr io.Reader) { _, _ = io.Copy(&c.stderr, stderr) })

	select {
	case <-process.Exited:
	case <-c.stopping:
	case <-stdoutDone:
		if !child.WaitForClose(process.Exited, child.DrainTimeout) {
			c.updateState(func() { c.closeWithCause(c.appendStderr(errors.New("pi closed its stdout, so it was terminated"))) })
		}
	}
	// The writer closes stdin, which requests a graceful shutdown.
	exitedUnsignalled := child.WaitForClose(process.Exited, c.opts.CloseTimeout)
	process.Terminate(c.opts.CloseTimeout)
	// An idle pi that exits normally keeps the daemons that its completed tool calls started.
	if process.HasExited() && process.WaitForExit().Code == 0 && c.wasClosedWhileIdle() {
		process.KillGroup()
	} else {
		process.KillTree() // pi's bash tool has its own process group
	}
	process.Close()

	status := process.WaitForExit()
	exitErr := &ExitError{Code: status.Code, Signal: status.Signal, Stderr: c.Stderr(), Detail: c.getExitDetail()}
	if exitedUnsignalled {
		c.exitErr = exitErr
	}
	c.updateState(func() { c.closeWithCause(exitErr) })
	<-writerDone
	child.WaitForClose(child.RunAsync(c.handlers.Wait), c.opts.CloseTimeout) // a handler may be the caller of Close
}

func (c *Client) wasClosedWhileIdle() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.closedWhileIdle
}

func (c *Client) getExitDetail() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.exitDetail
}

// observeRecord notes a dialog that precedes the first response, at which pi exits unless the dialog has a timeout.
func (c *Client) observeRecord(r mapper.Record) {
	switch {
	case r.Type == wire.TypeResponse:
		c.hasResponded, c.exitDetail = true, ""
	case !c.hasResponded && r.Type == wire.TypeUIRequest && wire.IsDialog(r.Text("method")):
		c.exitDetail = fmt.Sprintf("after an extension opened the %s dialog %q during start-up, when pi cannot read a response",
			r.Text("method"), c.redactSecrets(r.Text("title")))
	}
}

func (c *Client) readLoop(stdout io.Reader) {
	lines := wire.NewReader(stdout, c.opts.MaxLine)
	var decoder mapper.Decoder
	for {
		line, err := lines.NextRaw()
		if err != nil && !errors.Is(err, wire.ErrLineTooLong) {
			c.updateState(func() {})
			return
		}
		line, isTerminated := bytes.CutSuffix(line, []byte("\n"))
		line = bytes.TrimSuffix(line, []byte("\r"))
		var r mapper.Record
		if err == nil {
			r, err = decoder.Decode(line)
		}
		if err == nil && c.opts.OnRecord != nil {
			c.opts.OnRecord(r)
		}
		if err != nil && !errors.Is(err, mapper.ErrNotRecord) {
			c.updateState(func() {
				c.closeWithCause(c.appendStderr(fmt.Errorf("terminated pi because its output is invalid: %w", err)))
			})
			return
		}
		c.mu.Lock()
		if err == nil {
			c.observeRecord(r)
			c.routeRecord(r)
		} else if !isTerminated && bytes.HasPrefix(line, []byte("{")) {
			c.exitDetail = fmt.Sprintf("in the middle of a record, which is truncated after %d bytes", len(line))
		}
		// Buffered lines may make a probe unnecessary, and events are cheaper in batches.
		if !lines.Ready() {
			c.advanceState()
		}
		c.mu.Unlock()
	}
}

// writeLoop flushes writeBuffer, so that no caller blocks on a pi that does not read.
func (c *Client) writeLoop(process *child.Process) {
	for last := false; !last; {
		select {
		case <-c.writeReady:
		case <-c.stopping:
		}
		c.mu.Lock()
		out, hasAction := c.writeBuffer, c.bufferHasAction
		c.writeBuffer, c.bufferHasAction, last = nil, false, c.err != nil
		c.mu.Unlock()
		if len(out) == 0 {
			continue
		}
		// If pi is exiting, its status is a more useful error than EPIPE.
		if _, err := process.Stdin.Write(out); err != nil && !last && !child.WaitForClose(process.Exited, child.DrainTimeout) {
			c.updateState(func() { c.isStdinClosed, c.hasLostAction = true, c.hasLostAction || hasAction })
		}
	}
	_ = process.Stdin.Close()
}

// closeIfStdinIsClosed ends the connection to a pi that reads no commands. A run that has lost only queries may finish first.
func (c *Client) closeIfStdinIsClosed() {
	if t := c.getCurrentTurn(); c.isStdinClosed && (t == nil || !t.mapper.IsActive() || c.hasLostAction) && c.err == nil {
		c.closeWithCause(c.appendStderr(fmt.Errorf("%w, so it was terminated", ErrStdinClosed)))
	}
}
