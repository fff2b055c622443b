package cli

import (
	"slices"

	"github.com/pirig/pirig/internal/shim"
)

// standIn says what a pirig does that was started in place of pi: it is the fake,
// with pi's arguments, or it runs the command that its shim names. Any other pirig runs args.
func standIn(args []string) (rest []string, isFake bool) {
	settings, err := shim.Current()
	switch {
	case settings != nil && len(settings.Pirig) > 0:
		if len(args) > 0 && args[0] == fakeCommand {
			break // a recording shim whose pi is the fake has started itself
		}
		return slices.Concat(settings.Pirig, args), false
	case settings != nil || err != nil:
		return args, true // the fake reports the error
	}
	if len(args) > 0 && args[0] == fakeCommand {
		return args[1:], true
	}
	return args, false
}
