package cli

import (
	"cmp"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/pirig/pirig/client"
)

// timeoutFlags are the flags for the timeouts in [client.Options].
type timeoutFlags struct {
	idle, abort, settle time.Duration
	cmd                 *cobra.Command
}

func (f *timeoutFlags) add(cmd *cobra.Command) {
	f.cmd = cmd
	flags := cmd.Flags()
	flags.DurationVar(&f.idle, "idle-timeout", client.DefaultIdleTimeout, "terminate pi when it has sent no event for this `duration`; 0 disables the timeout; the default grows with pi's httpIdleTimeoutMs")
	flags.DurationVar(&f.abort, "abort-timeout", client.DefaultAbortTimeout, "terminate pi when it has ignored an abort for this `duration`; 0 disables the timeout")
	flags.DurationVar(&f.settle, "settle-timeout", client.DefaultSettleTimeout, "wait for an idle pi's agent_settled for this `duration`; 0 disables the timeout")
}

func (f *timeoutFlags) check() error {
	for _, name := range []string{"idle-timeout", "abort-timeout", "settle-timeout"} {
		if timeout, _ := f.cmd.Flags().GetDuration(name); timeout < 0 {
			return fmt.Errorf("invalid --%s %s: a timeout cannot be negative; use 0 to disable it", name, timeout)
		}
	}
	return nil
}

func (f *timeoutFlags) apply(opts *client.Options) {
	if f.cmd.Flags().Changed("idle-timeout") { // otherwise the client derives it from pi's settings
		opts.IdleTimeout = cmp.Or(f.idle, client.Never)
	}
	opts.AbortTimeout, opts.SettleTimeout = cmp.Or(f.abort, client.Never), cmp.Or(f.settle, client.Never)
}
