package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/pirig/pirig/cmd/pirig/internal/compat"
	"github.com/pirig/pirig/cmd/pirig/internal/render/progress"
	"github.com/pirig/pirig/internal/pi/executable"
	"github.com/pirig/pirig/internal/realpi"
	"github.com/pirig/pirig/internal/suggest"
	"github.com/pirig/pirig/internal/sys/terminal"
	"github.com/pirig/pirig/wire"
)

type compatFlags struct {
	cmd                   *cobra.Command
	pi, against, api      string
	format, failOn        string
	ignore, bisect, write string
	uses                  []string
	json, force           bool
	timeout               time.Duration
}

func compatCommand() *cobra.Command {
	var f compatFlags
	f.cmd = &cobra.Command{
		Use:   "compat --pi NEW [--against OLD] [--uses FILE...]",
		Short: "Report the protocol changes between two versions of pi",
		Long: `Compat runs the same conversations on two versions of pi, with a scripted model and no API
key, and reports the differences. It also checks that pirig's client ends each turn correctly on NEW.

NEW and OLD are each a version, latest, a path or a name on PATH. OLD may also be a directory
that --write created. These versions are built in as OLD, and are run only with --api: ` + strings.Trim(fmt.Sprint(wire.Golden), "[]") + `.

A finding is identified as RULE:SUBJECT. In --bisect and the ignore file, either part may be
omitted, and * matches any text.

The exit status is 1 if a finding has at least the severity of --fail-on.

Rules:
` + ruleHelp(),
		Example: `  pirig compat --pi latest
  pirig compat --pi 0.87.1 --against 0.80.3 --uses testdata/*.jsonl
  pirig compat --pi ./my-fork/pi --format junit --ignore known.txt > compat.xml
  pirig compat --pi 1.11.0 --against 0.80.3 --bisect field-removed:message_update.message`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 && len(f.uses) == 0 {
				return fmt.Errorf("unexpected argument %q: name pi with --pi, and transcripts with --uses", args[0])
			}
			f.uses = append(f.uses, args...)
			ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
			defer stop()
			return f.run(ctx)
		},
	}
	flags := f.cmd.Flags()
	flags.StringVar(&f.pi, "pi", "", "the `NEW` pi to check")
	flags.StringVar(&f.against, "against", wire.Newest.String(), "the `OLD` pi to compare with")
	flags.Var(apiFlag{&f.api}, "api", "play every conversation on this `API`: "+listAPIs())
	flags.StringVar(&f.format, "format", "text", "the report's `format`: text, markdown, json or junit")
	flags.BoolVar(&f.json, "json", false, "the same as --format json")
	flags.StringVar(&f.failOn, "fail-on", string(compat.Breaking), "the minimum `severity` that fails: breaking, behaviour, additive, or never")
	flags.StringVar(&f.ignore, "ignore", "", "omit the findings that this `file` lists, one per line")
	flags.StringArrayVar(&f.uses, "uses", nil, "report only the kinds of record that occur in these transcript `files` or directories")
	flags.StringVar(&f.bisect, "bisect", "", "find the release between OLD and NEW at which this `finding` appears")
	flags.StringVar(&f.write, "write", "", "save NEW's recordings, and a JSON Schema of its records, in this `directory`")
	flags.BoolVar(&f.force, "force", false, "let --write replace files")
	flags.DurationVar(&f.timeout, "timeout", compat.DefaultTimeout, "the timeout for one step of a conversation; it grows with pi's start-up time")
	return f.cmd
}

func ruleHelp() string {
	var lines []string
	for _, r := range compat.Rules {
		lines = append(lines, fmt.Sprintf("  %-20s %-10s %s", r.ID, r.Severity, r.Meaning))
	}
	return strings.Join(lines, "\n")
}

