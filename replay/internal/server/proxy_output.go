package server

import (
	"io"
	"slices"
	"sync/atomic"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/pirig/pirig/internal/pi/args"
	"github.com/pirig/pirig/internal/pi/record"
	"github.com/pirig/pirig/transcript"
	"github.com/pirig/pirig/wire"
)

// output is the state of pi's stdout.
type output struct {
	lines          []transcript.Entry // read, and not yet forwarded
	byteCount      int                // of all lines that have been read
	hasStdinEnded  bool
	hasStdoutEnded bool
	isSuspended    bool // a fault or a breakpoint has suspended the forwarding
	tracker        record.RunTracker
	// isExiting is set once the scheduler may have stopped. pi's further output is discarded.
	isExiting atomic.Bool
}

// stderrWriter is pi's stderr.
type stderrWriter struct{ *proxy }

func (w stderrWriter) Write(data []byte) (int, error) {
	text := string(data)
	w.post(func() { w.conn.Process.WriteStderr(text) })
	return len(data), nil
}

// post starts a task from another goroutine, unless the proxy is exiting.
func (p *proxy) post(task func()) {
	if !p.isExiting.Load() {
		p.conn.Post(task)
	}
}

func (p *proxy) readOutput(stdout io.Reader) {
	for reader := wire.NewReader(stdout, 0); ; {
		raw, err := reader.NextRaw()
		if err != nil {
			_, _ = io.Copy(io.Discard, stdout) // pi has exited when this returns
			p.post(func() { p.hasStdoutEnded = true })
			return
		}
		line := string(raw)
		p.post(func() {
			p.byteCount += len(line)
			p.lines = append(p.lines, transcript.NewLine(transcript.Out, 0, line))
		})
	}
}

// forwardOutput forwards pi's lines in order until pi has exited.
func (p *proxy) forwardOutput() {
	p.conn.Start(p.forwardResponsesWhileSuspended)
	for {
		p.conn.WaitUntil(func() bool { return len(p.lines) > 0 || p.hasStdoutEnded })
		if len(p.lines) == 0 {
			return
		}
		line := p.lines[0]
		p.lines, p.isSuspended = p.lines[1:], true // other tasks observe this only if the call below waits
		if p.conn.Mode == args.ModeText {
			p.conn.Process.WriteWithEnding(line.Data, line.End)
		} else {
			p.forwardLine(line.Data)
		}
		p.isSuspended = false
	}
}

// forwardResponsesWhileSuspended lets the results of commands overtake the records of a paused run.
func (p *proxy) forwardResponsesWhileSuspended() {
	isCommandResult := func(line transcript.Entry) bool {
		recordType := wire.TypeOf(line.Data)
		return recordType == wire.TypeQueueUpdate || recordType == wire.TypeResponse && wire.StringAt(line.Data, "command") != wire.CmdAbort
	}
	for {
		p.conn.WaitUntil(func() bool { return p.isSuspended && slices.ContainsFunc(p.lines, isCommandResult) })
		index := slices.IndexFunc(p.lines, isCommandResult)
		line := p.lines[index].Data
		p.lines = slices.Delete(p.lines, index, index+1)
		p.forwardLine(line)
	}
}

// waitForOutput waits until the first byteCount bytes of pi's stdout, and all that were read with them, have been forwarded.
func (p *proxy) waitForOutput(byteCount int) {
	p.conn.WaitUntil(func() bool { return p.byteCount >= byteCount && len(p.lines) == 0 && !p.isSuspended })
}

func (p *proxy) forwardLine(line string) {
	recordType := wire.TypeOf(line)
	switch recordType {
	case wire.TypeResponse:
		p.forwardResponse(line)
		return
	case wire.TypeQueueUpdate:
		p.conn.Respond(line)
		return
	}
	if p.tracker.ApplyRecord(line) {
		run := &p.state.Run
		run.IsInAgent, run.IsStarting = p.tracker.Running, false
		run.IsActive = p.tracker.Running || p.tracker.Unsettled && p.state.Has(wire.AgentSettled)
		run.Abort.IsSignalled = run.Abort.IsSignalled && p.state.IsStreaming()
	}
	rawRecords := p.applyToModel(recordType, line)
	p.conn.Forward(line)
	p.conn.WriteRaw(rawRecords)
}

func (p *proxy) forwardResponse(line string) {
	command := p.takePending(line)
	if command == nil {
		p.conn.Respond(line)
		return
	}
	isSuccess := gjson.Get(line, "success").Bool()
	if command.DataPatch != "" && isSuccess {
		line, _ = sjson.SetRaw(line, "data", string(record.ApplyPatch(record.GetRaw(line, "data"), command.DataPatch)))
	}
	if p.prompt != nil && command == p.prompt.command {
		p.forwardAck(line, isSuccess)
		return
	}
	p.conn.Respond(line)
	if command.IsMessage() {
		p.conn.CountAction() // only now has pi queued the message
	}
}
