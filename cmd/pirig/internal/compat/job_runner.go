package compat

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/pirig/pirig/internal/realpi"
	"github.com/pirig/pirig/transcript"
)

// A jobRunner runs jobs concurrently, with a timeout that grows with the start-up time of pi.
type jobRunner struct {
	minTimeout     time.Duration
	maxConcurrency int

	mu             sync.Mutex
	maxStartupTime time.Duration // the longest time to a first line; 0 until pi has written one
	hasNoOutput    bool          // a conversation timed out with no line
}

const (
	startupTimeFactor    = 10                     // a step may take this many times the longest start-up time
	initialTimeoutFactor = 3                      // until pi has been timed, it gets this many timeouts
	noOutputTimeout      = 250 * time.Millisecond // for a program that has exceeded those without any output
)

func (p *jobRunner) computeTimeout() time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case p.maxStartupTime > 0:
		return max(p.minTimeout, startupTimeFactor*p.maxStartupTime)
	case p.hasNoOutput:
		return min(p.minTimeout, noOutputTimeout)
	}
	return initialTimeoutFactor * p.minTimeout
}

func (p *jobRunner) observeStartup(r Run) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if i := slices.IndexFunc(r.Transcript.Entries, func(e transcript.Entry) bool { return e.Kind == transcript.Out }); i >= 0 {
		p.maxStartupTime = max(p.maxStartupTime, r.Transcript.Entries[i].At, 1)
	} else if errors.Is(r.Err, realpi.ErrHung) {
		p.hasNoOutput = true
	}
}

// A job is one process of pi. do reports whether more time might have helped.
type job struct {
	name string
	do   func(ctx context.Context, timeout time.Duration) (late bool, err error)
}

// run does the jobs. One that was late is done once more if pi has since turned out to need longer than it was given.
func (p *jobRunner) run(ctx context.Context, jobs []job, progress func(done, total int, last string)) error {
	var done atomic.Int64
	lateAfter := make([]time.Duration, len(jobs))
	for _, again := range []bool{false, true} {
		group, ctx := errgroup.WithContext(ctx)
		group.SetLimit(p.maxConcurrency)
		for i, j := range jobs {
			group.Go(func() error {
				timeout := p.computeTimeout()
				if ctx.Err() != nil || again && (lateAfter[i] == 0 || lateAfter[i] >= timeout) {
					return context.Cause(ctx)
				}
				late, err := j.do(ctx, timeout)
				if late {
					lateAfter[i] = timeout
				}
				if progress != nil && !again {
					progress(int(done.Add(1)), len(jobs), j.name)
				}
				return errors.Join(err, context.Cause(ctx))
			})
		}
		if err := group.Wait(); err != nil {
			return err
		}
	}
	return nil
}
