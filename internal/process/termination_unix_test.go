//go:build unix

package process

import (
	"io"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"
)

func TestAnOrphanInheritsTheExitDelay(t *testing.T) {
	fifoPath := filepath.Join(t.TempDir(), "fifo")
	if err := syscall.Mkfifo(fifoPath, 0o600); err != nil {
		t.Fatal(err)
	}
	p := &Process{Stdout: io.Discard, ExitDelay: time.Hour, SelfArgv: []string{"sh", "-c", `printf %s "$` + EnvOrphan + `" >"$0"`, fifoPath}}
	p.StartDetachedTool()
	value, err := os.ReadFile(fifoPath)
	if actual := ParseExitDelay(string(value)); err != nil || actual != time.Hour {
		t.Errorf("the exit delay is %v with error %v, expected 1h", actual, err)
	}
}
