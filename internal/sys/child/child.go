// Package child runs a child process with pipes on its standard streams, and ends
// it together with its descendants.
//
// The owner of a [Process] calls [Process.KillGroup] or [Process.KillTree], also
// after a normal exit, and then [Process.Close].
package child

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync"
	"time"
)

// An ExitStatus describes how a process ended.
type ExitStatus struct {
	Code   int    // -1 if a signal ended the process
	Signal string // such as "SIGKILL", or ""
}

// A Process is a started child. Its methods are safe for concurrent use.
type Process struct {
	Stdin          io.WriteCloser
	Stdout, Stderr *Output
	// Exited is closed when the process has exited, even if a descendant still holds its pipes.
	Exited <-chan struct{}

	status    ExitStatus
	terminate func()
	killGroup func() // idempotent
	tree      *tree  // nil for [StartFunc]
}

// Start starts cmd in a new process group, or in a job object on Windows. It sets the
// standard streams of cmd, and calls its Wait method.
func Start(cmd *exec.Cmd) (*Process, error) {
	if _, err := os.Stat(cmd.Dir); cmd.Dir != "" && err != nil {
		return nil, fmt.Errorf("invalid working directory: %w", err) // the error of cmd.Start would name the program
	}
	// cmd.Wait closes the pipes of cmd.StdoutPipe and cmd.StderrPipe before they have been read.
	childStdin, stdin, stdinErr := os.Pipe()
	stdout, childStdout, stdoutErr := os.Pipe()
	stderr, childStderr, stderrErr := os.Pipe()
	defer closeAll(childStdin, childStdout, childStderr)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = childStdin, childStdout, childStderr
	p := &Process{Stdin: stdin, Stdout: newOutput(stdout), Stderr: newOutput(stderr), tree: newTree(cmd)}
	err := errors.Join(stdinErr, stdoutErr, stderrErr)
	if err == nil {
		p.terminate, p.killGroup, err = startGroup(cmd)
	}
	if err != nil {
		closeAll(stdin, stdout, stderr)
		return nil, err
	}
	p.tree.setRoot(cmd.Process.Pid)
	p.Exited = RunAsync(func() {
		_ = cmd.Wait() // ProcessState has the same information
		p.status = ExitStatus{cmd.ProcessState.ExitCode(), GetExitSignal(cmd.ProcessState)}
	})
	return p, nil
}

// StartFunc runs main on a goroutine as if it were a child process, with its result as
// the exit code. SIGTERM is the cancellation of ctx, and SIGKILL also closes the pipes.
func StartFunc(main func(ctx context.Context, stdin io.Reader, stdout io.WriteCloser, stderr io.Writer) int) *Process {
	childStdin, stdin := io.Pipe()
	stdout, childStdout := io.Pipe()
	stderr, childStderr := io.Pipe()
	ctx, cancel := context.WithCancel(context.Background())
	p := &Process{Stdin: stdin, Stdout: newOutput(stdout), Stderr: newOutput(stderr), terminate: cancel}
	p.killGroup = func() {
		cancel()
		closeAll(childStdin, childStdout, childStderr)
	}
	p.Exited = RunAsync(func() { p.status.Code = main(ctx, childStdin, childStdout, childStderr) })
	return p
}

// HasExited reports whether the process has exited.
func (p *Process) HasExited() bool { return WaitForClose(p.Exited, 0) }

// WaitForExit blocks until the process has exited, and returns its status.
func (p *Process) WaitForExit() ExitStatus {
	<-p.Exited
	return p.status
}

// Terminate sends SIGTERM to the process group, unless the process has exited, and
// waits up to timeout for the exit. Windows has no SIGTERM, so there it kills the job.
func (p *Process) Terminate(timeout time.Duration) {
	if !p.HasExited() {
		p.terminate()
		WaitForClose(p.Exited, timeout)
	}
}

// KillGroup kills the process group and waits for the exit. Descendants in other groups keep running.
func (p *Process) KillGroup() {
	p.killGroup()
	<-p.Exited
}

// KillTree is [Process.KillGroup] that also kills every process in [Process.ListTree].
func (p *Process) KillTree() {
	p.tree.kill()
	p.KillGroup()
}

// Close drains Stdout and Stderr, and closes all three pipes.
func (p *Process) Close() {
	var drains sync.WaitGroup
	drains.Go(p.Stdout.Drain)
	drains.Go(p.Stderr.Drain)
	drains.Wait()
	closeAll(p.Stdin)
}

// RunAsync calls f on a new goroutine, and closes the returned channel when f returns.
func RunAsync(f func()) <-chan struct{} {
	done := make(chan struct{})
	go func() {
		defer close(done)
		f()
	}()
	return done
}

// WaitForClose reports whether done is closed within timeout. A negative timeout never expires.
// It waits in slices, so that a suspension of this process, in which nothing can close done, uses up only one of them.
func WaitForClose(done <-chan struct{}, timeout time.Duration) bool {
	const sliceCount = 4
	if timeout < 0 {
		<-done
	}
	for range sliceCount {
		select {
		case <-done:
			return true
		case <-time.After(timeout / sliceCount):
		}
	}
	select { // done takes priority if both were ready
	case <-done:
		return true
	default:
		return false
	}
}

func closeAll(pipes ...io.Closer) {
	for _, pipe := range pipes {
		_ = pipe.Close() // a pipe has nothing to flush
	}
}
