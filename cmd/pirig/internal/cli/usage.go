package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/spf13/cobra"
)

// addHelpHint appends the command that prints cmd's help to a usage error.
func addHelpHint(cmd *cobra.Command, err error) error {
	return fmt.Errorf("%w; see \"%s --help\"", err, cmd.CommandPath())
}

// requireArgs returns a validator that reports validate's errors with the expected description and the actual arguments.
func requireArgs(validate cobra.PositionalArgs, expected string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch {
		case validate(cmd, args) == nil:
			return nil
		case len(args) == 0:
			return addHelpHint(cmd, fmt.Errorf("missing argument: expected %s", expected))
		}
		return addHelpHint(cmd, fmt.Errorf("invalid arguments %q: expected %s", args, expected))
	}
}

// addPathHint appends the next step to an error that ends with a missing file.
func addPathHint(err error) error {
	pathErr, ok := errors.AsType[*fs.PathError](err)
	if ok && errors.Is(pathErr, fs.ErrNotExist) && strings.HasSuffix(err.Error(), pathErr.Error()) {
		return fmt.Errorf("%w; check the path, which is absolute or relative to the current directory", err)
	}
	return err
}

// markConflict makes it a usage error to give both of the named flags to cmd.
func markConflict(cmd *cobra.Command, first, second string) {
	cmd.MarkFlagsMutuallyExclusive(first, second) // for shell completion
	previous := cmd.PreRunE
	cmd.PreRunE = func(cmd *cobra.Command, args []string) error {
		switch {
		case cmd.Flags().Changed(first) && cmd.Flags().Changed(second):
			return fmt.Errorf("--%s and --%s conflict: remove one of them", first, second)
		case previous == nil:
			return nil
		}
		return previous(cmd, args)
	}
}
