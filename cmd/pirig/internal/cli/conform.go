package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/pirig/pirig/cmd/pirig/internal/conform"
	"github.com/pirig/pirig/cmd/pirig/internal/render/junit"
	"github.com/pirig/pirig/cmd/pirig/internal/render/page"
	"github.com/pirig/pirig/cmd/pirig/internal/render/progress"
	"github.com/pirig/pirig/internal/realpi"
	"github.com/pirig/pirig/wire"
)

// maxExplore bounds --explore; that many cases take a quick adapter some minutes.
const maxExplore = 10_000

type conformFlags struct {
	conform.Options
	versions, only, faults       []string
	shard, baseline, junit, html string
	pi, against, bisect          string
	explore                      int
	json, force, acp, jsonl      bool
}

func conformCommand() *cobra.Command {
	var f conformFlags
	cmd := &cobra.Command{
		Use:   "conform [flags] -- COMMAND...",
		Short: "Grade an adapter under every fault",
		Long: `Conform runs COMMAND once for each case: a plain turn, a tool turn, and every fault.
The adapter must print pi's response, and exit with status 0 only if the turn succeeded.
With --jsonl or --acp, conform also checks tool calls, cancellation and second turns.

Each run has a temporary home and no API keys. The fake is first on PATH as pi, and in
AGENTPROTO_PI_BIN, PI_ACP_PI_COMMAND and PI_COMMAND. In COMMAND, {pi} is its path,
{pi.js} a launcher for Node, and {prompt} the prompt, which otherwise goes to stdin.

With --pi, real pi replaces the fake, with a scripted model on loopback. With --against
as well, the cases run on both versions of pi, and the report shows how COMMAND's output differs.

The exit status is 1 if a case fails or the baseline is stale (with --against, if
there is a difference), and 2 if COMMAND never starts the fake.`,
		Example: `  pirig conform -- pirig run {prompt}
  pirig conform --pi-version all --html report.html -- python3 adapter.py {prompt}
  pirig conform --jsonl -- pirig run --jsonl
  pirig conform --acp --baseline known.txt -- node dist/agent.js
  pirig conform --acp --pi latest --against 0.84.0 -- node dist/agent.js
  pirig conform --explore 100 --only 'explore-*' -- ./adapter --pi {pi} {prompt}`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return errors.New("missing COMMAND: name the adapter after --, as in: pirig conform -- ./adapter {prompt}")
			} else if cmd.ArgsLenAtDash() > 0 {
				return fmt.Errorf("unexpected %q before --: separate the values of a flag with commas", args[0])
			}
			f.Command = args
			if f.acp {
				f.Contract = conform.ContractACP
			} else if f.jsonl {
				f.Contract = conform.ContractJSONL
			}
			return f.run(cmd)
		},
	}
	flags := cmd.Flags()
	flags.BoolVar(&f.acp, "acp", false, "COMMAND is an ACP agent")
	flags.BoolVar(&f.jsonl, "jsonl", false, "COMMAND reads prompt and cancel commands and prints events, as pirig run --jsonl does")
	markConflict(cmd, "acp", "jsonl")
	flags.StringSliceVar(&f.versions, "pi-version", []string{wire.Newest.String()}, "behave as these `versions` of pi, or as all that were recorded")
	flags.StringVar(&f.pi, "pi", "", "run the cases on real `pi`: a version to install, latest, a path, or a name on PATH")
	flags.StringVar(&f.against, "against", "", "also run the cases on this old `pi`, and report how the adapter's output differs")
	flags.StringVar(&f.bisect, "bisect", "", "find the release between --against and --pi at which this `difference` appears")
	flags.Var(apiFlag{&f.API}, "api", "the model's `API`, in the cases that do not test a specific API: "+listAPIs())
	flags.StringSliceVar(&f.only, "only", nil, "run only these `cases`: names, patterns such as 'retry*', or the groups pi, pipe and process")
	flags.StringArrayVar(&f.faults, "fault", nil, "run one case with this `fault`, instead of the standard cases; repeatable")
	flags.IntVar(&f.explore, "explore", 0, "add this `number` of combinations of faults and positions, and shrink each that fails")
	flags.Int64Var(&f.Seed, "seed", conform.DefaultSeed, "seed --explore and chaos with this `number`")
	flags.StringVar(&f.shard, "shard", "", "run only part `i/n` of the cases")
	flags.StringVar(&f.baseline, "baseline", "", "accept the failures that this `file` lists; an entry that passes is an error")
	flags.DurationVar(&f.Grace, "grace", conform.DefaultGrace, "the timeout for the adapter's exit after pi has finished")
	flags.DurationVar(&f.Timeout, "timeout", conform.DefaultTimeout, "the timeout for one run of the adapter")
	flags.DurationVar(&f.IdleTimeout, "idle-timeout", 0, "the adapter's own timeout for a pi without output; adds the cases that require one")
	flags.IntVarP(&f.Jobs, "jobs", "j", conform.DefaultJobs(), "run this `number` of cases concurrently")
	flags.BoolVar(&f.json, "json", false, "print one JSON object")
	flags.StringVar(&f.junit, "junit", "", "also write JUnit XML to this `file`")
	flags.StringVar(&f.html, "html", "", "also write an HTML page to this `file`")
	flags.BoolVar(&f.force, "force", false, "let --junit and --html replace a file that pirig did not write")
	flags.StringVar(&f.Journal, "journal", "", "save each fake's journal in this `directory`, for pirig show")
	markConflict(cmd, "pi", "pi-version")
	markConflict(cmd, "against", "baseline")
	return cmd
}

