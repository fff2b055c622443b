//go:build !unix

package process

import (
	"io"
	"os/exec"
	"runtime"
	"syscall"
	"time"
)

// raiseSignal does nothing where there are no signals: the exit status stands for one.
func raiseSignal(syscall.Signal) {}

// detachChild does nothing where there are no process groups.
func detachChild(*exec.Cmd) {}

// makeInterruptible returns stdin, because closing it cancels a read here.
func makeInterruptible(stdin io.Reader) io.Reader { return stdin }

// isStdinClosed cannot be determined here without a read, so a freeze is limited in time.
func isStdinClosed() bool { return true }

// sleepBriefly only yields for a duration that is far below the resolution of the timers.
func sleepBriefly(duration time.Duration) {
	if duration < 100*time.Microsecond {
		runtime.Gosched()
		return
	}
	time.Sleep(duration)
}
