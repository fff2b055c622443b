package sandbox

import (
	"strings"

	"golang.org/x/sys/windows"
)

// alive reports whether a process still runs a program under dir. Windows reuses ids quickly.
func alive(pid int, dir string) bool {
	process, err := windows.OpenProcess(windows.SYNCHRONIZE|windows.PROCESS_QUERY_LIMITED_INFORMATION, false, uint32(pid))
	if err != nil {
		return false
	}
	defer windows.CloseHandle(process) //nolint:errcheck // it was only read
	name, size := make([]uint16, windows.MAX_LONG_PATH), uint32(windows.MAX_LONG_PATH)
	if windows.QueryFullProcessImageName(process, 0, &name[0], &size) != nil || !strings.HasPrefix(strings.ToLower(windows.UTF16ToString(name)), strings.ToLower(dir)+`\`) {
		return false
	}
	state, err := windows.WaitForSingleObject(process, 0)
	return err == nil && state != windows.WAIT_OBJECT_0
}
