package child

import (
	"bytes"
	"crypto/rand"
	"os"
	"os/exec"
	"slices"
)

// A ProcessInfo describes a running process.
type ProcessInfo struct {
	PID  int
	Name string // of its program, as the kernel truncates it

	parentPID, groupID int
	startTime          int64 // in a system-specific unit
	cpuTicks           int
}

// SumCPUTicks returns the processor time that the processes have used. It is 0 on systems other than Linux.
func SumCPUTicks(pids []int) (sum int) {
	for _, pid := range pids {
		info, _ := readProcessInfo(pid)
		sum += info.cpuTicks
	}
	return sum
}

// A tree identifies a child's descendants. A descendant can leave the process group, and is
// reparented when its parent exits, so each child gets a unique environment variable to inherit.
type tree struct {
	marker string // the environment entry
	root   ProcessInfo
}

func newTree(cmd *exec.Cmd) *tree {
	t := &tree{marker: "PIRIG_TREE_" + rand.Text() + "=1"}
	cmd.Env = append(cmd.Environ(), t.marker)
	return t
}

func (t *tree) setRoot(pid int) {
	t.root, _ = readProcessInfo(pid)
	t.root.PID = pid
}

// ListTree returns the process and its descendants, without those that have exited. It omits a
// descendant that has cleared its environment and has neither its parent nor its group leader
// in the tree. The result is empty on systems other than Linux and macOS.
func (p *Process) ListTree() []ProcessInfo { return p.tree.list() }

func (t *tree) list() (members []ProcessInfo) {
	if t == nil {
		return nil
	}
	var candidates []ProcessInfo
	isMember := map[int]bool{t.root.PID: true}
	for pid := range scanPIDs {
		if info, running := readProcessInfo(pid); running && info.startTime >= t.root.startTime {
			candidates = append(candidates, info)
			isMember[pid] = isMember[pid] || bytes.Contains(readEnvironment(pid), []byte(t.marker))
		}
	}
	for {
		index := slices.IndexFunc(candidates, func(info ProcessInfo) bool {
			return isMember[info.PID] || isMember[info.parentPID] || isMember[info.groupID]
		})
		if index < 0 {
			return members
		}
		isMember[candidates[index].PID] = true
		members = append(members, candidates[index])
		candidates = slices.Delete(candidates, index, index+1)
	}
}

// scanPIDs yields each process once. It lists them again until none is new, because a
// process can fork and exit between a listing and the inspection of that process.
func scanPIDs(yield func(pid int) bool) {
	seen := map[int]bool{}
	for previousCount := -1; len(seen) > previousCount; {
		previousCount = len(seen)
		for _, pid := range listPIDs() {
			if !seen[pid] && !yield(pid) {
				return
			}
			seen[pid] = true
		}
	}
}

// kill lists the tree again after each pass, because a member can fork before it is killed.
func (t *tree) kill() {
	killed := map[int]bool{}
	for previousCount := -1; len(killed) > previousCount; {
		previousCount = len(killed)
		for _, member := range t.list() {
			killed[member.PID] = true
			if process, err := os.FindProcess(member.PID); err == nil {
				_ = process.Kill() // it may have exited
				_ = process.Release()
			}
		}
	}
}
