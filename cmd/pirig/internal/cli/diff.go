package cli

import (
	"bytes"
	"sync"

	"github.com/spf13/cobra"

	"github.com/pirig/pirig/cmd/pirig/internal/render"
	"github.com/pirig/pirig/transcript"
)

func diffCommand() *cobra.Command {
	var (
		scrubbed scrubFlags
		asJSON   bool
	)
	cmd := &cobra.Command{
		Use:   "diff A B",
		Short: "Compare two transcripts, ignoring ids, times and paths",
		Long: `Diff lists each entry that only one transcript has, and each field that differs.
Ids, times, paths, the order of keys, the header and a journal's notes are ignored.
The exit status is 1 if there is a difference.`,
		Example: `  pirig diff golden/0.87.1/tool.jsonl golden/1.11.0/tool.jsonl`,
		Args:    requireArgs(cobra.ExactArgs(2), "two transcript files"),
		RunE: func(cmd *cobra.Command, args []string) error {
			a, b, err := readBoth(cmd, &scrubbed, args[0], args[1])
			if err != nil {
				return err
			}
			changes, out := render.Diff(a, b), cmd.OutOrStdout()
			if asJSON {
				err = printJSONReport(out, changes)
			} else {
				err = render.WriteDiff(out, args[0], args[1], changes, reportStyle(out))
			}
			if err == nil && len(changes) > 0 {
				return &exitError{code: exitFailed}
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the changes as JSON")
	scrubbed.add(cmd)
	return cmd
}

// readBoth reads two transcripts concurrently. The notices and the error of pathA come first.
func readBoth(cmd *cobra.Command, flags *scrubFlags, pathA, pathB string) (a, b *transcript.Transcript, err error) {
	var (
		noticesB bytes.Buffer
		cmdB     cobra.Command
		errB     error
		wg       sync.WaitGroup
	)
	cmdB.SetErr(&noticesB)
	wg.Go(func() { b, errB = flags.read(&cmdB, pathB) })
	a, err = flags.read(cmd, pathA)
	wg.Wait()
	if err != nil {
		return nil, nil, err
	}
	cmd.PrintErr(noticesB.String())
	return a, b, errB
}