func (f *conformFlags) run(cmd *cobra.Command) (err error) {
	if err := errors.Join(f.validateLimits(), f.checkComparison(cmd), f.chooseVersions(), f.chooseCases(), f.getJUnitFile().checkReplaceable(), f.getHTMLFile().checkReplaceable()); err != nil {
		return err
	}
	var baseline conform.Baseline
	if f.baseline != "" {
		if baseline, err = conform.ReadBaseline(f.baseline); err != nil {
			return fmt.Errorf("--baseline: %w", err)
		}
	}
	if f.Self, err = os.Executable(); err != nil {
		return err
	}
	// Each adapter has its own process group, so signals reach it only through us.
	ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	bar := progress.New(cmd.ErrOrStderr(), "cases")
	if term.IsTerminal(int(os.Stderr.Fd())) {
		f.Progress = bar.Update
	}
	result, err := f.gradeAdapter(ctx, cmd)
	if bar.Close(); ctx.Err() != nil {
		return &exitError{exitFailed, errors.New("interrupted")}
	} else if err != nil {
		return err
	}
	if result.CleanupError != nil {
		notice(cmd, "cannot remove the temporary directory: %v", result.CleanupError)
	}
	baseline.Apply(result)
	switch err := f.print(cmd, result); {
	case err != nil:
		return err
	case result.NeverStarted():
		return errors.New("nothing was graded: the adapter never started the fake pi; make it run pi from PATH, or pass it {pi}")
	case !result.OK():
		return &exitError{code: exitFailed}
	}
	return nil
}

func (f *conformFlags) checkComparison(cmd *cobra.Command) error {
	switch isSet := cmd.Flags().Changed; {
	case isSet("against") && !isSet("pi"):
		return fmt.Errorf("--against %q names the old pi; name the new one with --pi, as in --pi latest", f.against)
	case isSet("bisect") && (f.bisect == "" || !realpi.IsVersion(f.pi) || !realpi.IsVersion(f.against)):
		return fmt.Errorf("--bisect takes a difference, and searches releases, so --pi and --against must be versions; actual --bisect %q, --pi %q, --against %q", f.bisect, f.pi, f.against)
	}
	return nil
}

