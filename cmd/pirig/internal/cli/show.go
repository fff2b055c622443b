package cli

import (
	"io"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/pirig/pirig/cmd/pirig/internal/render"
	"github.com/pirig/pirig/cmd/pirig/internal/render/page"
	"github.com/pirig/pirig/internal/sys/terminal"
	"github.com/pirig/pirig/wire"
)

func showCommand() *cobra.Command {
	var (
		scrubbed            scrubFlags
		html                string
		full, asJSON, force bool
	)
	cmd := &cobra.Command{
		Use:   "show FILE",
		Short: "Show a transcript as a timeline, in the terminal or as an HTML page",
		Long: `Show prints one line for each command or event, with deltas and partial results
merged. With --html it writes a self-contained page that has a column for each
direction, a search field, and the first 16 KiB of each record.`,
		Example: `  pirig show hello.jsonl
  pirig show hello.jsonl --html hello.html`,
		Args: requireArgs(cobra.ExactArgs(1), "one transcript file"),
		RunE: func(cmd *cobra.Command, args []string) error {
			t, err := scrubbed.read(cmd, args[0])
			if err != nil {
				return err
			}
			timeline := render.NewTimeline(t)
			switch {
			case asJSON:
				return printJSONReport(cmd.OutOrStdout(), timeline)
			case html != "":
				return reportFile{html, force, page.IsReport}.writeReport(timeline.WriteHTML)
			}
			style := reportStyle(cmd.OutOrStdout())
			if full {
				style.Width = 0
			}
			return timeline.WriteText(cmd.OutOrStdout(), style)
		},
	}
	cmd.Flags().StringVar(&html, "html", "", "write an HTML page to this `file`")
	cmd.Flags().BoolVar(&force, "force", false, "let --html replace a file that pirig did not write")
	cmd.Flags().BoolVar(&full, "full", false, "do not truncate long lines")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the timeline as JSON")
	markConflict(cmd, "html", "json")
	scrubbed.add(cmd)
	return cmd
}

// reportStyle is in colour and as wide as the terminal, or else plain.
func reportStyle(w io.Writer) render.Style {
	if f, ok := w.(checkedStdout); ok {
		if width, _, err := term.GetSize(int(f.Fd())); err == nil && width > 0 {
			return render.Style{Colour: os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb", Width: width}
		}
	}
	return render.Style{Width: 160}
}

func printJSONReport(w io.Writer, v any) error {
	data, err := wire.Marshal(v)
	if err == nil {
		_, err = io.WriteString(w, terminal.EscapeJSONControls(string(data))+"\n")
	}
	return err
}
