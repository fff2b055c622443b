//go:build unix

package recorder

import (
	"errors"
	"os"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// Forwarded lists the signals that a program standing in for pi should give to [Options.Signals].
var Forwarded = []os.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT, syscall.SIGUSR1, syscall.SIGUSR2}

// Raise ends this process by the signal that ended pi. It returns if there was
// none, or if Go cannot die quietly of that signal; exit with Code then.
func (r Result) Raise() {
	switch r.Signal {
	case syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGKILL:
		signal.Reset(r.Signal)
		_ = syscall.Kill(os.Getpid(), r.Signal.(syscall.Signal))
		time.Sleep(time.Second) // another thread may be the one to take it
	}
}

func isBrokenPipe(err error) bool {
	return errors.Is(err, syscall.EPIPE) || errors.Is(err, syscall.ECONNRESET)
}

func signalName(sig os.Signal) string {
	if number, ok := sig.(syscall.Signal); ok && unix.SignalName(number) != "" {
		return unix.SignalName(number)
	}
	return sig.String()
}
