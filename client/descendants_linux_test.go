package client_test

import (
	"bufio"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/pirig/pirig/client"
)

// startDetachedTool starts a pi that answers the handshake, starts a process in a new session as the bash
// tool does, and then runs script. The returned FIFO gives that process's PID, and EOF when it has exited.
func startDetachedTool(t *testing.T, script string, closeTimeout time.Duration) (*client.Client, *bufio.Reader) {
	fifoPath := filepath.Join(t.TempDir(), "fifo")
	if err := syscall.Mkfifo(fifoPath, 0o600); err != nil {
		t.Fatal(err)
	}
	c := must(client.Connect(t.Context(), client.Options{
		Bin: "sh", CloseTimeout: closeTimeout,
		BinArgs: []string{"-c", `read -r command
			echo '{"id":"pirig-1","type":"response","command":"get_state","success":true}'
			setsid sh -c 'trap "echo running" USR1; echo $$; while :; do sleep 0.05; done' >"$0" 2>/dev/null &
			` + script, fifoPath},
	}))
	t.Cleanup(func() { _ = c.Close() })
	fifo := must(os.Open(fifoPath))
	t.Cleanup(func() { _ = fifo.Close() })
	_ = fifo.SetReadDeadline(time.Now().Add(time.Minute))
	return c, bufio.NewReader(fifo)
}

func TestDetachedToolSurvivesOnlyANormalExitOfAnIdlePi(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		script         string
		closeTimeout   time.Duration
		inTurn, isKept bool
	}{
		"killed":               {script: `read -r command; kill -KILL $$`, closeTimeout: time.Minute},
		"frozen":               {script: `kill -STOP $$`, closeTimeout: 10 * time.Millisecond},
		"status 0 during turn": {script: `read -r command`, closeTimeout: time.Minute, inTurn: true},
		"status 0 while idle":  {script: `read -r command; exit 0`, closeTimeout: time.Minute, isKept: true},
	} {
		t.Run(name, func(t *testing.T) {
			pi, fifo := startDetachedTool(t, c.script, c.closeTimeout)
			pid := must(strconv.Atoi(strings.TrimSpace(must(fifo.ReadString('\n')))))
			tool := must(os.FindProcess(pid))
			defer tool.Kill() //nolint:errcheck // it has usually exited
			if c.inTurn {
				pi.Send(t.Context(), hello)
			}
			_ = pi.Close()
			_ = tool.Signal(syscall.SIGUSR1)
			if line, err := fifo.ReadString('\n'); (line == "running\n") != c.isKept || os.IsTimeout(err) {
				t.Errorf("after Close the tool wrote %q (%v); expected it to be running: %v", line, err, c.isKept)
			}
		})
	}
}
