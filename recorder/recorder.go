// Package recorder stands between a client and pi, and writes what passes to a
// transcript. Bytes, signals and the exit status pass unchanged; only the file is
// scrubbed. A client that does not read stops pi, once the pipes between them are full.
package recorder

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/pirig/pirig/internal/pi/args"
	"github.com/pirig/pirig/internal/scrub"
	"github.com/pirig/pirig/internal/sys/safefile"
	"github.com/pirig/pirig/transcript"
)

// Options say what to run and where to record it. Command and Output are required.
type Options struct {
	Command []string // pi's program, and any arguments that are not pi's own, as in {"node", "cli.js"}
	Args    []string // pi's arguments
	Env     []string // nil means this process's
	Dir     string   // "" means this process's
	Version string   // pi's version; "" means that it is read from pi's package, or else asked for

	// Stdin, Stdout and Stderr are the client's ends; nil is the null device. If
	// Stdout is an [io.Closer], it is closed when pi closes its own or exits. A Read
	// of Stdin that is pending when pi exits is abandoned.
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// Signals are recorded and sent on to pi.
	Signals <-chan os.Signal

	// Output is the transcript's file. A directory, or a name that ends in a
	// separator, gets a new file for each process.
	Output   string
	Force    bool             // replace an existing file
	NoScrub  bool             // keep secrets, paths and prompt text
	Patterns []*regexp.Regexp // further secrets: the first group, or else the whole match
	MaxLine  int              // the longest line that is recorded; 0 is [wire.DefaultMaxLine]

	// OnError is called as soon as recording fails. The conversation goes on.
	OnError func(error)
}

// A Result says how pi ended and what was recorded.
type Result struct {
	Path    string    // the transcript, or "" if nothing was recorded
	Code    int       // pi's exit status, or 128 plus the number of Signal
	Signal  os.Signal // the signal that killed pi, or nil
	Summary string    // what was scrubbed, without the values
}

// Run runs pi to its end and records it. Cancelling ctx kills pi. How pi ended
// is in the Result and is no error. If the disk fills, or a line is above the
// limits of package wire, recording stops, the conversation goes on, and the error
// is returned beside a full Result. A call that holds no conversation, such as
// "pi --version", is passed through and leaves no file.
func Run(ctx context.Context, o Options) (Result, error) {
	if len(o.Command) == 0 || o.Output == "" {
		return Result{}, errors.New("recorder: Options.Command and Options.Output are required")
	}
	path := o.Output
	if info, err := os.Stat(path); os.IsPathSeparator(path[len(path)-1]) || err == nil && info.IsDir() {
		path = scrub.ProcessFile(path)
	}
	converses := args.Parse(o.Args).StartsSession()
	var installDir, version string
	if converses {
		if err := safefile.CheckFree(path); err != nil && !o.Force {
			return Result{}, err
		}
		installDir, version = identify(ctx, o)
	}
	cmd := o.command(ctx, o.Args...)

	// Linux kills pi when the thread that started it ends.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	r := &recording{opts: o, start: time.Now()}
	pipes, err := start(cmd)
	if err != nil {
		return Result{}, fmt.Errorf("cannot start pi: %w", err)
	}
	defer pipes.close()
	if r.stopped = !converses; r.stopped {
		return r.proxy(cmd, pipes)
	}

	// Only now, so that pi starts meanwhile and a failed start replaces no file.
	var scrubber *scrub.Scrubber
	if !o.NoScrub {
		cwd, _ := filepath.Abs(o.Dir)
		scrubber = scrub.New(scrub.Options{Env: cmd.Environ(), Args: o.Args, Cwd: cwd, InstallDir: installDir, Patterns: o.Patterns})
	}
	r.file, err = scrub.Create(path, o.Force, transcript.Header{Pi: version, Argv: o.Args}, scrubber)
	if errors.Is(err, syscall.ENOSPC) {
		r.fail(err)
	} else if err != nil {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		return Result{}, err
	}

	result, outputErr := r.proxy(cmd, pipes)
	result.Path = path
	if scrubber != nil {
		result.Summary = scrubber.Summary()
	}
	return result, errors.Join(r.err, outputErr)
}

func (o Options) command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, o.Command[0], slices.Concat(o.Command[1:], args)...)
	cmd.Env, cmd.Dir = o.Env, o.Dir
	dieWithParent(cmd)
	return cmd
}

// A recording is the file's side of a run.
type recording struct {
	opts  Options
	start time.Time

	mu      sync.Mutex
	file    *scrub.Writer
	stopped bool
	err     error
}

func (r *recording) add(e transcript.Entry) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.stopped {
		return
	}
	e.At = time.Since(r.start)
	if err := r.file.Write(e); err != nil || e.Kind == transcript.Exit {
		r.stopLocked(err)
	}
}

func (r *recording) fail(err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.stopped {
		r.stopLocked(err)
	}
}

func (r *recording) stopLocked(cause error) {
	r.stopped = true
	if r.file != nil {
		cause = cmp.Or(cause, r.file.Close())
	}
	if cause == nil {
		return
	}
	r.err = fmt.Errorf("the recording is incomplete: %w", cause)
	if r.opts.OnError != nil {
		r.opts.OnError(r.err)
	}
}
