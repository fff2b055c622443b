//go:build unix

package child_test

import (
	"bufio"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pirig/pirig/internal/sys/child"
)

const eventTimeout = time.Minute

func startShell(t *testing.T, script string) *child.Process {
	t.Helper()
	process, err := child.Start(exec.Command("sh", "-c", script))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		process.KillTree()
		process.Close()
	})
	return process
}

// startReadyShell returns when the script has written one line.
func startReadyShell(t *testing.T, script string) *child.Process {
	t.Helper()
	process := startShell(t, script)
	if _, err := bufio.NewReader(process.Stdout).ReadString('\n'); err != nil {
		t.Fatal(err)
	}
	return process
}

func expectStdoutEOF(t *testing.T, process *child.Process) {
	t.Helper()
	if !child.WaitForClose(process.Stdout.Consume(func(io.Reader) {}), eventTimeout) {
		t.Error("a descendant still holds stdout")
	}
}

func requireSetsid(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("requires the setsid command")
	}
}

func TestStreamsAndExitCodeAreDelivered(t *testing.T) {
	process := startShell(t, `read line; echo "out $line"; echo "err $line" >&2; exit 7`)
	var stdout, stderr strings.Builder
	process.Stdout.Consume(func(r io.Reader) { _, _ = io.Copy(&stdout, r) })
	process.Stderr.Consume(func(r io.Reader) { _, _ = io.Copy(&stderr, r) })
	if process.HasExited() {
		t.Error("HasExited is true before the input was written")
	}
	_, _ = io.WriteString(process.Stdin, "a\n")
	status := process.WaitForExit()
	process.Close()
	if status != (child.ExitStatus{Code: 7}) || stdout.String() != "out a\n" || stderr.String() != "err a\n" || !process.HasExited() {
		t.Errorf("status %+v, stdout %q, stderr %q", status, &stdout, &stderr)
	}
}

func TestStartErrorNamesTheMissingDirectory(t *testing.T) {
	cmd := exec.Command("sh")
	cmd.Dir = filepath.Join(t.TempDir(), "missing")
	if _, err := child.Start(cmd); !errors.Is(err, os.ErrNotExist) || !strings.Contains(err.Error(), cmd.Dir) {
		t.Errorf("Start returned %v", err)
	}
}

func TestTerminateSignalsTheGroup(t *testing.T) {
	process := startReadyShell(t, `sh -c 'echo ready; exec sleep 100' & wait`)
	process.Terminate(eventTimeout)
	if status := process.WaitForExit(); status != (child.ExitStatus{Code: -1, Signal: "SIGTERM"}) {
		t.Errorf("status %+v, expected SIGTERM", status)
	}
	expectStdoutEOF(t, process)
}

func TestKillGroupEndsAGroupThatIgnoresSIGTERM(t *testing.T) {
	process := startReadyShell(t, `trap '' TERM; sleep 100 & echo ready; wait`)
	process.Terminate(time.Millisecond)
	process.KillGroup()
	if status := process.WaitForExit(); status.Signal != "SIGKILL" {
		t.Errorf("status %+v, expected SIGKILL", status)
	}
	expectStdoutEOF(t, process)
}

func TestKillTreeEndsDescendantsInOtherSessions(t *testing.T) {
	requireSetsid(t)
	const sleeper = `sh -c 'echo ready; exec sleep 100'`
	for name, script := range map[string]string{
		"running parent":                     `setsid ` + sleeper + ` & wait`,
		"exited parent":                      `(setsid ` + sleeper + ` &)`,
		"empty environment":                  `setsid env -i ` + sleeper + ` & wait`,
		"empty environment, running leader":  `setsid sh -c "(env -i ` + sleeper + ` &); sleep 100" &`,
		"descendant forks during the signal": `setsid sh -c 'echo ready; for i in $(seq 50); do setsid sleep 100 & done' &`,
	} {
		t.Run(name, func(t *testing.T) {
			unrelated := startShell(t, "exec sleep 100")
			process := startReadyShell(t, script)
			newerUnrelated := startShell(t, "exec sleep 100")
			process.KillTree()
			expectStdoutEOF(t, process)
			if len(unrelated.ListTree()) != 1 || len(newerUnrelated.ListTree()) != 1 {
				t.Error("KillTree killed an unrelated process")
			}
		})
	}
}

func TestListTreeFindsADescendantThatChangesDuringTheScan(t *testing.T) {
	requireSetsid(t)
	// Each of 300 detached shells starts the next one. The last one closes stdout and keeps running.
	for name, startNext := range map[string]string{
		"exec":          `exec sh -c "$0" "$0" $(($1 - 1))`,
		"fork and exit": `setsid sh -c "$0" "$0" $(($1 - 1)) &`,
	} {
		t.Run(name, func(t *testing.T) {
			process := startShell(t, `script='[ $1 = 0 ] && exec sleep 100 >&-; `+startNext+`'; setsid sh -c "$script" "$script" 300 &`)
			process.WaitForExit()
			lastStarted := process.Stdout.Consume(func(io.Reader) {})
			for isDone := false; !isDone; {
				isDone = child.WaitForClose(lastStarted, 0)
				if len(process.ListTree()) == 0 {
					t.Error("ListTree is empty, expected the running shell")
					<-lastStarted
					return
				}
			}
		})
	}
}

func TestCloseReturnsWhileADetachedDescendantHoldsThePipes(t *testing.T) {
	requireSetsid(t)
	process := startReadyShell(t, `setsid sh -c 'echo ready; sleep 100; exit' &`)
	process.Stdout.Consume(func(io.Reader) {})
	process.KillGroup()
	process.Close()
	if tree := process.ListTree(); !slices.ContainsFunc(tree, func(info child.ProcessInfo) bool { return info.Name == "sh" }) {
		t.Errorf("the tree is %+v, expected the detached sh", tree)
	}
}

func TestDrainWaitsForASlowConsumer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		process := child.StartFunc(func(_ context.Context, _ io.Reader, stdout io.WriteCloser, _ io.Writer) int {
			_, _ = io.WriteString(stdout, "late")
			_ = stdout.Close()
			return 3
		})
		var stdout []byte
		process.Stdout.Consume(func(r io.Reader) {
			time.Sleep(100 * child.DrainTimeout)
			stdout, _ = io.ReadAll(r)
		})
		process.Stdout.Drain()
		process.KillTree()
		if status := process.WaitForExit(); string(stdout) != "late" || status.Code != 3 {
			t.Errorf("stdout %q, status %+v", stdout, status)
		}
	})
}
