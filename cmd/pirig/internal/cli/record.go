package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/pirig/pirig/recorder"
)

func recordCommand() *cobra.Command {
	var (
		opts     recorder.Options
		scrubbed scrubFlags
		fromShim shimRecordFlags
	)
	cmd := &cobra.Command{
		Use:   "record -o FILE [flags] -- PI_ARGS",
		Short: "Run pi behind a proxy that records the conversation",
		Long: `Record runs pi and passes stdin, stdout, stderr, signals and the exit status
through unchanged. It writes a transcript incrementally, without secrets, private
paths or the system prompt. Calls without a conversation, such as --version,
are passed through and not recorded.

The exit status is pi's, or 2 if pi succeeded and the recording or pi's output could
not be written.

` + targetHelp,
		Example: `  pirig record -o hello.jsonl -- --mode rpc
  pirig record -o recordings/ -- --mode json -p "list the files"
  pirig record -o hello.jsonl --pi 1.11.0 --fixture hello.yaml -- --mode rpc`,
	}
	choice := addTargetFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if opts.Output == "" {
			return errors.New("missing --output: name the destination with -o FILE or -o DIR/")
		}
		depth, _ := strconv.Atoi(os.Getenv(envRecordDepth))
		if depth >= maxRecordDepth {
			return fmt.Errorf("pirig record is nested %d levels deep, because the recorded pi starts it recursively: name real pi with --pi", depth)
		}
		pi, err := choice.resolve()
		if err != nil {
			return err
		}
		opts.Command, opts.Args, opts.Dir, opts.Version = pi.argv, args, pi.dir, pi.version
		opts.Env = append(pi.env, fmt.Sprint(envRecordDepth, "=", depth+1))
		if pi.isFake {
			opts.Env = append(opts.Env, scrubbed.getJournalEnv()...)
		}
		opts.NoScrub, opts.Patterns = scrubbed.off, scrubbed.patterns
		result, err := fromShim.recordProcess(cmd, opts)
		if err = errors.Join(err, pi.close()); err != nil || result.Code == 0 {
			return err
		}
		result.Raise()
		return &exitError{code: result.Code}
	}
	cmd.Flags().StringVarP(&opts.Output, "output", "o", "", "write to this `file`; DIR/ gets one file for each process")
	cmd.Flags().BoolVar(&opts.Force, "force", false, "replace an existing file")
	scrubbed.add(cmd)
	fromShim.addFlags(cmd)
	return cmd
}

// envRecordDepth counts the recorders above this one. A wrapper named pi that
// finds itself on PATH would otherwise start them recursively.
const (
	envRecordDepth = "PIRIG_RECORD_DEPTH"
	maxRecordDepth = 8
)

// record returns an error only if pi could not be started and recorded at all.
func record(cmd *cobra.Command, opts recorder.Options) (recorder.Result, error) {
	signals := make(chan os.Signal, len(recorder.Forwarded))
	signal.Notify(signals, recorder.Forwarded...)
	defer signal.Stop(signals)
	catchSIGPIPE() // if the client closes its end, pi gets the error

	opts.Stdin, opts.Stdout, opts.Stderr, opts.Signals = os.Stdin, os.Stdout, os.Stderr, signals
	opts.OnError = func(err error) { notice(cmd, "%v; the conversation continues", err) }
	result, err := recorder.Run(cmd.Context(), opts)
	switch {
	case result.Path == "":
		return result, err
	case errors.Is(err, recorder.ErrOutputLost):
		notice(cmd, "%v", err)
		fallthrough
	case err != nil:
		result.Code = cmp.Or(result.Code, exitUsage)
	default:
		notice(cmd, "recorded %s; %s", result.Path, cmp.Or(result.Summary, notScrubbed))
	}
	return result, nil
}
