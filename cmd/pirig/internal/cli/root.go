// Package cli is the command line of pirig, with one file for each command.
package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/pirig/pirig/internal/backend"
	"github.com/pirig/pirig/internal/sys/terminal"
)

// Exit statuses. Any error but an [exitError] means bad usage or input.
const (
	exitFailed = 1 // the thing under test failed
	exitUsage  = 2
)

// An exitError ends the program with a status, and with a message if err is set.
type exitError struct {
	code int
	err  error
}

func (e *exitError) Error() string { return fmt.Sprint(e.err) }

func (e *exitError) Unwrap() error { return e.err }

// Main runs pirig with the given arguments and returns its exit status.
func Main(args []string) int {
	args, isFake := standIn(args)
	if isFake {
		return backend.Main(args)
	}
	root := &cobra.Command{
		Use:   "pirig",
		Short: "A test rig for programs that drive pi --mode rpc",
		Long: `pirig tests programs that drive the pi coding agent over pi --mode rpc. It replaces
pi with a fake that injects faults, records real sessions, and compares pi releases.`,
		Example: `  pirig run --fault retry "hello"                 run one turn on the fake
  pirig conform -- ./adapter {prompt}             grade an adapter under every fault
  pirig record -o chat.jsonl -- --mode rpc        record real pi
  pirig compat --pi latest                        report what an upgrade changes`,
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.AddCommand(
		recordCommand(),
		importCommand(),
		scrubCommand(),
		showCommand(),
		diffCommand(),
		checkCommand(),
		runCommand(),
		acpCommand(),
		shimCommand(),
		faultsCommand(),
		conformCommand(),
		compatCommand(),
		testCommand(),
	)
	root.SetArgs(args)
	root.SetFlagErrorFunc(addHelpHint)
	ctx, cancel := context.WithCancelCause(context.Background())
	defer cancel(nil)
	root.SetOut(checkedStdout{cancel})
	err := root.ExecuteContext(ctx)
	if err == nil {
		err = context.Cause(ctx)
	}
	if err == nil {
		return 0
	}
	exit, ok := errors.AsType[*exitError](err)
	if !ok {
		exit = &exitError{exitUsage, addPathHint(err)}
	}
	if cause := cmp.Or(exit.err, context.Cause(ctx)); cause != nil {
		fmt.Fprintln(os.Stderr, "pirig:", terminal.EscapeMultiline(cause.Error()))
	}
	return exit.code
}

// version returns the module's version, which the go command stamps into the program.
func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(unknown)"
}
