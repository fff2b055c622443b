//go:build !linux && !darwin

package child

// Processes are not listed on this system. On Windows, the job object contains every descendant.

func listPIDs() []int                         { return nil }
func readProcessInfo(int) (ProcessInfo, bool) { return ProcessInfo{}, false }
func readEnvironment(int) []byte              { return nil }
