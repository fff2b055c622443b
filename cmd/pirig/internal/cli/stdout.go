package cli

import (
	"context"
	"fmt"
	"os"
)

// A checkedStdout is the stdout of every command. A failed write cancels the command's
// context, and [Main] reports the cause, so no command can lose output and exit 0.
type checkedStdout struct{ cancel context.CancelCauseFunc }

func (s checkedStdout) Write(data []byte) (int, error) {
	n, err := os.Stdout.Write(data)
	if err != nil {
		s.cancel(fmt.Errorf("the output is incomplete: %w", err))
	}
	return n, err
}

// Fd returns the file descriptor, for terminal detection.
func (checkedStdout) Fd() uintptr { return os.Stdout.Fd() }
