package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/pirig/pirig/cmd/pirig/internal/scripttest"
	"github.com/pirig/pirig/internal/sandbox"
	"github.com/pirig/pirig/internal/shim"
	"github.com/pirig/pirig/internal/sys/terminal"
	"github.com/pirig/pirig/pitest/piscript"
)

func testCommand() *cobra.Command {
	var (
		runner scripttest.Runner
		asJSON bool
	)
	cmd := &cobra.Command{
		Use:   "test [flags] FILE.txtar...",
		Short: "Run testscript files against the fake, without a Go toolchain",
		Long: `Test runs each script, or each script in a directory, in a temporary directory that
contains the script's files. Its environment has a temporary home, your PATH with pirig
added, and $ROOT (the current directory). It inherits no other variable.

Scripts have testscript's commands (exec, stdout, stderr, stdin, cmp, env and the
rest), and these:

` + piscript.Help,
		Example: `  pirig test tests/
  pirig test --update tests/retry.txtar

  # tests/retry.txtar
  pi-fake --fault retry
  exec python3 $ROOT/adapter.py hello
  stdout 'You said: hello'
  pi-sent -count=1 prompt`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return errors.New("missing argument: name a script or a directory of scripts, as in: pirig test tests/")
			} else if runner.Timeout <= 0 {
				return fmt.Errorf("invalid --timeout %s: expected a positive duration, such as 30s", runner.Timeout)
			}
			results, err := runScripts(runner, args)
			if err != nil {
				return err
			}
			if asJSON {
				err = printJSONReport(cmd.OutOrStdout(), struct {
					Cases []scripttest.Result `json:"cases"`
				}{results})
			} else {
				printScripts(cmd.OutOrStdout(), results, runner.Verbose)
			}
			if err == nil && slices.ContainsFunc(results, func(r scripttest.Result) bool { return r.Verdict == scripttest.Fail }) {
				return &exitError{code: exitFailed}
			}
			return err
		},
	}
	flags := cmd.Flags()
	flags.BoolVar(&runner.Update, "update", false, "when cmp fails against a file in the script, replace that file with the actual output")
	flags.BoolVarP(&runner.Verbose, "verbose", "v", false, "show the complete log of each script")
	flags.DurationVar(&runner.Timeout, "timeout", time.Minute, "the timeout for each script")
	flags.BoolVar(&asJSON, "json", false, "print one JSON object")
	return cmd
}

func runScripts(runner scripttest.Runner, args []string) ([]scripttest.Result, error) {
	scripts, err := scripttest.Find(args)
	if err != nil {
		return nil, err
	}
	self, selfErr := os.Executable()
	runner.Root, err = os.Getwd()
	if err = errors.Join(selfErr, err); err != nil {
		return nil, err
	}
	if runner.Bin, err = os.MkdirTemp("", "pirig-bin-"); err != nil {
		return nil, err
	}
	defer os.RemoveAll(runner.Bin)
	temporaryCopy := filepath.Join(runner.Bin, "pirig"+filepath.Ext(shim.Binary("")))
	if err := shim.CopyExecutable(self, temporaryCopy); err != nil {
		return nil, err
	}
	sandbox.GetExecutable = func() (string, error) { return temporaryCopy, nil }
	results := make([]scripttest.Result, len(scripts))
	var pool errgroup.Group
	pool.SetLimit(2 * runtime.GOMAXPROCS(0))
	for i, script := range scripts {
		pool.Go(func() (err error) {
			results[i], err = runner.Run(script)
			return err
		})
	}
	return results, pool.Wait()
}

func printScripts(w io.Writer, results []scripttest.Result, verbose bool) {
	style, counts := reportStyle(w), map[string]int{}
	labels := map[string]string{scripttest.Pass: style.Good("pass"), scripttest.Fail: style.Bad("FAIL"), scripttest.Skip: style.Faint("skip")}
	for _, r := range results {
		counts[r.Verdict]++
		fmt.Fprintf(w, "%s  %s  %.2fs\n", labels[r.Verdict], terminal.EscapeControls(r.Name), r.Seconds)
		for line := range strings.SplitSeq(r.Detail, "\n") {
			if verbose || r.Verdict == scripttest.Fail || line != "" && line == r.SkipReason || line == r.Name+" updated" {
				fmt.Fprintln(w, "     ", terminal.EscapeMultiline(line))
			}
		}
	}
	fmt.Fprintf(w, "%d passed, %d failed, %d skipped\n", counts[scripttest.Pass], counts[scripttest.Fail], counts[scripttest.Skip])
}
