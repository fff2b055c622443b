package recorder

import (
	"errors"
	"os"
	"syscall"

	"golang.org/x/sys/windows"
)

// Forwarded lists the signals that a program standing in for pi should give to [Options.Signals].
var Forwarded = []os.Signal{os.Interrupt, syscall.SIGTERM}

// Raise does nothing on Windows, where no process ends by a signal.
func (Result) Raise() {}

func isBrokenPipe(err error) bool {
	return errors.Is(err, windows.ERROR_BROKEN_PIPE) || errors.Is(err, windows.ERROR_NO_DATA)
}

func signalName(sig os.Signal) string {
	switch sig {
	case os.Interrupt:
		return "SIGINT"
	case syscall.SIGTERM:
		return "SIGTERM"
	case os.Kill:
		return "SIGKILL"
	}
	return sig.String()
}
