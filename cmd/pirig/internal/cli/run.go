package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pirig/pirig/client"
	"github.com/pirig/pirig/internal/suggest"
	"github.com/pirig/pirig/mapper"
	"github.com/pirig/pirig/wire"
)

// runFlags are the flags of pirig run.
type runFlags struct {
	target                 *targetFlags
	json, jsonl            bool
	model, effort, session string
	cancelAt, mcpConfig    string
	timeouts               timeoutFlags
}

// recordKindByEvent maps each value of --cancel-at to the [wire.KindOf] of the record that causes that event.
var recordKindByEvent = map[mapper.Kind]string{
	mapper.TextDelta:   wire.TextDelta,
	mapper.Thought:     wire.ThinkingDelta,
	mapper.ToolCall:    wire.TypeToolStart,
	mapper.ToolResult:  wire.TypeToolEnd,
	mapper.UsageUpdate: wire.TypeTurnEnd,
	mapper.Retry:       wire.TypeRetryStart,
	mapper.Compaction:  wire.TypeCompactionEnd,
}

func runCommand() *cobra.Command {
	var f runFlags
	cmd := &cobra.Command{
		Use:   "run [flags] PROMPT... [-- PI ARGS]",
		Short: "Send prompts to pi, or to the fake, and print each turn",
		Long: `Run one turn for each prompt, and print its text and how it ended.

Dialogs are cancelled. An unsolicited run is shown on stderr. An interrupt
cancels the turn and skips the remaining prompts. The exit status is 1 if
a turn ended in error or was interrupted, or if pi failed.

With --jsonl, stdin has one command per line, and the output is that of --json:
  {"kind":"prompt","text":"hello"}   runs a turn, after those of earlier prompts
  {"kind":"cancel"}                  cancels the turns of all earlier prompts

` + targetHelp,
		Example: `  pirig run --fixture golden/1.11.0/tool.jsonl --fault retry "run echo hi"
  pirig run --pi-version 0.80.3 --json --cancel-at text-delta "first" "second"
  pirig run --pi 1.11.0 --fixture scenario.yaml "list the files"
  pirig run --mcp-config mcp.json "search the docs"
  pirig run --model anthropic/claude-sonnet-4-5 "hello" -- --no-tools`,
		RunE: func(cmd *cobra.Command, args []string) error {
			prompts, piArgs := args, []string(nil)
			if dash := cmd.ArgsLenAtDash(); dash >= 0 {
				prompts, piArgs = args[:dash], args[dash:]
			}
			return f.run(cmd, prompts, piArgs)
		},
	}
	f.target = addTargetFlags(cmd)
	flags := cmd.Flags()
	flags.BoolVar(&f.json, "json", false, "print one event per line")
	flags.BoolVar(&f.jsonl, "jsonl", false, "read prompt and cancel commands from stdin, and print one event per line")
	flags.StringVar(&f.model, "model", "", "use this `model`")
	flags.StringVar(&f.effort, "effort", "", "set the thinking `level`")
	flags.StringVar(&f.session, "session", "", "resume the session with this `id` or file")
	flags.StringVar(&f.mcpConfig, "mcp-config", "", "give pi the tools of the MCP servers in this `file`")
	flags.StringVar(&f.cancelAt, "cancel-at", "", "cancel the first turn at its first event of this `kind`, such as text-delta")
	f.timeouts.add(cmd)
	return cmd
}

func (f *runFlags) check(prompts []string) error {
	if f.jsonl && len(prompts) > 0 {
		return fmt.Errorf("unexpected argument %q: --jsonl reads the prompts from stdin", prompts[0])
	} else if !f.jsonl && len(prompts) == 0 {
		return errors.New(`no prompt: pass one before any "--", as in: pirig run "hello"`)
	}
	if err := f.timeouts.check(); err != nil {
		return err
	}
	if _, ok := recordKindByEvent[mapper.Kind(f.cancelAt)]; f.cancelAt != "" && !ok {
		var kinds []string
		for _, kind := range slices.Sorted(maps.Keys(recordKindByEvent)) {
			kinds = append(kinds, string(kind))
		}
		return fmt.Errorf("--cancel-at %q is not an event kind that occurs during a turn; %s", f.cancelAt, suggest.Hint(f.cancelAt, kinds))
	}
	return nil
}

