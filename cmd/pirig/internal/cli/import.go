package cli

import (
	"cmp"
	"errors"

	"github.com/spf13/cobra"

	"github.com/pirig/pirig/recorder"
)

func importCommand() *cobra.Command {
	var (
		opts     recorder.ImportOptions
		scrubbed scrubFlags
	)
	cmd := &cobra.Command{
		Use:   "import FILE -o FILE",
		Short: "Convert a session file or a log of pi's stdout to a transcript",
		Long: `Import reads one of pi's session files, or what pi wrote on stdout in --mode json
or --mode rpc, and writes a scrubbed transcript that the fake can replay. The
client's commands are inferred from pi's responses. Omitted data is listed on stderr.`,
		Example: `  pirig import ~/.pi/agent/sessions/--my-app--/SESSION.jsonl -o bug.jsonl
  pi --mode json -p "list the files" > list.log && pirig import list.log -o list.jsonl`,
		Args: requireArgs(cobra.ExactArgs(1), "one session file or log"),
		RunE: func(cmd *cobra.Command, args []string) error {
			if opts.Output == "" {
				return errors.New("missing --output: name the transcript to write with -o FILE")
			}
			opts.Input, opts.NoScrub, opts.Patterns = args[0], scrubbed.off, scrubbed.patterns
			result, err := recorder.Import(opts)
			if err != nil {
				return err
			}
			for _, note := range result.Notes {
				notice(cmd, "%s", note)
			}
			notice(cmd, "wrote %s; prompts: %d; %s", opts.Output, result.Prompts, cmp.Or(result.Summary, notScrubbed))
			return nil
		},
	}
	flags := cmd.Flags()
	flags.StringVarP(&opts.Output, "output", "o", "", "write to this `file`")
	flags.BoolVar(&opts.Force, "force", false, "replace an existing file")
	flags.StringVar(&opts.Version, "pi-version", "", "the `version` of pi that wrote a log (default: inferred)")
	flags.StringVar(&opts.Dir, "cwd", "", "pi's working `directory`, if the log does not contain it (default: the current one)")
	scrubbed.add(cmd)
	return cmd
}
