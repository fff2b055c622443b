package recorder

import (
	"os/exec"
	"syscall"
)

// dieWithParent makes a SIGKILL of the recorder reach pi, for which it was meant.
func dieWithParent(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
}
