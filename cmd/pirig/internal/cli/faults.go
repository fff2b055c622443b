package cli

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pirig/pirig/replay/fault"
	"github.com/pirig/pirig/wire"
)

var faultGroups = []struct {
	group fault.Group
	title string
}{
	{fault.Pi, "What real pi does"},
	{fault.Pipe, "What pipes, wrappers and other versions do"},
	{fault.Process, "What processes do"},
	{fault.Mix, "Several at once"},
}

func faultsCommand() *cobra.Command {
	var asJSON, asMarkdown bool
	cmd := &cobra.Command{
		Use:   "faults [FAULT...]",
		Short: "List the faults that the fake can inject",
		Long: `List the faults that the fake can inject, with their keys and defaults, what they
need, and how a correct client ends the turn.

A fault is written name or name:key=value,key=value; a value may be double-quoted.
Every fault also has the keys turn (1, or all) and process (all, or a number).`,
		Example: "  pirig faults\n  pirig faults crash\n  pirig run --fault crash:at=turn_end,signal=SIGKILL hello",
		RunE: func(cmd *cobra.Command, args []string) error {
			named, err := fault.Parse(strings.Join(args, " "))
			if err != nil {
				return err
			}
			kinds := slices.DeleteFunc(slices.Clone(fault.Catalogue), func(k fault.Kind) bool {
				return len(named) > 0 && !slices.ContainsFunc(named, func(f *fault.Fault) bool { return f.Name == k.Name })
			})
			var text string
			if asJSON {
				text, err = faultsJSON(kinds)
			} else {
				text = faultsText(kinds, asMarkdown)
			}
			if err == nil {
				_, err = io.WriteString(cmd.OutOrStdout(), text)
			}
			return err
		},
	}
	for _, k := range fault.Catalogue {
		cmd.ValidArgs = append(cmd.ValidArgs, cobra.CompletionWithDesc(k.Name, k.Effect))
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one JSON object")
	cmd.Flags().BoolVar(&asMarkdown, "markdown", false, "print Markdown tables")
	markConflict(cmd, "json", "markdown")
	return cmd
}

func faultsJSON(kinds []fault.Kind) (string, error) {
	type row struct {
		Name   string            `json:"name"`
		Group  fault.Group       `json:"group"`
		Effect string            `json:"effect"`
		End    fault.End         `json:"end"`
		Detail string            `json:"detail,omitzero"`
		Needs  string            `json:"needs,omitzero"`
		Keys   map[string]string `json:"keys"`
	}
	var report struct {
		Faults []row    `json:"faults"`
		Places []string `json:"places"`
	}
	report.Places = fault.Positions
	for _, k := range kinds {
		keys := map[string]string{}
		for _, key := range k.Keys {
			keys[key.Name] = key.Default
		}
		report.Faults = append(report.Faults, row{k.Name, k.Group, k.Effect, k.End, k.Detail, k.Needs.String(), keys})
	}
	data, err := wire.Marshal(report)
	return string(data) + "\n", err
}

func faultsText(kinds []fault.Kind, markdown bool) string {
	var b strings.Builder
	for _, g := range faultGroups {
		heading := g.title + "\n\n"
		if markdown {
			heading = "### " + heading + "| Fault | Effect | Keys and defaults | Needs | End |\n|---|---|---|---|---|\n"
		}
		for _, k := range kinds {
			if k.Group != g.group {
				continue
			}
			b.WriteString(heading)
			heading = ""
			end, keys := strings.TrimSuffix(string(k.End)+", "+k.Detail, ", "), faultKeys(k)
			if markdown {
				for i := range keys {
					keys[i] = "`" + keys[i] + "`"
				}
				fmt.Fprintf(&b, "| `%s` | %s | %s | %s | %s |\n", k.Name, k.Effect, strings.Join(keys, " "), k.Needs, end)
				continue
			}
			fmt.Fprintf(&b, "  %-16s %s\n", k.Name, k.Effect)
			for _, line := range [][2]string{{"keys", strings.Join(keys, " ")}, {"needs", k.Needs.String()}, {"end", end}} {
				if line[1] != "" {
					fmt.Fprintf(&b, "  %16s   %s: %s\n", "", line[0], line[1])
				}
			}
		}
		if heading == "" {
			b.WriteString("\n")
		}
	}
	return b.String() + "Positions for the key at, besides the names of commands: " + strings.Join(fault.Positions, ", ") + ".\n"
}

func faultKeys(k fault.Kind) (keys []string) {
	for _, key := range k.Keys {
		value := key.Default
		if value == "" || strings.Contains(value, " ") {
			value = strconv.Quote(value)
		}
		keys = append(keys, key.Name+"="+value)
	}
	return keys
}
