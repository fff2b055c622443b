//go:build unix

package mcpbridge_test

import (
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/pirig/pirig/client/mcpbridge"
	"github.com/pirig/pirig/internal/testutil/mcptest"
)

// wrapped returns the stdio server behind a shell script, which names it "$0".
func wrapped(t *testing.T, script string) mcpbridge.Server {
	s := mcptest.Serve(t, mcpbridge.Stdio)
	s.Command, s.Args = "sh", []string{"-c", script, s.Command}
	return s
}

func TestAServerIsStartedOnceAndCloseEndsWhatItStarted(t *testing.T) {
	dir := t.TempDir()
	fifo := filepath.Join(dir, "alive")
	if err := syscall.Mkfifo(fifo, 0o600); err != nil {
		t.Fatal(err)
	}
	output := make(chan string)
	go func() {
		text, _ := os.ReadFile(fifo) // until no process holds it
		output <- string(text)
	}()
	r := start(t, mcpbridge.Options{Dir: dir}, wrapped(t, `exec 3>alive; echo started >&3; trap "" TERM; sleep 3600 & "$0"; wait`))
	r.expect("echo", `{"text":"hi"}`, "hi")
	if info, err := os.Stat(filepath.Dir(r.path)); err != nil || info.Mode().Perm() != 0o700 {
		t.Errorf("the bridge's directory is not private: %v, %v", info, err)
	}
	if err := r.Close(); err != nil {
		t.Error(err)
	}
	if actual := <-output; actual != "started\n" {
		t.Errorf("the servers said %q", actual)
	}
}

func TestAServerThatDiesIsReportedAndRestartedByTheNextCall(t *testing.T) {
	reports := make(chan error, 1)
	r := start(t, mcpbridge.Options{OnError: func(_ string, err error) { reports <- err }}, mcptest.Serve(t, mcpbridge.Stdio))
	pid, err := strconv.Atoi(r.text("pid", "{}"))
	if err != nil {
		t.Fatal(err)
	}
	if err := syscall.Kill(pid, syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	if err := <-reports; !strings.Contains(err.Error(), "killed") {
		t.Errorf("the report is %q", err)
	}
	r.expect("echo", `{"text":"restarted"}`, "restarted")
}

func TestACallThatKillsItsServerFailsWithTheExitStatus(t *testing.T) {
	r := start(t, mcpbridge.Options{OnError: func(string, error) {}}, mcptest.Serve(t, mcpbridge.Stdio))
	pid, err := strconv.Atoi(r.text("pid", "{}"))
	if err != nil {
		t.Fatal(err)
	}
	actual := r.call(t.Context(), "wait", "{}", func() { _ = syscall.Kill(pid, syscall.SIGKILL) })
	if !strings.Contains(actual, "failed: MCP tool error (echo/wait): ") || !strings.Contains(actual, "signal: killed") {
		t.Errorf("the result is %q, expected a failure with the signal", actual)
	}
}

func TestStdoutLinesThatAreNotMessagesGoToStderr(t *testing.T) {
	const noise = "Server v1 ready\n[INFO] started\n{\"level\":30}\n42\n{\"unclosed\n"
	var stderr strings.Builder
	server := wrapped(t, `"$0" | while IFS= read -r line; do printf '%s[%s] \r\n' "$NOISE" "$line"; done`) // each message becomes a batch
	server.Env["NOISE"] = noise
	r := start(t, mcpbridge.Options{Stderr: &stderr}, server)
	r.expect("echo", `{"text":"hi"}`, "hi")
	if err := r.Close(); err != nil || !strings.HasPrefix(stderr.String(), noise+noise) {
		t.Errorf("Close returned %v and stderr is %q, expected repetitions of %q", err, stderr.String(), noise)
	}
}

func TestAFailedStartSaysWhy(t *testing.T) {
	for script, c := range map[string]struct {
		timeout  time.Duration
		expected string
	}{
		`echo "bad token $MCPTEST_TOKEN" >&2; exit 3`: {0, "exit status 3; output: bad token [__SECRET__]"},
		`cat >/dev/null`: {time.Millisecond, "timed out after 1ms"},
	} {
		var report error
		opts := mcpbridge.Options{ListTimeout: c.timeout, Stderr: io.Discard, OnError: func(_ string, err error) { report = err }}
		if start(t, opts, wrapped(t, script)); report == nil || !strings.Contains(report.Error(), c.expected) {
			t.Errorf("%s: actual %v, expected %q", script, report, c.expected)
		}
	}
}
