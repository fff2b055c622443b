package conform

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/pirig/pirig/internal/process"
	"github.com/pirig/pirig/internal/sandbox"
	"github.com/pirig/pirig/internal/sys/child"
	"github.com/pirig/pirig/replay"
	"github.com/pirig/pirig/replay/fault"
)

// A caseRun is one run of the adapter on one case.
type caseRun struct {
	*grader
	Case
	pi *target
	// isRetry is set for the second run of a case, in which every delay is long enough for a slow adapter.
	isRetry bool
	// hasUsedShortDelay is set once the run has proceeded after a delay that a retry would extend.
	hasUsedShortDelay bool

	releaseSlot func() // of the [startLimiter]
	piSandbox   *sandbox.Sandbox
	journal     journal
	adapter     *adapter
	limit       time.Time     // for the whole caseRun
	latency     time.Duration // the longest wait for the adapter while pi had nothing to do
	err         error         // of the rig, not of the adapter
}

// The factors of the hang timeout.
const (
	timerFactor = 3 // where a correct adapter may use a timer of its own
	// marginFactor is the ratio of the hang timeout to the time that a correct adapter is expected to need.
	marginFactor = 3
	// loadFactor times the plain case's duration is how long an adapter may take to start, with other cases running beside it.
	loadFactor = 10
)

// computeHangTimeout returns how long there may be no activity before the adapter counts as hung.
func (t *caseRun) computeHangTimeout() time.Duration {
	if t.Name == Plain && !t.journal.finished {
		return t.Timeout
	}
	wait, usual := t.Grace, t.pi.plainDuration
	if t.Name == Plain || t.has(func(r rule) bool { return r.timer || r.heavy }) {
		wait *= timerFactor
	}
	if t.journal.finished && t.pi.backend.IsReal() { // most of the plain case is pi's start-up, which is over
		wait += min(usual, timerFactor*(t.pi.plainLatency+t.Grace))
	} else {
		wait += usual
	}
	switch {
	case t.has(func(r rule) bool { return r.optIn }):
		wait += t.IdleTimeout + timerFactor*t.Grace // and then it closes a pi that may not respond
	case t.journal.finished:
	case t.journal.working:
		wait += t.delays() + t.Grace
	default:
		wait += t.delays() + loadFactor*usual
	}
	return marginFactor * wait
}

// computeDelay returns how long to wait for an action that a correct adapter may omit. Only a retry adds the margin.
func (t *caseRun) computeDelay() time.Duration {
	if t.isRetry {
		return t.computeHangTimeout()
	}
	return t.computeHangTimeout() / marginFactor
}

// The poll interval is a fraction of the time since the last activity, within these bounds.
const minPollInterval, maxPollInterval, pollFraction = 10 * time.Millisecond, 100 * time.Millisecond, 10

// waitUntil follows the journal until done is true, or until the hang timeout expires. wake triggers a poll at once.
func (t *caseRun) waitUntil(ctx context.Context, wake <-chan struct{}, done func() bool) (ok bool, waited time.Duration) {
	return t.waitWithTimeout(ctx, wake, done, t.computeHangTimeout)
}

// waitWithTimeout is [caseRun.waitUntil] with computeTimeout as the longest time without activity.
func (t *caseRun) waitWithTimeout(ctx context.Context, wake <-chan struct{}, done func() bool, computeTimeout func() time.Duration) (ok bool, waited time.Duration) {
	since, steps, ticks, treeTicks := time.Now(), t.journal.steps, 0, 0
	for t.err == nil {
		if t.err = t.journal.update(); t.journal.steps != steps {
			since, steps = time.Now(), t.journal.steps
		}
		if t.journal.working && !t.journal.finished { // the fake's own slowness is not the adapter's
			if now := child.SumCPUTicks(t.journal.pids); now != ticks {
				since, ticks = time.Now(), now
			}
		}
		if t.journal.finished {
			t.releaseSlot()
			t.latency = max(t.latency, time.Since(since))
		}
		if done() {
			return true, 0
		}
		if time.Since(since) > computeTimeout() {
			if now := t.sumExpectedCPUTicks(); now != 0 && now != treeTicks {
				since, treeTicks = time.Now(), now
			}
		}
		if waited = time.Since(since); waited > computeTimeout() || time.Now().After(t.limit.Add(computeTimeout())) {
			break
		}
		select {
		case <-wake:
		case <-time.After(min(max(waited/pollFraction, minPollInterval), maxPollInterval)):
		case <-ctx.Done():
			t.err = context.Cause(ctx)
		}
	}
	return false, waited
}

// describeTimeout describes a wait that has timed out.
func (t *caseRun) describeTimeout(description string, waited time.Duration) string {
	switch {
	case waited < t.computeHangTimeout():
		return fmt.Sprintf("%s within --timeout (%v)", description, t.Timeout)
	case t.journal.finished:
		return fmt.Sprintf("%s %.1fs after pi had finished", description, waited.Seconds())
	}
	return fmt.Sprintf("%s, and nothing had happened for %.1fs", description, waited.Seconds())
}

