package process

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"time"
	"unicode/utf8"

	"github.com/pirig/pirig/transcript"
	"github.com/pirig/pirig/wire"
)

// Framing says how records become writes. The zero Framing is pi's.
type Framing struct {
	CRLF      bool
	WriteSize int  // the size of each write, if not 0
	Coalesce  bool // nothing is written until the process waits for the client
}

const (
	pipeSize = 64 << 10
	// bufferSize lets one write fill half of a pipe while the client reads the other half.
	bufferSize = pipeSize / 2
	// The first writes of a split record are delayed, so that a reader receives them separately.
	delayedWriteCount, writeDelay = 8, 20 * time.Microsecond
)

// SetFraming applies framing to the lines that are written from now on.
func (p *Process) SetFraming(framing Framing) {
	if framing != p.framing {
		p.Flush()
		p.framing = framing
	}
}

// WriteLine writes one line to stdout.
func (p *Process) WriteLine(line string) {
	ending := transcript.LF
	if p.framing.CRLF {
		ending = transcript.CRLF
	}
	p.WriteWithEnding(line, ending)
}

// WriteWithEnding writes text to stdout, followed by ending.
func (p *Process) WriteWithEnding(text string, ending transcript.Ending) {
	if p.stdoutClosed {
		return
	}
	p.log(transcript.Entry{Kind: transcript.Out, Data: text, End: ending})
	if len(p.buffer)+len(text) >= bufferSize {
		p.EndWrite()
	}
	p.buffer = append(append(p.buffer, text...), ending.String()...)
	if p.framing.WriteSize > 0 {
		p.EndWrite()
	}
}

// EndWrite is [Process.Flush], unless the framing coalesces writes.
func (p *Process) EndWrite() {
	if !p.framing.Coalesce {
		p.Flush()
	}
}

// Flush writes the buffered output. Like pi, it blocks while the client does not read.
func (p *Process) Flush() {
	data, writeSize := p.buffer, p.framing.WriteSize
	p.buffer = p.buffer[:0]
	for writeCount := 0; len(data) > 0; writeCount++ {
		n, err := p.Stdout.Write(data[:min(len(data), cmp.Or(writeSize, len(data)))])
		if err != nil {
			p.Exit(1)
		}
		data = data[n:]
		splitsCharacter := len(data) > 0 && !utf8.RuneStart(data[0])
		if writeSize > 0 && (writeCount < delayedWriteCount || splitsCharacter && writeCount < pipeSize) {
			sleepBriefly(writeDelay)
		}
	}
}

// WriteStderr writes text to stderr, after the output that precedes it.
func (p *Process) WriteStderr(text string) {
	p.Flush()
	p.log(transcript.Entry{Kind: transcript.Err, Data: text})
	_, _ = io.WriteString(p.Stderr, text) // pi also continues when stderr is closed
}

// CloseStdout closes stdout. Later output is discarded.
func (p *Process) CloseStdout() {
	p.Flush()
	closeStream(p.Stdout)
	p.stdoutClosed = true
}

// CloseStdin closes stdin without ending the process. That can no longer see its client exit, so it exits after [Process.ExitDelay].
func (p *Process) CloseStdin() {
	p.stdinClosed = true
	closeStream(p.Stdin)
	p.Scheduler.StartAfter(p.ExitDelay, func() { p.Exit(1) })
}

// ReadStdin suspends the calling task until stdin ends, and returns its content.
func (p *Process) ReadStdin() ([]byte, error) { return p.waitForRead(io.ReadAll) }

// ReadStdinLine waits for a line of stdin. Like Node's readline, it discards what arrived in the same read.
func (p *Process) ReadStdinLine() ([]byte, error) {
	return p.waitForRead(func(stdin io.Reader) ([]byte, error) { return bufio.NewReader(stdin).ReadBytes('\n') })
}

func (p *Process) waitForRead(read func(io.Reader) ([]byte, error)) (data []byte, err error) {
	done := false
	go func() {
		data, err = read(p.Stdin)
		p.Scheduler.Post(func() { done = true })
	}()
	p.Scheduler.WaitUntil(func() bool { return done })
	return data, err
}

// ReadCommands starts a task that calls handleBatch for the lines that each read of stdin completes, and one that
// calls handleEnd after the last line. The reading goroutine ends when a read returns after the process has exited.
func (p *Process) ReadCommands(handleBatch func(lines []string), handleEnd func(error)) {
	p.Stdin = makeInterruptible(p.Stdin)
	go func() {
		reader := wire.NewReader(p.Stdin, 0)
		for {
			entries, err := readBatch(reader)
			isRunning := p.Scheduler.Post(func() {
				lines := make([]string, len(entries))
				for i, entry := range entries {
					p.log(entry)
					lines[i] = entry.Data
				}
				handleBatch(lines)
				if err != nil && !p.stdinClosed {
					p.Scheduler.Enqueue(func() { handleEnd(err) })
				}
			})
			if err != nil || !isRunning {
				return
			}
		}
	}()
}

func readBatch(reader *wire.Reader) (entries []transcript.Entry, err error) {
	for len(entries) == 0 || reader.Ready() {
		raw, err := reader.NextRaw()
		entry := transcript.NewLine(transcript.In, 0, string(raw))
		if err = cmp.Or(err, wire.CheckDepth(entry.Data)); err != nil {
			return entries, err
		}
		entries = append(entries, entry)
	}
	return entries, nil
}

// ExitAfterStdin exits as pi does when stdin ends with err. It does not return.
func (p *Process) ExitAfterStdin(err error) {
	if errors.Is(err, wire.ErrLineTooLong) || errors.Is(err, wire.ErrTooDeep) {
		p.Fail(ExitBadSetting, fmt.Errorf("cannot read a command: %w", err))
	}
	p.log(transcript.Entry{Kind: transcript.EOF})
	if p.ignoresTerm.Load() {
		p.Block(p.ExitDelay)
	}
	p.Exit(0)
}
