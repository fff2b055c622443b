package child

import (
	"errors"
	"os"
	"os/exec"
	"sync"
	"syscall"

	"golang.org/x/sys/windows"
)

// startGroup starts cmd in a job object, which its children join. Windows has
// no SIGTERM, so both returned functions kill the job.
func startGroup(cmd *exec.Cmd) (terminate, kill func(), err error) {
	if err := bypassShell(cmd); err != nil {
		return nil, nil, err
	}
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return nil, nil, err
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.CREATE_NEW_PROCESS_GROUP}
	if err := cmd.Start(); err != nil {
		return nil, nil, errors.Join(err, windows.CloseHandle(job))
	}
	// Where jobs are forbidden, the program itself can still be killed.
	_ = cmd.Process.WithHandle(func(h uintptr) { _ = windows.AssignProcessToJobObject(job, windows.Handle(h)) })
	kill = sync.OnceFunc(func() {
		_ = windows.TerminateJobObject(job, 1)
		_ = cmd.Process.Kill()
		_ = windows.CloseHandle(job)
	})
	return kill, kill, nil
}

// GetExitSignal returns the name of the signal that ended the process, or "".
func GetExitSignal(*os.ProcessState) string { return "" }