// check refuses bad flags before any pi is installed or run.
func (f *compatFlags) check() error {
	if f.json && f.cmd.Flags().Changed("format") && f.format != "json" {
		return fmt.Errorf("--json and --format %s conflict: remove one of them", f.format)
	} else if f.json {
		f.format = "json"
	}
	limits := []string{string(compat.Breaking), string(compat.Behaviour), string(compat.Additive), "never"}
	existing, _ := os.ReadDir(f.write)
	switch info, err := os.Stat(f.write); {
	case f.pi == "":
		return errors.New("missing --pi: name the pi to check, as in --pi latest or --pi ./path/to/pi")
	case compat.Formats[f.format] == nil:
		return fmt.Errorf("unknown --format %q; %s", f.format, suggest.Hint(f.format, slices.Sorted(maps.Keys(compat.Formats))))
	case !slices.Contains(limits, f.failOn):
		return fmt.Errorf("unknown --fail-on %q; %s", f.failOn, suggest.Hint(f.failOn, limits))
	case f.timeout <= 0:
		return fmt.Errorf("invalid --timeout %s: expected a positive duration, such as 30s", f.timeout)
	case err == nil && !info.IsDir():
		return fmt.Errorf("--write %s is a file; name a directory", f.write)
	case len(existing) > 0 && !f.force:
		return fmt.Errorf("--write %s is not empty; name another directory, or add --force", f.write)
	}
	return nil
}

func (f *compatFlags) run(ctx context.Context) error {
	var (
		ignored []compat.Selector
		usage   *compat.Usage
		sought  compat.Selector
	)
	err := f.check()
	if err == nil && f.ignore != "" {
		ignored, err = compat.ReadIgnoreFile(f.ignore)
	}
	if err == nil && len(f.uses) > 0 {
		usage, err = compat.ReadUsage(f.uses)
	}
	if err == nil && f.bisect != "" {
		if sought, err = compat.ParseSelector(f.bisect); !realpi.IsVersion(f.pi) || !realpi.IsVersion(f.against) {
			err = fmt.Errorf("--bisect searches releases, so --pi %q and --against %q must both be versions", f.pi, f.against)
		}
	}
	if err != nil {
		return err
	}
	result, err := f.compare(ctx, sought)
	if err != nil {
		return err
	}
	if result.Ignore(ignored); usage != nil {
		result.Limit(usage)
	}
	out, limit := f.cmd.OutOrStdout(), compat.Severity(f.failOn)
	if err := compat.Formats[f.format](out, result, compat.View{Colour: reportStyle(out).Colour, FailOn: limit}); err != nil {
		return err
	}
	if f.bisect == "" && result.Fails(limit) {
		return &exitError{code: exitFailed}
	}
	return nil
}

func (f *compatFlags) compare(ctx context.Context, sought compat.Selector) (*compat.Report, error) {
	prog, err := f.find(ctx, f.pi)
	if err != nil {
		return nil, err
	}
	before, err := f.reference(ctx, f.against)
	if err != nil {
		return nil, err
	}
	after, err := f.observe(ctx, prog, true)
	if err == nil && f.write != "" {
		err = after.Write(f.write)
	}
	if err != nil {
		return nil, err
	}
	if f.bisect == "" {
		result := compat.Compare(before, after)
		if len(result.Conversations) == 0 {
			return nil, fmt.Errorf("no conversation could be compared; the first was %s", terminal.EscapeControls(result.NotCompared[0]))
		}
		return result, nil
	}
	releases, err := realpi.Releases(ctx)
	if err != nil {
		return nil, err
	}
	return compat.Bisect(sought, before, after, releases, func(version string) (*compat.Observation, error) {
		prog, err := f.find(ctx, version)
		if err != nil {
			return nil, err
		}
		return f.observe(ctx, prog, true)
	})
}

// reference returns the old side of the comparison, from recordings if there are any.
func (f *compatFlags) reference(ctx context.Context, spec string) (*compat.Observation, error) {
	if compat.HasBaseline(spec, f.api) {
		return compat.Baseline(spec)
	}
	if info, err := os.Stat(spec); err == nil && info.IsDir() && !realpi.IsVersion(spec) {
		return compat.Load(spec, f.api)
	}
	prog, err := f.find(ctx, spec)
	if err != nil {
		return nil, err
	}
	return f.observe(ctx, prog, false)
}

func (f *compatFlags) find(ctx context.Context, spec string) (realpi.Program, error) {
	prog, err := realpi.Find(ctx, spec, f.cmd.ErrOrStderr())
	if err == nil && prog.Version == "" {
		prog.Argv, err = executable.FindCommand(prog.Argv[0])
	}
	return prog, err
}

func (f *compatFlags) observe(ctx context.Context, prog realpi.Program, withClient bool) (*compat.Observation, error) {
	bar := progress.New(f.cmd.ErrOrStderr(), "pi "+terminal.EscapeControls(prog.Name()))
	defer bar.Close()
	return compat.Observe(ctx, prog, compat.Options{API: f.api, Timeout: f.timeout, Client: withClient, Progress: bar.Update})
}
