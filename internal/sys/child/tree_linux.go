package child

import (
	"bufio"
	"io"
	"os"
	"strconv"
	"strings"
	"time"
)

func listPIDs() (pids []int) {
	entries, _ := os.ReadDir("/proc") // without procfs, only the process group is killed
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			pids = append(pids, pid)
		}
	}
	return pids
}

// The indices of the fields of proc_pid_stat(5), counted from the one after the name.
const (
	stateIndex            = 0
	parentIndex           = 1
	groupIndex            = 2
	userTimeIndex         = 11
	systemTimeIndex       = 12
	startTimeIndex        = 19
	memorySizeIndex       = 20
	codeStartIndex        = 23
	environmentStartIndex = 47
	environmentEndIndex   = 48
)

// readStat returns the name of a process and the fields after it, or nil fields if the process does not exist.
func readStat(pid int) (name string, fields []string) {
	stat, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	head, tail, _ := strings.CutLast(string(stat), ")")
	_, name, _ = strings.Cut(head, "(")
	if fields = strings.Fields(tail); len(fields) <= environmentEndIndex {
		return "", nil
	}
	return name, fields
}

func readProcessInfo(pid int) (info ProcessInfo, running bool) {
	name, fields := readStat(pid)
	if fields == nil {
		return info, false
	}
	info.PID, info.Name = pid, name
	info.parentPID, _ = strconv.Atoi(fields[parentIndex])
	info.groupID, _ = strconv.Atoi(fields[groupIndex])
	info.startTime, _ = strconv.ParseInt(fields[startTimeIndex], 10, 64)
	userTicks, _ := strconv.Atoi(fields[userTimeIndex])
	systemTicks, _ := strconv.Atoi(fields[systemTimeIndex])
	info.cpuTicks = userTicks + systemTicks
	return info, fields[stateIndex] != "Z" && fields[stateIndex] != "X"
}

// readEnvironment waits for a process that is in execve, during which its environment reads as empty.
func readEnvironment(pid int) []byte {
	const maxAttemptCount, retryDelay = 1000, time.Millisecond
	for range maxAttemptCount {
		environment, err := readEnvironmentFile(pid) // fails for another user's process
		if len(environment) > 0 || err != nil || hasNoEnvironment(pid) {
			return environment
		}
		time.Sleep(retryDelay)
	}
	return nil
}

// readEnvironmentFile uses a large first read, because an execve between two reads would truncate the result.
func readEnvironmentFile(pid int) ([]byte, error) {
	const readSize = 128 << 10
	file, err := os.Open("/proc/" + strconv.Itoa(pid) + "/environ")
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(bufio.NewReaderSize(file, readSize))
}

// hasNoEnvironment reports whether a process has exited, is a kernel thread, or has completed an execve with no variables.
// execve sets the start of the code after it has set the environment.
func hasNoEnvironment(pid int) bool {
	_, fields := readStat(pid)
	return fields == nil || fields[memorySizeIndex] == "0" ||
		fields[codeStartIndex] != "0" && fields[environmentStartIndex] == fields[environmentEndIndex]
}
