package recorder

import (
	"errors"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// outputPipe returns a pipe that Go's poller does not watch: that would wake two more threads for each delta.
func outputPipe() (r, w *os.File, err error) {
	var ends [2]int
	if err := unix.Pipe2(ends[:], unix.O_CLOEXEC); err != nil {
		return nil, nil, os.NewSyscallError("pipe2", err)
	}
	return os.NewFile(uintptr(ends[0]), "|0"), os.NewFile(uintptr(ends[1]), "|1"), nil
}

// widen lets a pipe hold [maxPipe] bytes, so that pi goes on while a long record is scrubbed.
func widen(pipe *os.File) {
	_, _ = unix.FcntlInt(pipe.Fd(), unix.F_SETPIPE_SZ, maxPipe) // Linux refuses a user who has too many, which only slows pi
}

// unread returns how many bytes are in a pipe.
func unread(pipe *os.File) int64 {
	n, _ := unix.IoctlGetUint32(int(pipe.Fd()), unix.TIOCINQ) // 0 on an error
	return int64(n)
}

// readWithin reads an [outputPipe], or gives [os.ErrDeadlineExceeded].
func readWithin(pipe *os.File, p []byte, timeout time.Duration) (int, error) {
	for {
		switch ready, err := unix.Poll([]unix.PollFd{{Fd: int32(pipe.Fd()), Events: unix.POLLIN}}, int(timeout.Milliseconds())); {
		case errors.Is(err, unix.EINTR):
		case err != nil:
			return 0, os.NewSyscallError("poll", err)
		case ready == 0:
			return 0, os.ErrDeadlineExceeded
		default:
			return pipe.Read(p)
		}
	}
}
