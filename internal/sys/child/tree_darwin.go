package child

import "golang.org/x/sys/unix"

func listPIDs() (pids []int) {
	processes, _ := unix.SysctlKinfoProcSlice("kern.proc.all") // on an error, only the process group is killed
	for _, process := range processes {
		pids = append(pids, int(process.Proc.P_pid))
	}
	return pids
}

func readProcessInfo(pid int) (info ProcessInfo, running bool) {
	const zombieState = 5 // SZOMB in sys/proc.h
	process, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return info, false
	}
	return ProcessInfo{
		PID: pid, Name: unix.ByteSliceToString(process.Proc.P_comm[:]),
		parentPID: int(process.Eproc.Ppid), groupID: int(process.Eproc.Pgid), startTime: process.Proc.P_starttime.Nano(),
	}, process.Proc.P_stat != zombieState
}

func readEnvironment(pid int) []byte {
	argsAndEnvironment, _ := unix.SysctlRaw("kern.procargs2", pid) // fails for another user's process
	return argsAndEnvironment
}
