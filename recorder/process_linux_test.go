package recorder_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/pirig/pirig/recorder"
	"github.com/pirig/pirig/transcript"
)

func TestSignalsReachPiAndAreRecorded(t *testing.T) {
	signals := make(chan os.Signal)
	o := options(t, "ignore-shutdown")
	o.Signals = signals
	c := connect(t, o)
	if _, err := fmt.Fscanln(c.stdout, new(int)); err != nil {
		t.Fatal(err)
	}
	signals <- syscall.SIGHUP
	signals <- syscall.SIGTERM
	if result := c.wait(); result.Signal != syscall.SIGTERM || result.Code != 143 {
		t.Errorf("actual %+v", result)
	}
	tr := read(t, o.Output)
	if sent, ended := stream(tr, transcript.Signal), stream(tr, transcript.Exit); sent != "SIGHUPSIGTERM" || ended != "SIGTERM" {
		t.Errorf("recorded signals %q and exit %q", sent, ended)
	}
	if info, _ := os.Stat(o.Output); info.Mode().Perm() != 0o600 {
		t.Errorf("the file has mode %v", info.Mode())
	}
}

func TestAGrandchildThatHoldsThePipesIsNotWaitedFor(t *testing.T) {
	c := connect(t, options(t, "orphan"))
	if data, _ := io.ReadAll(c.stdout); string(data) != "last words\n" {
		t.Errorf("read %q", data)
	}
	c.wait()
}

func TestAllThatPiWroteIsRecordedThoughTheClientLeavesWithoutReading(t *testing.T) {
	o := options(t, "burst")
	stderr, sink := io.Pipe()
	o.Stderr = sink
	c := connect(t, o)
	if _, err := io.ReadFull(stderr, make([]byte, len("written\n"))); err != nil {
		t.Fatal(err)
	}
	_ = c.stdout.Close()
	if result, actual := c.wait(), stream(read(t, o.Output), transcript.Out); result.Code != 0 || actual != burst {
		t.Errorf("pi exited with %d, and %d of its %d bytes are recorded", result.Code, len(actual), len(burst))
	}
}

func TestPiDoesNotOutliveAKilledRecorder(t *testing.T) {
	argv := recorded(filepath.Join(t.TempDir(), "t.jsonl"), "ignore-shutdown")
	cmd := exec.Command(argv[0], argv[1:]...)
	stdout, _ := cmd.StdoutPipe()
	var pid int
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	_, err := fmt.Fscanln(stdout, &pid)
	pi, openErr := unix.PidfdOpen(pid, 0)
	_ = cmd.Process.Kill()
	_ = cmd.Wait()
	if err != nil || openErr != nil {
		t.Fatal(err, openErr)
	}
	defer unix.Close(pi)
	var n int
	for err = unix.EINTR; errors.Is(err, unix.EINTR); {
		n, err = unix.Poll([]unix.PollFd{{Fd: int32(pi), Events: unix.POLLIN}}, 20_000)
	}
	if n != 1 {
		t.Errorf("pi is still there: %v", err)
	}
}

func TestTheConversationGoesOnWhenTheFileCannotGrow(t *testing.T) {
	path := filepath.Join(t.TempDir(), "t.jsonl")
	input := strings.Repeat(`{"type":"get_state"}`+"\n", 5000)
	cmd := exec.Command("sh", append([]string{"-c", `ulimit -f 8; exec "$@"`, "sh"}, recorded(path, "cat")...)...)
	var stderr bytes.Buffer
	cmd.Stdin, cmd.Stderr = strings.NewReader(input), &stderr
	stdout, _ := cmd.Output()
	if string(stdout) != input || !strings.Contains(stderr.String(), "the recording is incomplete: write "+path+": file too large") {
		t.Errorf("%d of %d bytes passed; stderr: %s", len(stdout), len(input), &stderr)
	}
	if len(read(t, path).Entries) == 0 {
		t.Error("what was written before is lost")
	}
}

func TestTheConversationGoesOnWhenTheDiskIsFullFromTheStart(t *testing.T) {
	var stdout bytes.Buffer
	o := options(t, "cat")
	o.Output, o.Stdin, o.Stdout = "/dev/full", strings.NewReader("{}\n"), &stdout
	if _, err := recorder.Run(t.Context(), o); !errors.Is(err, syscall.ENOSPC) || stdout.String() != "{}\n" {
		t.Errorf("actual %v and %q", err, &stdout)
	}
}

func TestTheVersionIsReadFromPisPackage(t *testing.T) {
	dir := t.TempDir()
	program := filepath.Join(dir, "dist", "cli.js")
	if err := errors.Join(os.Mkdir(filepath.Dir(program), 0o700),
		os.WriteFile(program, []byte("echo at $0"), 0o600),
		os.WriteFile(filepath.Join(dir, "package.json"), []byte(`{"name":"@earendil-works/pi-coding-agent","version":"0.87.1"}`), 0o600)); err != nil {
		t.Fatal(err)
	}
	result, err := recorder.Run(t.Context(), recorder.Options{Command: []string{"sh", program}, Output: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	if tr := read(t, result.Path); tr.Pi != "0.87.1" || stream(tr, transcript.Out) != "at /__PI__/dist/cli.js\n" {
		t.Errorf("recorded %s", tr.Bytes())
	}
}
