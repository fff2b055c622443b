package sandbox

import (
	"os"
	"slices"
	"strconv"
	"strings"
)

// Pid returns the id of the process that wrote a journal, which is in the file's name, or 0.
func Pid(journal string) int {
	pid, _ := strconv.Atoi(strings.TrimSuffix(journal[strings.LastIndexByte(journal, '-')+1:], ".jsonl"))
	return pid
}

// Living returns those of the processes that still run the sandbox's pi.
func (b *Sandbox) Living(pids []int) []int {
	return slices.DeleteFunc(slices.Clone(pids), func(pid int) bool { return pid <= 0 || !alive(pid, b.Bin) })
}

// Kill ends those of the processes that are [Sandbox.Living].
func (b *Sandbox) Kill(pids []int) {
	for _, pid := range b.Living(pids) {
		if p, err := os.FindProcess(pid); err == nil {
			_, _ = p.Kill(), p.Release() // it may have gone by now
		}
	}
}
