//go:build unix

package child

import (
	"cmp"
	"os"
	"os/exec"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// startGroup starts cmd as the leader of a process group, and returns functions that signal the group.
func startGroup(cmd *exec.Cmd) (terminate, kill func(), err error) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	terminate = func() { _ = syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) } // fails if the group is empty
	kill = sync.OnceFunc(func() {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
		_ = cmd.Process.Kill() // it may have joined another group
	})
	return terminate, kill, cmd.Start()
}

// GetExitSignal returns the name of the signal that ended the process, or "".
func GetExitSignal(state *os.ProcessState) string {
	if state == nil {
		return ""
	}
	if status, ok := state.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return cmp.Or(unix.SignalName(status.Signal()), status.Signal().String())
	}
	return ""
}
