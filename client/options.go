package client

import (
	"cmp"
	"context"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"time"

	"github.com/pirig/pirig/internal/pi/executable"
	"github.com/pirig/pirig/mapper"
)

// Default values of the timeouts in [Options].
const (
	DefaultConnectTimeout = 30 * time.Second
	DefaultIdleTimeout    = idleTimeoutFactor * piRequestTimeout // 10 minutes
	DefaultAbortTimeout   = 5 * time.Second
	DefaultSettleTimeout  = time.Second
	DefaultCloseTimeout   = time.Second
)

// Never disables a timeout, as any negative value does.
const Never time.Duration = -1

// Options configures the pi process and the client. Zero values are the defaults.
type Options struct {
	Bin     string   // pi's executable; default: $AGENTPROTO_PI_BIN, else "pi"
	BinArgs []string // precede pi's own arguments, such as the script when Bin is node
	Args    []string // follow them, such as "-e", "ext.mjs"
	Dir     string   // the working directory; default: the current directory
	Env     []string // the complete environment, as in [os/exec.Cmd]; default: the current one
	// ExtraEnv is added to Env, or to the current environment.
	ExtraEnv []string
	// InProcess replaces the child process. Bin and BinArgs are then unused.
	InProcess InProcess

	Model   string // pi's --model
	Effort  string // a thinking level, set during the handshake
	Session string // pi's --session: the id or file of a session to resume

	// OnDialog responds to an extension's dialog; by default it is cancelled. Each
	// call has its own goroutine. The context is cancelled when the dialog times out or is cancelled.
	OnDialog func(context.Context, Dialog) Answer
	// OnUnsolicited receives each run that no prompt started, on its own
	// goroutine. By default the events of such a run are dropped.
	OnUnsolicited func(*Turn)
	// OnRecord receives every well-formed record, in order, before it takes effect.
	// It must not block on the client or retain the record's Line.
	OnRecord func(mapper.Record)
	// Forward lists record types that turns emit, in order with the
	// other events, as events of kind [mapper.Forwarded]. With message_end, an extension's
	// visible message between turns arrives in an unsolicited turn.
	Forward []string
	// Stderr receives a copy of pi's stderr. It must not block.
	Stderr io.Writer
	// Logger receives diagnostics, which never contain prompts, arguments or the environment.
	Logger *slog.Logger

	// ConnectTimeout bounds [Connect].
	ConnectTimeout time.Duration
	// IdleTimeout ends pi when a turn or a call is waiting and pi has sent no
	// event for this duration. It does not run during a dialog or an announced retry delay.
	// The default is [DefaultIdleTimeout], or more if pi's settings raise its own request timeout.
	IdleTimeout time.Duration
	// AbortTimeout ends pi when a cancelled turn has not ended after this duration.
	AbortTimeout time.Duration
	// SettleTimeout ends a turn when pi is idle and an expected record, such as
	// agent_settled, does not arrive. It logs a warning.
	SettleTimeout time.Duration
	// CloseTimeout is the wait after each step of [Client.Close].
	CloseTimeout time.Duration
	// MaxLine is the maximum length of a line of pi's output; default: [wire.DefaultMaxLine].
	MaxLine int
}

// An InProcess runs in place of pi inside this program, and returns its exit status. Cancellation
// of ctx represents SIGTERM, and closed pipes represent SIGKILL, after which it must return.
type InProcess func(ctx context.Context, args []string, stdin io.Reader, stdout io.WriteCloser, stderr io.Writer) int

func (o Options) applyDefaults() Options {
	o.Bin = cmp.Or(o.Bin, os.Getenv(executable.EnvVariable), "pi")
	o.Logger = cmp.Or(o.Logger, slog.New(slog.DiscardHandler))
	o.ConnectTimeout = cmp.Or(o.ConnectTimeout, DefaultConnectTimeout)
	if o.IdleTimeout == 0 {
		o.IdleTimeout = o.computeIdleTimeout()
	}
	o.AbortTimeout = cmp.Or(o.AbortTimeout, DefaultAbortTimeout)
	o.SettleTimeout = cmp.Or(o.SettleTimeout, DefaultSettleTimeout)
	o.CloseTimeout = cmp.Or(o.CloseTimeout, DefaultCloseTimeout)
	return o
}

// buildPiArgs returns pi's arguments, without BinArgs.
func (o Options) buildPiArgs() []string {
	args := []string{"--mode", "rpc"}
	if o.Model != "" {
		args = append(args, "--model", o.Model)
	}
	if o.Session != "" {
		args = append(args, "--session", o.Session)
	}
	return append(args, o.Args...)
}

// buildEnvironment returns pi's complete environment.
func (o Options) buildEnvironment() []string {
	return append((&exec.Cmd{Dir: o.Dir, Env: o.Env}).Environ(), o.ExtraEnv...)
}
