package localsocket

import (
	"errors"
	"os"
	"syscall"
	"time"
)

// errPipeBusy is ERROR_PIPE_BUSY: the server has not yet created the next pipe instance.
const errPipeBusy = syscall.Errno(231)

func dial(path string) (*os.File, error) {
	for attempt := 0; ; attempt++ {
		f, err := os.OpenFile(path, os.O_RDWR|syscall.FILE_FLAG_OVERLAPPED, 0)
		if !errors.Is(err, errPipeBusy) || attempt == 1000 {
			return f, err
		}
		time.Sleep(5 * time.Millisecond)
	}
}
