// Package conform grades an adapter against the ways in which pi misbehaves.
//
// [Run] starts the adapter once for each [Case], on the fake or on real pi behind the proxy.
// A verdict rests on what the fake's journal says that pi did, and on the adapter's output.
package conform

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/pirig/pirig/internal/pi/args"
	"github.com/pirig/pirig/replay/fault"
	"github.com/pirig/pirig/scenario"
	"github.com/pirig/pirig/wire"
)

// Defaults of [Options].
const (
	DefaultGrace   = time.Second
	DefaultTimeout = 30 * time.Second
	DefaultSeed    = 1
)

// Options say what to grade. Zero durations and jobs are the defaults.
type Options struct {
	Command  []string // the adapter, with {prompt}, {pi} and {pi.js} still in it
	Contract Contract
	// Self is a program that is the fake when it is started as a shim's pi.
	Self     string
	Versions []wire.Version // of the fake
	RealPis  []RealPi       // if there are any, they replace Versions
	Cases    []Case         // the plain case is run even if it is not here
	Seed     int64
	API      string // the model's API in the cases that have none of their own. Default: [scenario.APICompletions]

	Grace   time.Duration // how long an adapter may take once pi has finished
	Timeout time.Duration // for one run of a case
	// IdleTimeout is the adapter's own. Cases that need it are skipped if it is 0.
	IdleTimeout time.Duration
	Jobs        int

	Journal  string // a directory in which to keep the journals, or ""
	Progress func(done, total int, name string)
}

type grader struct {
	Options
	workspace *workspace
	*redactor
	targets []*target
}

// Run grades the adapter. An error means that the rig failed or was interrupted.
func Run(ctx context.Context, opts Options) (report *Report, err error) {
	opts.Grace, opts.Timeout, opts.Jobs = cmp.Or(opts.Grace, DefaultGrace), cmp.Or(opts.Timeout, DefaultTimeout), cmp.Or(opts.Jobs, DefaultJobs())
	opts.API = cmp.Or(opts.API, scenario.APICompletions)
	g := &grader{Options: opts, redactor: newRedactor(opts.Command), targets: createTargets(&opts)}
	if g.workspace, err = newWorkspace(&opts); err != nil {
		return nil, errors.New(g.redactText(err.Error()))
	}
	defer func() {
		cleanupErr := os.RemoveAll(g.workspace.dir)
		if report != nil {
			report.CleanupError = cleanupErr
		} else {
			err = errors.Join(err, cleanupErr)
		}
	}()
	for _, pi := range g.targets {
		if err := pi.backend.Check(g.getSettings(Case{}, pi, nil)); err != nil {
			return nil, err
		}
	}
	started := time.Now()
	results, err := g.gradeAll(ctx)
	if err != nil {
		return nil, err
	}
	g.redactResults(results)
	opts.Command = g.redactedCommand
	return newReport(&opts, g.targets, results, time.Since(started)), nil
}

// gradeAll returns the results case by case, and within a case version by version.
func (g *grader) gradeAll(ctx context.Context) ([]Result, error) {
	cases := append([]Case{Cases()[0]}, slices.DeleteFunc(slices.Clone(g.Cases), func(c Case) bool { return c.Name == Plain })...)
	versions := len(g.targets)
	results := make([]Result, len(cases)*versions)
	var done atomic.Int64
	grade := func(ctx context.Context, i int, releaseSlot func()) (err error) {
		defer releaseSlot()
		c, pi := cases[i/versions], g.targets[i%versions]
		switch {
		case i > 0 && results[0].Problem == NeverStarted:
			results[i] = skipped(c, pi, "the adapter never started the fake")
		case i >= versions && results[i%versions].Verdict != Pass:
			results[i] = skipped(c, pi, "the plain turn failed")
		default:
			results[i], err = g.gradeAndShrink(ctx, c, pi, releaseSlot)
		}
		if g.Progress != nil {
			g.Progress(int(done.Add(1)), len(results), c.Name)
		}
		return err
	}
	starts := newStartLimiter()
	for i := range versions {
		if err := grade(ctx, i, starts.acquireSlot()); err != nil {
			return nil, err
		}
	}
	pool, ctx := errgroup.WithContext(ctx)
	pool.SetLimit(g.Jobs)
	for _, caseIndex := range getStartOrder(cases) {
		for i := caseIndex * versions; caseIndex > 0 && i < (caseIndex+1)*versions && ctx.Err() == nil; i++ {
			releaseSlot := starts.acquireSlot()
			pool.Go(func() error { return grade(ctx, i, releaseSlot) })
		}
	}
	interrupted := context.Cause(ctx)
	return results, cmp.Or(pool.Wait(), interrupted)
}

