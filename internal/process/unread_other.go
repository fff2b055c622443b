//go:build !linux

package process

import "io"

// hasUnreadOutput reports false, because only Linux tells the writer of a pipe how much is unread.
func hasUnreadOutput(io.Writer) bool { return false }