// deathPace spaces the records of a pi that is to die, so that the adapter has read the ack by then, as it would have from real pi.
const deathPace = 40 * time.Millisecond

// installFaults gives these faults to each pi that starts from now on.
func (t *caseRun) installFaults(faults []string) error {
	// A process that pi leaves must outlast every wait of this run. Otherwise its own exit would pass for the adapter's cleanup.
	exitDelay := max(process.DefaultExitDelay, t.Timeout+marginFactor*t.computeHangTimeout())
	env := append(t.getSettings(t.Case, t.pi, faults), process.EnvExitDelay+"="+exitDelay.String())
	if slices.ContainsFunc(t.faults(), func(f *fault.Fault) bool { return f.Group == fault.Process && f.End == fault.Error }) {
		env = append(env, replay.EnvPace+"="+deathPace.String())
	}
	return t.piSandbox.Install(t.workspace.fake, env)
}

// run runs the adapter, and leaves no process and no file behind.
func (t *caseRun) run(ctx context.Context) (o *observation, err error) {
	dir, err := os.MkdirTemp(t.workspace.dir, "case-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir) // the workspace's removal reports what is left
	if t.piSandbox, err = sandbox.New(dir); err != nil {
		return nil, err
	}
	t.piSandbox.Backend = t.pi.backend
	home := filepath.Join(dir, "home")
	t.journal.dir, t.limit = t.piSandbox.Journal, time.Now().Add(t.Timeout)
	t.Faults = slices.Clone(t.Faults)
	for i, f := range t.faults() {
		if t.isRetry && rules[f.Name].between && t.Faults[i] == f.Name {
			t.Faults[i] += ":delay=" + (marginFactor * t.Grace).String() // well after the turn, however slow the adapter is
		}
	}
	if err := errors.Join(os.Mkdir(home, 0o700), t.installFaults(t.Faults)); err != nil {
		return nil, err
	}
	defer t.journal.close()

	driver := t.createDriver(home)
	cmd, err := t.workspace.adapterCommand(t.Case, home, t.piSandbox)
	if err != nil {
		return nil, err
	}
	var stdout capture
	readOutput := driver.readOutput
	if len(t.RealPis) > 1 {
		readOutput = func(r io.Reader) { driver.readOutput(io.TeeReader(r, &stdout)) }
	}
	if t.adapter, err = startAdapter(cmd, readOutput); err != nil {
		return nil, err
	}
	o = &observation{}
	driver.runTurns(ctx, o)
	if t.adapter.HasExited() {
		t.waitUntil(ctx, nil, func() bool {
			o.remainingProcessCount = len(t.piSandbox.Living(t.journal.pids))
			if o.remainingProcessCount > 0 {
				return false
			}
			o.remainingDescendants = t.adapter.ListTree()
			return len(o.remainingDescendants) == 0
		})
	}
	o.pi = t.journal.facts
	t.adapter.KillTree()
	t.updateJournal()
	t.piSandbox.Kill(t.journal.pids)
	t.adapter.Close()
	o.stderr = t.adapter.stderr.String()
	driver.completeObservation(o)
	o.output = normalizeOutput(stdout.String(), t.createReplacer(dir))
	return o, cmp.Or(t.err, t.keepJournal())
}

// createReplacer replaces the names that differ between two runs of a case in directory, also within an encoded path.
func (t *caseRun) createReplacer(directory string) *strings.Replacer {
	return strings.NewReplacer(filepath.Base(t.workspace.dir), "<run>", filepath.Base(directory), "<case>", t.pi.version.String(), "<version>")
}

// sumExpectedCPUTicks returns the processor time of the processes that are expected to be busy: real pi until
// it has finished, and the adapter in a case with a large input. It is too expensive for every poll.
func (t *caseRun) sumExpectedCPUTicks() int {
	isHeavy := t.has(func(r rule) bool { return r.heavy })
	if !isHeavy && (!t.pi.backend.IsReal() || !t.journal.started || t.journal.finished) {
		return 0
	}
	var pids []int
	for _, member := range t.adapter.ListTree() {
		if isHeavy || member.PID != t.adapter.cmd.Process.Pid {
			pids = append(pids, member.PID)
		}
	}
	return child.SumCPUTicks(pids)
}

func (t *caseRun) updateJournal() { t.err = cmp.Or(t.err, t.journal.update()) }

func (t *caseRun) keepJournal() error {
	if t.Journal == "" {
		return nil
	}
	return os.CopyFS(filepath.Join(t.Journal, t.pi.name, t.Name), os.DirFS(t.journal.dir))
}