func (f *runFlags) run(cmd *cobra.Command, prompts, piArgs []string) (err error) {
	if err := f.check(prompts); err != nil {
		return err
	}
	ctx, stop := catchSignals(cmd)
	defer stop()
	t, err := f.target.resolve()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, t.close()) }()
	if t.isFake && f.cancelAt != "" {
		t.addFault("hold:at=" + recordKindByEvent[mapper.Kind(f.cancelAt)])
	}

	stderr := &fakeNotices{out: cmd.ErrOrStderr()}
	opts := f.options(t, cmd.ErrOrStderr())
	opts.Args, opts.Stderr = piArgs, stderr
	bridge, err := startBridge(cmd, f.mcpConfig, f.target.cwd, t.dir)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, bridge.Close()) }()
	c, err := client.Connect(ctx, bridge.Apply(opts))
	p := &printer{out: cmd.OutOrStdout(), notes: cmd.ErrOrStderr(), json: f.json || f.jsonl}
	if err == nil && f.jsonl {
		err = f.runJSONL(ctx, c, cmd.InOrStdin(), p)
	} else if err == nil {
		err = f.runTurns(ctx, c, p, func(yield func(context.Context, string) bool) {
			for _, prompt := range prompts {
				if !yield(ctx, prompt) {
					return
				}
			}
		})
	}
	stderr.show(err)
	return runStatus(err)
}

func (f *runFlags) options(t *target, stderr io.Writer) client.Options {
	opts := t.options()
	opts.Model, opts.Effort, opts.Session = f.model, f.effort, f.session
	f.timeouts.apply(&opts)
	opts.Logger = warnings(stderr)
	opts.Forward = []string{wire.TypeMessageEnd} // for the visible messages of extensions
	opts.OnUnsolicited = func(turn *client.Turn) { printUnsolicited(stderr, turn) }
	return opts
}

// runTurns runs each prompt under its own context, closes the client, and returns every distinct failure.
func (f *runFlags) runTurns(ctx context.Context, c *client.Client, p *printer, prompts iter.Seq2[context.Context, string]) error {
	var failures []error
	fail := func(err error) {
		// Once pi is gone, every later error only repeats why.
		told := func(earlier error) bool { return errors.Is(err, earlier) || errors.Is(earlier, err) }
		if err != nil && !slices.ContainsFunc(failures, told) {
			failures = append(failures, err)
		}
	}
	cancelAt := mapper.Kind(f.cancelAt)
	for promptCtx, prompt := range prompts {
		turn := c.Send(promptCtx, client.Message{Text: prompt})
		for e := range turn.Events() {
			if e.Kind == cancelAt {
				turn.Cancel()
			}
			if p.print(e); p.err != nil {
				turn.Cancel()
			}
		}
		cancelAt = ""
		_, err := turn.Wait()
		fail(err)
		if ctx.Err() != nil || p.err != nil {
			break
		}
	}
	if fail(p.err); p.err == nil && ctx.Err() != nil {
		fail(errors.New("interrupted"))
	}
	fail(c.Close())
	if len(failures) == 0 {
		return nil
	}
	return &exitError{exitFailed, errors.Join(failures...)}
}

// runStatus tells bad input from a pi that failed.
func runStatus(err error) error {
	exit, exited := errors.AsType[*client.ExitError](err)
	switch {
	case exited && exit.Code == exitUsage && strings.Contains(exit.Stderr, fakePrefix):
		return &exitError{exitUsage, errors.New(exit.Stderr)}
	case errors.Is(err, client.ErrConnect):
		return &exitError{exitFailed, err}
	}
	return err
}
