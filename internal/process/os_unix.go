//go:build unix

package process

import (
	"os"
	"os/exec"
	"os/signal"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// raiseSignal ends the process by a signal. Go's runtime would turn SIGSEGV and SIGABRT
// into a stack trace and status 2, so a shell takes over the process and is the one to die.
func raiseSignal(sig syscall.Signal) {
	signal.Reset()
	if sig == syscall.SIGSEGV || sig == syscall.SIGABRT {
		_ = syscall.Exec("/bin/sh", []string{"sh", "-c", "ulimit -c 0; kill -" + strconv.Itoa(int(sig)) + " $$"}, nil)
	}
	if syscall.Kill(os.Getpid(), sig) == nil {
		time.Sleep(time.Second)
	}
}

func detachChild(child *exec.Cmd) { child.SysProcAttr = &syscall.SysProcAttr{Setsid: true} }

// isStdinClosed reports, without reading, whether the other end of stdin is closed.
func isStdinClosed() bool {
	fds := []unix.PollFd{{Fd: 0, Events: unix.POLLIN}}
	_, err := unix.Poll(fds, 0)
	return err == nil && fds[0].Revents&^unix.POLLIN != 0
}

// sleepBriefly sleeps for less than the millisecond that Go's timers round up to.
func sleepBriefly(d time.Duration) {
	timeout := unix.NsecToTimeval(d.Nanoseconds())
	_, _ = unix.Select(0, nil, nil, nil, &timeout) // waking early does no harm
}
