//go:build !linux

package recorder

import (
	"os"
	"time"
)

func outputPipe() (r, w *os.File, err error) { return os.Pipe() }

// Only Linux can widen a pipe, so elsewhere little is ever left unread.
func widen(*os.File)        {}
func unread(*os.File) int64 { return 0 }

// readWithin reads an [outputPipe], or gives [os.ErrDeadlineExceeded].
func readWithin(pipe *os.File, p []byte, timeout time.Duration) (int, error) {
	_ = pipe.SetReadDeadline(time.Now().Add(timeout)) // Windows has none, and waits
	return pipe.Read(p)
}
