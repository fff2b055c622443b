package cli

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
)

// catchSignals makes SIGINT, SIGTERM and SIGHUP cancel the command's context.
// pi has its own process group, so a signal from the terminal does not reach it.
func catchSignals(cmd *cobra.Command) (context.Context, context.CancelFunc) {
	catchSIGPIPE()
	ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	cmd.SetContext(ctx)
	return ctx, stop
}

// catchSIGPIPE makes a write to a closed stdout return EPIPE, so that the command can end its
// children. The signal does not identify the pipe, which may be one child's stdin, so it cancels
// nothing. [signal.Ignore] is unsuitable because children would inherit it.
func catchSIGPIPE() { signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) }
