package process

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"strconv"
	"syscall"
	"time"

	"github.com/pirig/pirig/transcript"
)

const (
	// DefaultExitDelay is the default of [Process.ExitDelay].
	DefaultExitDelay = 45 * time.Second
	// EnvExitDelay sets [Process.ExitDelay], for a grader that would mistake the fake's own exit for the client's cleanup.
	EnvExitDelay = "FAKEPI_INTERNAL_EXIT_DELAY"
	// EnvOrphan makes the program run [RunOrphan] with the variable's value.
	EnvOrphan = "FAKEPI_INTERNAL_ORPHAN"
	// signalBase plus a signal's number is the exit status that reports the signal.
	signalBase = 128
)

func getSignalNumber(name string) syscall.Signal {
	return cmp.Or(map[string]syscall.Signal{
		"SIGHUP": syscall.SIGHUP, "SIGINT": syscall.SIGINT, "SIGABRT": syscall.SIGABRT, "SIGSEGV": syscall.SIGSEGV, "SIGTERM": syscall.SIGTERM,
	}[name], syscall.SIGKILL)
}

// handleSignals exits with a status, as pi does, even while a write to stdout blocks.
func (p *Process) handleSignals() {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGTERM, syscall.SIGHUP)
	for received := range signals {
		name := "SIGTERM"
		if received == syscall.SIGHUP {
			name = "SIGHUP"
		}
		p.log(transcript.Entry{Kind: transcript.Signal, Data: name})
		if !p.ignoresTerm.Load() {
			status := signalBase + int(getSignalNumber(name))
			p.finish(transcript.Entry{Kind: transcript.Exit, Code: status}, true)
			os.Exit(status)
		}
	}
}

// Kill ends the process by the named signal. It does not return.
func (p *Process) Kill(signalName string) {
	p.Flush()
	p.finish(transcript.Entry{Kind: transcript.Exit, Data: signalName}, false)
	if p.SelfArgv != nil {
		raiseSignal(getSignalNumber(signalName))
	}
	panic(exitStatus(signalBase + int(getSignalNumber(signalName))))
}

// IgnoreTermination makes the process survive SIGTERM and the end of stdin.
func (p *Process) IgnoreTermination() { p.ignoresTerm.Store(true) }

// Block flushes stdout and runs no task for duration.
func (p *Process) Block(duration time.Duration) {
	p.Flush()
	select {
	case <-time.After(duration):
	case <-p.Context.Done():
		p.endByContext()
	}
}

// Freeze stops all input and output, and exits [Process.ExitDelay] after the client has closed stdin.
func (p *Process) Freeze() {
	for p.SelfArgv == nil || !isStdinClosed() {
		p.Block(time.Second)
	}
	p.Block(p.ExitDelay)
	p.Exit(1)
}

// StartOrphan starts a child process that keeps the three standard streams open.
func (p *Process) StartOrphan() {
	p.startChild(func(child *exec.Cmd) { child.Stdin, child.Stdout, child.Stderr = os.Stdin, os.Stdout, os.Stderr })
}

// StartDetachedTool starts a child process in its own process group, as pi's bash tool does.
func (p *Process) StartDetachedTool() { p.startChild(detachChild) }

func (p *Process) startChild(configure func(*exec.Cmd)) {
	p.Flush()
	if p.SelfArgv == nil {
		return
	}
	child := exec.Command(p.SelfArgv[0], p.SelfArgv[1:]...)
	child.Env = append(os.Environ(), EnvOrphan+"="+p.ExitDelay.String())
	configure(child)
	if err := child.Start(); err != nil {
		p.Fail(ExitBadSetting, fmt.Errorf("cannot start the orphan process: %w", err))
	}
	p.AddNote(transcript.NoteChild, strconv.Itoa(child.Process.Pid))
}

// RunOrphan is the main function of the children that [Process.StartOrphan] and [Process.StartDetachedTool] start.
func RunOrphan(exitDelay string) { time.Sleep(ParseExitDelay(exitDelay)) }

// ParseExitDelay returns the duration in text, or [DefaultExitDelay] if text is empty.
func ParseExitDelay(text string) time.Duration {
	delay, _ := time.ParseDuration(text) // pirig wrote it
	return cmp.Or(delay, DefaultExitDelay)
}
