package sandbox

import (
	"os"
	"strconv"
	"strings"
)

// alive reports whether a process still runs the program in dir. A zombie has no program, and a reused id has another.
func alive(pid int, dir string) bool {
	program, err := os.Readlink("/proc/" + strconv.Itoa(pid) + "/exe")
	return err == nil && strings.HasPrefix(program, dir+"/")
}
