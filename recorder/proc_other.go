//go:build !linux

package recorder

import "os/exec"

// dieWithParent has no means here. When the recorder is killed, pi exits because its stdin ends.
func dieWithParent(*exec.Cmd) {}
