package server

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/pirig/pirig/internal/pi/args"
	"github.com/pirig/pirig/internal/pi/js"
	"github.com/pirig/pirig/internal/pi/record"
	"github.com/pirig/pirig/internal/process"
	"github.com/pirig/pirig/internal/sys/child"
	"github.com/pirig/pirig/internal/upstream"
	"github.com/pirig/pirig/replay/internal/connection"
	"github.com/pirig/pirig/wire"
)

// A proxy is a [Server] whose records come from real pi. It has four inputs, each in its own file:
// the client's commands, pi's output, the requests to the model, and the calls of its extension in pi.
type proxy struct {
	*Server
	output
	model
	extension

	stdin      io.WriteCloser
	stdinQueue upstream.Queue
	isBlocked  bool              // a command is being prepared, and later ones wait for it
	pending    []*record.Command // forwarded commands that have no response yet
	prompt     *activePrompt     // the last prompt that found pi idle, or nil
}

// ServeProxy starts pi and serves the client. It must be called by a task, and does not return.
func ServeProxy(config Config, pi *upstream.Pi, launch upstream.Launch) {
	p := &proxy{Server: newServer(config)}
	p.isProxy = true
	p.start(config, p, struct {
		*connection.Connection
		*proxy
	}{p.conn, p})
	launch.HandleExtension = p.readExtensionCalls
	launch.HandleExchange = func(exchange *upstream.Exchange) { p.post(func() { p.serveExchange(exchange) }) }
	cmd, err := pi.CreateCommand(launch)
	if err == nil {
		err = p.startPi(cmd)
	}
	if err != nil {
		p.conn.Fail(process.ExitBadSetting, fmt.Errorf("cannot start real pi: %w", err))
	}
	if p.conn.Mode == args.ModeRPC {
		p.conn.Process.ReadCommands(p.acceptCommands, p.closeStdin)
	}
	p.forwardOutput()
	p.exitAs(cmd.ProcessState)
}

// startPi starts cmd in the proxy's process group, so that a client which kills the group ends both.
func (p *proxy) startPi(cmd *exec.Cmd) (err error) {
	const shutdownTimeout = 2 * time.Second
	cmd.Stdin = p.conn.Process.Stdin
	if p.conn.Mode == args.ModeRPC {
		cmd.Stdin = nil
		p.stdin, err = cmd.StdinPipe()
	}
	stdout, stdoutWriter := io.Pipe()
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = stdoutWriter, stderrWriter{p}, time.Second
	if err != nil {
		return err
	} else if err := cmd.Start(); err != nil {
		return err
	}
	go p.readOutput(stdout)
	exited := child.RunAsync(func() {
		_ = cmd.Wait() // ProcessState has the same information
		_ = stdoutWriter.Close()
	})
	p.conn.Process.SetCleanup(func() {
		// SIGTERM lets pi end its tools and run the shutdown handlers of its extensions.
		p.isExiting.Store(true)
		if cmd.Process.Signal(syscall.SIGTERM) != nil || !child.WaitForClose(exited, shutdownTimeout) {
			_ = cmd.Process.Kill() // it may have exited
		}
	})
	return nil
}

// exitAs ends the proxy in the way that pi ended.
func (p *proxy) exitAs(state *os.ProcessState) {
	p.endPrompt()
	p.conn.Injector.Release()
	if signal := child.GetExitSignal(state); signal != "" {
		p.conn.Process.Kill(signal)
	} else if state.ExitCode() == 0 && p.hasStdinEnded {
		p.conn.Process.ExitAfterStdin(io.EOF)
	}
	p.conn.Process.Exit(state.ExitCode())
}

func (p *proxy) acceptCommands(lines []string) {
	for _, line := range lines {
		p.conn.Enqueue(func() { p.serveCommand(record.ParseCommand(line)) })
	}
}

// waitForAdmission keeps commands in order. None reaches a pi whose extension has not confirmed that it is in place.
func (p *proxy) waitForAdmission() {
	p.conn.WaitUntil(func() bool { return p.hasSession && !p.isBlocked })
}

func (p *proxy) closeStdin(err error) {
	if errors.Is(err, wire.ErrLineTooLong) || errors.Is(err, wire.ErrTooDeep) {
		p.conn.Process.ExitAfterStdin(err)
	}
	p.waitForAdmission()
	p.hasStdinEnded = true
	p.stdinQueue.Add(func() { _ = p.stdin.Close() })
}

func (p *proxy) forwardCommand(c *record.Command) {
	if c.Name != wire.CmdUIResponse {
		p.pending = append(p.pending, c)
	}
	p.stdinQueue.Add(func() { _, _ = io.WriteString(p.stdin, c.Line+"\n") }) // the exit of pi is reported instead
}

// serveCommand forwards c, unless a fault or the scenario responds to it.
func (p *proxy) serveCommand(c *record.Command) {
	p.waitForAdmission()
	name, _, _ := strings.Cut(c.Get("message").Str, " ")
	isSlashCommand := strings.HasPrefix(name, "/") && slices.Contains(p.commandNames, name[1:])
	startsTurn := c.Name == wire.CmdPrompt && c.IsMessage() && !isSlashCommand && !p.state.IsStreaming()
	if !p.passesFaults(c, startsTurn) {
		return
	}
	if !wire.IsQuery(c.Name) && c.Name != wire.CmdUIResponse {
		p.checkExpected(c)
	}
	configured := p.selectResponse(c)
	switch {
	case configured.Error != "":
		p.fail(c, configured.Error)
		return
	case c.Name == wire.CmdBash:
		p.bashOutcomes = append(p.bashOutcomes, record.ApplyPatch(wire.Raw(configured.Data), wire.Raw(configured.Merge)))
		c.DataPatch = p.bashOutcomes[len(p.bashOutcomes)-1]
	case configured.Data != "":
		p.conn.Respond(c.EncodeResponse(wire.Raw(configured.Data), nil))
		return
	case startsTurn:
		p.playPrompt(c)
		return
	case c.Name == wire.CmdUIResponse:
		p.conn.CloseDialog(c)
	case c.Name == wire.CmdSetModel:
		p.enableProvider(c.Get("provider").Str)
	case c.Name == wire.CmdAbort && p.conn.IgnoresAbort():
		p.conn.CountAbort()
		p.conn.Respond(c.EncodeResponse("", nil))
		return
	case c.Name == wire.CmdAbort || c.Name == wire.CmdCompact || c.ReplacesSession():
		p.state.Run.Abort.IsSignalled = p.state.IsStreaming()
		p.conn.CountAbort()
	}
	p.forwardCommand(c)
}

// takePending removes and returns the forwarded command that response is for, or nil.
func (p *proxy) takePending(response string) *record.Command {
	index := slices.IndexFunc(p.pending, func(c *record.Command) bool {
		return js.Reencode(c.ID) == record.GetRaw(response, "id") && c.Name == wire.StringAt(response, "command")
	})
	if index < 0 {
		return nil
	}
	command := p.pending[index]
	p.pending = slices.Delete(p.pending, index, index+1)
	return command
}
