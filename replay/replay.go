// Package replay is the fake pi. It plays a recording or a scenario as a session
// with pi's state and pi's logic, and injects the faults of package fault.
//
// [Main] is the whole program. [Process] runs the same fake inside another one.
// The fake runs nothing that a fixture names, and opens no network connection. The
// one exception is a scenario's tool with bridge: true, which it calls through the
// local socket of package mcpbridge. It writes a fixture's files only with [Config.ApplyEdits].
package replay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/pirig/pirig/internal/pi/config"
	"github.com/pirig/pirig/internal/pi/record"
	"github.com/pirig/pirig/internal/process"
	"github.com/pirig/pirig/internal/shim"
)

// Exit statuses that pi itself does not use. Each comes with a line on stderr that starts with "fakepi:".
const (
	ExitBadSetting = process.ExitBadSetting // a setting or the fixture is invalid
	ExitMismatch   = process.ExitMismatch   // the client did what the fixture does not allow
)

// Main runs this process as the fake, and returns its exit status. args are
// pi's arguments, and must be the end of [os.Args].
func Main(args []string) int { return runMain(args, nil) }

func runMain(args []string, proxy *proxyConfig) int {
	if exitDelay := os.Getenv(process.EnvOrphan); exitDelay != "" {
		process.RunOrphan(exitDelay)
		return 0
	}
	go record.PrepareEncoders()
	p := Process{Args: args, Env: os.Environ(), Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr, proxy: proxy}
	settings, err := shim.Current()
	if settings != nil && settings.RealPi != "" && proxy == nil {
		err = errors.New("this shim is for real pi, which its program cannot run; run pirig shim again")
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "fakepi:", err)
		return ExitBadSetting
	} else if settings != nil {
		// An empty variable does not override the shim's setting.
		p.Env = slices.Concat(settings.Env, slices.DeleteFunc(p.Env, func(entry string) bool { return strings.IndexByte(entry, '=') == len(entry)-1 }))
	}
	self, _ := os.Executable()
	return p.run(context.Background(), append([]string{cmp.Or(self, os.Args[0])}, os.Args[1:max(len(os.Args)-len(args), 1)]...))
}

// A Process is a fake pi that runs inside this program.
type Process struct {
	Config Config
	Args   []string // pi's arguments, such as "--mode", "rpc"
	Env    []string // NAME=value; a later entry overrides an earlier one, and a FAKEPI_* variable overrides Config
	Dir    string   // the working directory that it reports; "" is this program's
	// Stdin is closed when the fake ends or by the fault close-stdin, and Stdout by the fault close-stdout, if they have a Close method.
	// A nil Stdin is empty, and a nil Stdout or Stderr discards its output.
	Stdin          io.Reader
	Stdout, Stderr io.Writer

	proxy *proxyConfig // nil for the fake
}

// Run plays the fake and returns its exit status, which for a signal is 128 plus the signal's number.
// The end of ctx acts as SIGKILL, except during a write that blocks. A read of Stdin that blocks can outlast Run.
func (p Process) Run(ctx context.Context) int { return p.run(ctx, nil) }

func (p Process) run(ctx context.Context, selfArgv []string) int {
	l := &launch{Process: p, process: &process.Process{
		Context: ctx, SelfArgv: selfArgv, ExitDelay: process.ParseExitDelay(config.Environment(p.Env).Get(process.EnvExitDelay)),
		Stdin: cmp.Or[io.Reader](p.Stdin, strings.NewReader("")), Stdout: cmp.Or(p.Stdout, io.Discard), Stderr: cmp.Or(p.Stderr, io.Discard),
	}}
	return l.process.Run(l.start)
}

// Check validates the fake's settings in env, and the fixture that they name, without playing it.
func Check(env []string) error {
	var stderr strings.Builder
	if (Process{Args: []string{"--version"}, Env: env, Stderr: &stderr}).Run(context.Background()) != 0 {
		return errors.New(strings.TrimSpace(strings.TrimPrefix(stderr.String(), "fakepi: ")))
	}
	return nil
}
