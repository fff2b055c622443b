package conform

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

func TestDetachedDescendantIsKilledAndReported(t *testing.T) {
	t.Parallel()
	fifoPath := filepath.Join(t.TempDir(), "fifo")
	if err := syscall.Mkfifo(fifoPath, 0o600); err != nil {
		t.Fatal(err)
	}
	fifo, err := os.OpenFile(fifoPath, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer fifo.Close()
	opts := shell(t, `"$0" adapter none hello; setsid sleep 3600 3>`+shellQuote(fifoPath)+` &`, Plain)
	if result := run(t, opts).Cases[0]; result.Problem != LeftProcess || !strings.Contains(result.Detail, `"sleep"`) {
		t.Errorf("the result is %+v, expected %q with the process name", result, LeftProcess)
	}
	_ = fifo.SetReadDeadline(time.Now().Add(time.Minute))
	if _, err := io.ReadAll(fifo); err != nil {
		t.Errorf("the descendant still holds the FIFO: %v", err)
	}
}
