package recorder

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/pirig/pirig/transcript"
	"github.com/pirig/pirig/wire"
)

// pipes are our ends of pi's standard streams.
type pipes struct{ stdin, stdout, stderr *os.File }

func (p pipes) close() {
	for _, f := range []*os.File{p.stdin, p.stdout, p.stderr} {
		_ = f.Close()
	}
}

// start uses its own pipes because those of os/exec are closed by Wait, read or not.
func start(cmd *exec.Cmd) (ours pipes, err error) {
	var theirs pipes
	var errs [3]error
	theirs.stdin, ours.stdin, errs[0] = os.Pipe()
	ours.stdout, theirs.stdout, errs[1] = outputPipe()
	ours.stderr, theirs.stderr, errs[2] = outputPipe()
	defer theirs.close()
	if err = errors.Join(errs[:]...); err == nil {
		widen(ours.stdout)
		cmd.Stdin, cmd.Stdout, cmd.Stderr = theirs.stdin, theirs.stdout, theirs.stderr
		err = cmd.Start()
	}
	if err != nil {
		ours.close()
	}
	return ours, err
}

// grace is how long a stream may stay open after pi has exited, and the reverse.
const grace = 100 * time.Millisecond

// ErrOutputLost is wrapped by the error of [Run] if a write to [Options.Stdout] or [Options.Stderr]
// failed. A pipe that the client has closed is no such failure: pi's own pipe is then closed.
var ErrOutputLost = errors.New("pi's output is incomplete")

// checkOutputError converts the error of a write to the client into nil or [ErrOutputLost].
func checkOutputError(err error) error {
	if err == nil || errors.Is(err, io.ErrClosedPipe) || isBrokenPipe(err) {
		return nil
	}
	return fmt.Errorf("%w: %w", ErrOutputLost, err)
}

// proxy forwards all streams and signals until pi has exited and its output is delivered.
func (r *recording) proxy(cmd *exec.Cmd, p pipes) (Result, error) {
	exited, done := make(chan struct{}), make(chan struct{})
	closeStdout := sync.OnceFunc(func() {
		if c, ok := r.opts.Stdout.(io.Closer); ok {
			_ = c.Close()
		}
	})
	defer closeStdout()

	go func() {
		if r.copyLines(transcript.In, &lateTee{src: cmp.Or[io.Reader](r.opts.Stdin, strings.NewReader("")), dst: p.stdin}) == nil {
			r.add(transcript.Entry{Kind: transcript.EOF})
		}
		_ = p.stdin.Close()
	}()
	var output, signals sync.WaitGroup
	var stdoutErr, stderrErr error
	output.Go(func() {
		stdoutErr = r.copyLines(transcript.Out, &lateTee{
			src: &drain{pipe: p.stdout, exited: exited}, dst: cmp.Or(r.opts.Stdout, io.Discard),
			written: sync.OnceValue(func() io.Reader { return io.LimitReader(p.stdout, unread(p.stdout)) }),
		})
		_ = p.stdout.Close() // if the client has exited, pi's next write fails
		select {
		case <-exited: // the client sees the end once the file is complete
		case <-time.After(grace):
			closeStdout()
		}
	})
	output.Go(func() {
		_, stderrErr = io.Copy(io.MultiWriter(stderrWriter{r}, cmp.Or(r.opts.Stderr, io.Discard)), &drain{pipe: p.stderr, exited: exited})
		_ = p.stderr.Close()
	})
	signals.Go(func() { r.forwardSignals(cmd.Process, done) })

	_ = cmd.Wait() // the outcome is in ProcessState
	close(exited)
	output.Wait()
	close(done)
	signals.Wait()

	result := Result{Code: cmd.ProcessState.ExitCode()}
	exit := transcript.Entry{Kind: transcript.Exit, Code: result.Code}
	if status, ok := cmd.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		result = Result{Code: 128 + int(status.Signal()), Signal: status.Signal()}
		exit.Data = signalName(result.Signal)
	}
	r.add(exit)
	return result, cmp.Or(checkOutputError(stdoutErr), checkOutputError(stderrErr))
}

func (r *recording) forwardSignals(pi *os.Process, done <-chan struct{}) {
	for signals := r.opts.Signals; ; {
		select {
		case sig, ok := <-signals:
			if !ok {
				return
			}
			r.add(transcript.Entry{Kind: transcript.Signal, Data: signalName(sig)})
			_ = pi.Signal(sig) // it may have exited
		case <-done:
			return
		}
	}
}

// copyLines records each line that passes through t before its end is passed
// on. It returns the write error of the destination, or nil if the source ended.
func (r *recording) copyLines(kind transcript.Kind, t *lateTee) error {
	lines := wire.NewReader(t, r.opts.MaxLine)
	for {
		raw, err := lines.NextRaw()
		line := string(raw)
		if err == nil {
			err = wire.CheckDepth(line)
		}
		if err == nil {
			r.add(transcript.NewLine(kind, 0, line))
			continue
		}
		if errors.Is(err, wire.ErrLineTooLong) || errors.Is(err, wire.ErrTooDeep) {
			r.fail(fmt.Errorf("pi's std%s: %w", kind, err))
			_, _ = io.Copy(io.Discard, t)
		}
		return t.forward()
	}
}

// A lateTee passes on what was read when the next Read comes: by then every
// whole line in it has been recorded. Part of a line does not wait for the rest.
type lateTee struct {
	src io.Reader
	dst io.Writer
	// written, if set, gives what the source had written by the time that dst failed. That is still read.
	written func() io.Reader
	pending []byte
	err     error // of dst
}

func (t *lateTee) Read(p []byte) (int, error) {
	if err := t.forward(); err != nil && t.written != nil {
		return t.written().Read(p)
	} else if err != nil {
		return 0, err
	}
	n, err := t.src.Read(p)
	t.pending = append(t.pending, p[:n]...)
	return n, err
}

func (t *lateTee) forward() error {
	if t.err == nil && len(t.pending) > 0 {
		_, t.err = t.dst.Write(t.pending)
	}
	t.pending = t.pending[:0]
	return t.err
}

type stderrWriter struct{ *recording }

func (w stderrWriter) Write(p []byte) (int, error) {
	w.add(transcript.Entry{Kind: transcript.Err, Data: string(p)})
	return len(p), nil
}

// A drain reads one of pi's output pipes. Once pi has exited it gives what is
// left, however slow the client, but does not wait for a grandchild that holds the pipe.
type drain struct {
	pipe   *os.File
	exited <-chan struct{}
	late   int           // bytes read since the exit
	waited time.Duration // time spent waiting for them
}

// maxPipe is the most that a pipe holds.
const maxPipe = 1 << 20

func (d *drain) Read(p []byte) (int, error) {
	for d.late <= maxPipe && d.waited < 3*grace {
		begin := time.Now()
		n, err := readWithin(d.pipe, p, grace)
		select {
		case <-d.exited:
			// Capped, so that a stalled machine does not pass for an empty pipe.
			d.late, d.waited = d.late+n, d.waited+min(time.Since(begin), grace)
		default:
		}
		if !errors.Is(err, os.ErrDeadlineExceeded) {
			return n, err
		}
	}
	return 0, io.EOF
}