// getSkipReason says why a case cannot be run, or is "".
func (g *grader) getSkipReason(c Case, pi *target) string {
	if c.Name == npmShimCase.Name {
		return getNpmShimSkipReason()
	}
	mode := pi.mode
	for _, f := range c.faults() {
		switch r := rules[f.Name]; {
		case r.plainSkipReason != "" && g.Contract == ContractPlain:
			return r.plainSkipReason
		case r.optIn && g.IdleTimeout == 0:
			return "it needs the adapter's own timeout; pass that with --idle-timeout"
		case f.Needs&fault.NeedsRPC != 0 && mode != args.ModeRPC:
			return "it needs --mode rpc, and the adapter runs pi in " + string(mode) + " mode"
		case mode == args.ModeText && (f.Group == fault.Pipe || f.Get("code") == "0" || f.Name == "overflow-fails"):
			return "the adapter cannot detect this fault when pi is in text mode"
		case f.Get("at") == wire.TypeAgentSettled && !pi.version.Has(wire.AgentSettled):
			return fmt.Sprintf("pi %s has no %s", pi.name, wire.TypeAgentSettled)
		}
	}
	if c.Again && g.Contract == ContractPlain && !c.has(func(r rule) bool { return r.again }) {
		return oneTurn
	}
	return g.getUnsupportedReason(c, pi)
}

// needsRetry reports whether a slow adapter could have caused problem, although no hang timeout was too short for it.
func (t *caseRun) needsRetry(problem Problem) bool {
	isFaultTimed := t.has(func(r rule) bool { return r.between })
	return problem != "" && isFaultTimed || problem == LeftProcess && t.hasUsedShortDelay || problem == NeverStarted && t.Name != Plain
}

// grade runs one case. It calls releaseSlot once pi has finished.
func (g *grader) grade(ctx context.Context, c Case, pi *target, releaseSlot func()) (Result, error) {
	if reason := g.getSkipReason(c, pi); reason != "" {
		return skipped(c, pi, reason), nil
	}
	started := time.Now()
	var o *observation
	var f caseFailure
	for _, isRetry := range []bool{false, true} {
		attempt := time.Now()
		var err error
		t := &caseRun{grader: g, Case: c, pi: pi, isRetry: isRetry, releaseSlot: releaseSlot}
		if o, err = t.run(ctx); err != nil {
			return Result{}, err
		}
		if f = evaluate(o, g.Contract); c.Name == Plain && f.problem == "" {
			pi.plainDuration, pi.plainLatency, pi.mode = time.Since(attempt), t.latency, o.pi.mode
		}
		if !t.needsRetry(f.problem) {
			break
		}
	}
	result := Result{Name: c.Name, Version: pi.name, Group: c.Group, Faults: c.Faults, Verdict: Pass, Detail: "it " + o.turns[0].endDescription}
	switch {
	case f.problem != "":
		g.redactOutput(o)
		result.fail(f, g.describe(c, o), c.right(), g.reproduce(c, pi), o)
	case len(c.Faults) > 0 && len(o.pi.fired) == 0:
		result = skipped(c, pi, "the fault never fired: the adapter does not reach its position")
	}
	result.output = o.output
	result.Seconds = time.Since(started).Round(time.Millisecond).Seconds()
	return result, nil
}

// describe says what pi did.
func (g *grader) describe(c Case, o *observation) string {
	if !o.pi.started {
		return "nothing"
	}
	if o.turns[0].isSetup {
		return describeSetup(o.pi)
	}
	description := c.About
	if c.Group == fault.Mix {
		var parts []string
		for _, f := range o.pi.fired {
			parts = append(parts, f.String()+" ("+f.Effect+")")
		}
		description = cmp.Or(strings.Join(parts, "; "), "no fault fired")
	}
	switch {
	case o.pi.working && o.pi.waitingFor != "":
		return description + "; it was left waiting for " + o.pi.waitingFor
	case o.pi.idles > 0 && c.Group != fault.Process:
		return fmt.Sprintf("%s; then it was idle (runs: %d)", description, o.pi.runs)
	case o.pi.exit != "":
		return description + "; it ended with " + o.pi.exit
	}
	return description
}

// describeSetup says what pi did for an adapter that failed before the first prompt.
func describeSetup(pi facts) string {
	parts := []string{"started"}
	for _, f := range pi.fired {
		parts = append(parts, "the fault "+f.String()+" fired")
	}
	if pi.promptCount == 0 {
		parts = append(parts, "it received no prompt")
	}
	return strings.Join(parts, "; ")
}

// reproduce returns the command line that runs one case again.
func (g *grader) reproduce(c Case, pi *target) string {
	args := []string{"pirig", "conform", "--only", c.Name}
	if c.adHoc {
		args[2], args[3] = "--fault", strings.Join(c.Faults, " ")
	}
	args = append(args, pi.getFlags()...)
	args = append(args, g.Contract.getFlags()...)
	add := func(flag string, value, usual any) {
		if value != usual {
			args = append(args, flag, fmt.Sprint(value))
		}
	}
	add("--api", g.API, scenario.APICompletions)
	add("--seed", g.Seed, int64(DefaultSeed))
	add("--grace", g.Grace, DefaultGrace)
	add("--timeout", g.Timeout, DefaultTimeout)
	add("--idle-timeout", g.IdleTimeout, time.Duration(0))
	return shellLine(slices.Concat(args, []string{"--"}, g.redactedCommand))
}

func shellLine(args []string) string {
	words := make([]string, len(args))
	for i, arg := range args {
		words[i] = shellQuote(arg)
	}
	return strings.Join(words, " ")
}
