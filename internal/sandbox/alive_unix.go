//go:build unix && !linux

package sandbox

import "syscall"

// alive reports whether a process still runs.
func alive(pid int, _ string) bool { return syscall.Kill(pid, 0) == nil }
