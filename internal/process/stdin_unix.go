//go:build unix

package process

import (
	"errors"
	"io"
	"os"
	"sync"

	"golang.org/x/sys/unix"
)

// An interruptibleStdin is the process's stdin with a Close that ends a read in progress.
// A blocked read would otherwise keep the pipe open, and the client's next write would succeed.
type interruptibleStdin struct {
	mu                     sync.Mutex // held during a read
	wakeReader, wakeWriter int
}

// makeInterruptible wraps stdin if it is the process's own.
func makeInterruptible(stdin io.Reader) io.Reader {
	var fds [2]int
	if stdin != os.Stdin || unix.Pipe(fds[:]) != nil {
		return stdin
	}
	unix.CloseOnExec(fds[0])
	unix.CloseOnExec(fds[1])
	return &interruptibleStdin{wakeReader: fds[0], wakeWriter: fds[1]}
}

func (s *interruptibleStdin) Read(buffer []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	fds := []unix.PollFd{{Fd: 0, Events: unix.POLLIN}, {Fd: int32(s.wakeReader), Events: unix.POLLIN}}
	for {
		if _, err := unix.Poll(fds, -1); !errors.Is(err, unix.EINTR) {
			break
		}
	}
	if fds[1].Revents != 0 {
		return 0, os.ErrClosed
	}
	return os.Stdin.Read(buffer)
}

func (s *interruptibleStdin) Close() error {
	_, err := unix.Write(s.wakeWriter, []byte{0})
	s.mu.Lock()
	defer s.mu.Unlock()
	return errors.Join(err, os.Stdin.Close())
}
