package replay

import (
	"fmt"
	"strings"

	"github.com/pirig/pirig/internal/pi/args"
	"github.com/pirig/pirig/wire"
)

// formatHelp names every flag of pi's, since some clients search the help for the ones that they need.
func formatHelp() string {
	var b strings.Builder
	fmt.Fprintf(&b, `pi - a fake of the pi coding agent (%s to %s), from pirig. It runs no tool and needs no key.

Usage:
  pi [options] [@files...] [messages...]

Examples:
  pi --mode rpc
  FAKEPI_FIXTURE=chat.yaml FAKEPI_FAULTS="retry split" pi --mode rpc
  pi --mode json -p "Say hello"

Options:
`, wire.Oldest, wire.LastKnown)
	for _, f := range args.Flags {
		b.WriteString("  --" + f.Long)
		if f.Short != "" {
			b.WriteString(", -" + f.Short)
		}
		b.WriteString([]string{args.NoValue: "", args.RequiredValue: " <value>", args.OptionalValue: " [value]"}[f.Arity] + "\n")
	}
	flagToVariable := strings.NewReplacer("this `fault`; repeatable", "these faults, separated by spaces", "`", "",
		"make every", "1 makes every", "=false", "0", "perform the", "1 performs the")
	b.WriteString("\nEnvironment:")
	for _, s := range Settings {
		fmt.Fprintf(&b, "\n  %-20s %s", s.Env, flagToVariable.Replace(s.Usage))
	}
	return b.String()
}
