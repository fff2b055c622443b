// Package speed is separate from the benchmarks because a test binary is also the fake: what it links affects the time.
package speed

import (
	"bufio"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/pirig/pirig/pitest"
)

var roundCount = flag.Int("rounds", 50, "the number of tests of each kind")

// TestSpeed alternates a subtest on pitest with one on the minimal Node fake and with [runUnavoidableWork], and prints the medians.
func TestSpeed(t *testing.T) {
	measureSubtest := func(test func(*testing.T)) float64 {
		start := time.Now()
		t.Run("", test)
		return time.Since(start).Seconds() * 1000
	}
	os.Unsetenv("NODE_EXTRA_CA_CERTS") // it would slow the start of the Node fake
	var pirig, node, limit []float64
	for range *roundCount {
		pirig = append(pirig, measureSubtest(func(t *testing.T) {
			runTurn(t, pitest.New(t, "tool.json").Command("pi", "--mode", "rpc"))
		}))
		node = append(node, measureSubtest(func(t *testing.T) {
			runTurn(t, exec.Command("node", "../../../npm/bench/minimal-fake.js"))
		}))
		limit = append(limit, measureSubtest(runUnavoidableWork))
	}
	slices.Sort(pirig)
	slices.Sort(node)
	slices.Sort(limit)
	fmt.Printf("median pirig %.3f ms, Node fake %.3f ms, limit %.3f ms\n", pirig[len(pirig)/2], node[len(node)/2], limit[len(limit)/2])
}

// runUnavoidableWork does what the subtest on pitest requires apart from the fake's own computation:
// it creates and removes the test's files, starts the test binary, and sleeps as the default pace does.
func runUnavoidableWork(t *testing.T) {
	directory := t.TempDir()
	for _, name := range []string{"bin/pi.js", "bin/pi.cmd", "bin/settings", "control/socket", "journal/0", "fake/processes", "fake/sessions/cwd/0"} {
		path := filepath.Join(directory, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(name), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	if err := exec.Command(os.Args[0], "-test.run=^$").Run(); err != nil {
		t.Fatal(err)
	}
	for range 3 {
		_ = syscall.Nanosleep(&syscall.Timespec{Nsec: 750_000}, nil) // the timer's slack makes this 0.8 ms
	}
}

func runTurn(t *testing.T, cmd *exec.Cmd) {
	stdin, _ := cmd.StdinPipe()
	stdout, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	_, _ = io.WriteString(stdin, `{"type":"prompt","message":"list the files"}`+"\n")
	hasAnswer := false
	for lines := bufio.NewScanner(stdout); lines.Scan() && !strings.Contains(lines.Text(), "agent_settled"); {
		hasAnswer = hasAnswer || strings.Contains(lines.Text(), "There is one file.")
	}
	_ = stdin.Close()
	if err := cmd.Wait(); err != nil || !hasAnswer {
		t.Fatalf("%s: error %v, hasAnswer %t", cmd, err, hasAnswer)
	}
}