// gradeAdapter runs the cases on the fake, on --pi, or on both --against and --pi.
func (f *conformFlags) gradeAdapter(ctx context.Context, cmd *cobra.Command) (*conform.Report, error) {
	if !cmd.Flags().Changed("pi") {
		return conform.Run(ctx, f.Options)
	}
	if !cmd.Flags().Changed("jobs") {
		f.Jobs = min(2*runtime.GOMAXPROCS(0), 16) // real pi needs more processor time and memory
	}
	newPi, err := conform.OpenRealPi(ctx, f.pi, cmd.ErrOrStderr())
	if err != nil {
		return nil, fmt.Errorf("--pi: %w", err)
	}
	if !cmd.Flags().Changed("against") {
		f.RealPis = []conform.RealPi{newPi}
		return conform.Run(ctx, f.Options)
	}
	oldPi, err := conform.OpenRealPi(ctx, f.against, cmd.ErrOrStderr())
	if err != nil {
		return nil, fmt.Errorf("--against: %w", err)
	}
	report, err := conform.Compare(ctx, f.Options, oldPi, newPi)
	if err != nil || f.bisect == "" || report.NeverStarted() {
		return report, err
	}
	releases, err := realpi.Releases(ctx)
	if err != nil {
		return nil, err
	}
	return report, report.Comparison.Bisect(ctx, f.Options, oldPi, f.bisect, releases, cmd.ErrOrStderr())
}

func (f *conformFlags) print(cmd *cobra.Command, result *conform.Report) (err error) {
	if out := cmd.OutOrStdout(); f.json {
		err = printJSONReport(out, result)
	} else {
		err = result.WriteText(out, reportStyle(out))
	}
	return errors.Join(err, f.getJUnitFile().writeReport(result.WriteJUnit), f.getHTMLFile().writeReport(result.WriteHTML))
}

func (f *conformFlags) getJUnitFile() reportFile { return reportFile{f.junit, f.force, junit.IsReport} }

func (f *conformFlags) getHTMLFile() reportFile { return reportFile{f.html, f.force, page.IsReport} }

func (f *conformFlags) validateLimits() error {
	switch {
	case f.Grace <= 0:
		return fmt.Errorf("--grace must be positive; actual %s", f.Grace)
	case f.Timeout <= 0:
		return fmt.Errorf("--timeout must be positive; actual %s", f.Timeout)
	case f.Jobs <= 0:
		return fmt.Errorf("--jobs must be positive; actual %d", f.Jobs)
	case f.IdleTimeout < 0:
		return fmt.Errorf("--idle-timeout must be positive; actual %s", f.IdleTimeout)
	}
	return nil
}

func (f *conformFlags) chooseVersions() error {
	for _, text := range f.versions {
		if text = strings.TrimSpace(text); text == "all" {
			f.Versions = append(f.Versions, wire.Golden...)
		} else if v, err := wire.ParseVersion(text); err == nil {
			f.Versions = append(f.Versions, v)
		} else {
			return fmt.Errorf("--pi-version %q: expected all, or versions such as %s,%s", text, wire.Oldest, wire.Newest)
		}
	}
	if len(f.Versions) == 0 {
		return errors.New("--pi-version is empty: name a version, or all")
	}
	slices.SortFunc(f.Versions, wire.Version.Compare)
	f.Versions = slices.Compact(f.Versions)
	return nil
}

func (f *conformFlags) chooseCases() (err error) {
	if f.explore < 0 || f.explore > maxExplore {
		return fmt.Errorf("--explore takes a number from 0 to %d; actual %d", maxExplore, f.explore)
	}
	f.Cases = conform.Cases()
	if len(f.faults) > 0 {
		custom, err := conform.Custom(f.faults)
		if err != nil {
			return err
		}
		f.Cases = []conform.Case{f.Cases[0], custom}
	}
	if f.Cases, err = conform.Only(append(f.Cases, conform.Explore(f.explore, f.Seed)...), f.only); err != nil || f.shard == "" {
		return err
	}
	part, parts, _ := strings.Cut(f.shard, "/")
	i, _ := strconv.Atoi(part)
	n, _ := strconv.Atoi(parts)
	if i < 1 || i > n {
		return fmt.Errorf("--shard %q: expected i/n with i from 1 to n, as in 2/4", f.shard)
	}
	f.Cases = conform.Shard(f.Cases, i, n)
	return nil
}
