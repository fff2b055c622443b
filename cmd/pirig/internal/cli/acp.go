package cli

import (
	"cmp"
	"errors"
	"fmt"
	"runtime/debug"
	"sync"

	"github.com/spf13/cobra"

	"github.com/pirig/pirig/cmd/pirig/internal/acp"
	"github.com/pirig/pirig/replay"
)

// acpFlags are the flags of pirig acp.
type acpFlags struct {
	target   *targetFlags
	timeouts timeoutFlags
}

func acpCommand() *cobra.Command {
	var f acpFlags
	cmd := &cobra.Command{
		Use:   "acp [flags] [-- PI ARGS]",
		Short: "Serve the Agent Client Protocol on stdio, over pi or the fake",
		Long: `Serve the Agent Client Protocol, version 1, on stdin and stdout, for an editor or
another ACP client. Each session starts one pi, in the session's cwd. The fake's
flags let you test the client under faults and without an API key.

The server exits when stdin is closed. Warnings and MCP server logs go to stderr.

` + targetHelp,
		Example: `  pirig acp
  pirig acp --fixture scenario.yaml --fault crash:turn=2
  pirig acp --pi 1.11.0 --fixture scenario.yaml
  pirig acp -- --model anthropic/claude-sonnet-4-5`,
		RunE: f.run,
	}
	f.target = addTargetFlags(cmd)
	cmd.Flags().Lookup("cwd").Hidden = true
	f.timeouts.add(cmd)
	return cmd
}

func (f *acpFlags) run(cmd *cobra.Command, piArgs []string) (err error) {
	switch {
	case len(piArgs) > 0 && cmd.ArgsLenAtDash() != 0:
		return fmt.Errorf(`unexpected argument %q: prompts come from the client, and pi's arguments go after "--"`, piArgs[0])
	case cmd.Flags().Changed("cwd"):
		return errors.New("--cwd does not apply: the client gives each session its cwd")
	}
	if err := f.timeouts.check(); err != nil {
		return err
	}
	ctx, stop := catchSignals(cmd)
	defer stop()
	t, err := f.target.resolve()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, t.close()) }()

	stderr := cmd.ErrOrStderr()
	opts := acp.Options{Pi: t.options(), Logger: warnings(stderr), ServerLog: stderr, DisableSampling: t.isFake}
	opts.Pi.Args, opts.Pi.Logger, opts.Pi.Stderr = piArgs, opts.Logger, &liveNotices{notices: fakeNotices{out: stderr}}
	f.timeouts.apply(&opts.Pi)
	if info, ok := debug.ReadBuildInfo(); ok {
		opts.Version = info.Main.Version
	}
	if t.isFake {
		if err := replay.Check(t.env); err != nil {
			return err
		}
		opts.AgentDir, opts.NumberSessions = cmp.Or(t.getenv(replay.EnvHome), replay.DefaultHome()), t.getenv(replay.EnvSeed) != ""
	}
	return acp.Serve(ctx, cmd.InOrStdin(), cmd.OutOrStdout(), opts)
}

// liveNotices shows the fake's own lines as they come, from any number of processes.
type liveNotices struct {
	mu      sync.Mutex
	notices fakeNotices
}

func (l *liveNotices) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	n, err := l.notices.Write(p)
	l.notices.show(nil)
	l.notices.lines = nil
	return n, err
}
