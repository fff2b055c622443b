package recorder_test

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"

	"github.com/pirig/pirig/recorder"
	"github.com/pirig/pirig/transcript"
	"github.com/pirig/pirig/wire"
)

func options(t *testing.T, role string, args ...string) recorder.Options {
	return recorder.Options{Command: self(role), Args: args, Version: "1.11.0", Output: filepath.Join(t.TempDir(), "t.jsonl")}
}

func read(t *testing.T, path string) *transcript.Transcript {
	t.Helper()
	tr, err := transcript.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return tr
}

func stream(tr *transcript.Transcript, kind transcript.Kind) string {
	var b strings.Builder
	for _, e := range tr.Entries {
		if e.Kind == kind {
			b.WriteString(e.Raw())
		}
	}
	return b.String()
}

// A client is a run in progress, with the client's ends of its pipes.
type client struct {
	stdin  *io.PipeWriter
	stdout *io.PipeReader
	wait   func() recorder.Result
}

func connect(t *testing.T, o recorder.Options) client {
	var c client
	o.Stdin, c.stdin = io.Pipe()
	c.stdout, o.Stdout = io.Pipe()
	done := make(chan recorder.Result, 1)
	go func() {
		result, err := recorder.Run(t.Context(), o)
		if err != nil {
			t.Error(err)
		}
		done <- result
	}()
	c.wait = func() recorder.Result { return <-done }
	t.Cleanup(func() { _ = c.stdin.Close() })
	return c
}

func TestBytesAndStatusPassUnchangedAndAreRecorded(t *testing.T) {
	const input = "{\"b\":1.0,\"a\":\"\\ud83d\u2028<\"}\r\n\n\x1b[0m{}\nnot JSON \xff\n{\"unended\":"
	var stdout, stderr bytes.Buffer
	o := options(t, "cat", "7")
	o.Version, o.Stdin, o.Stdout, o.Stderr = "", iotest.OneByteReader(strings.NewReader(input)), &stdout, &stderr
	result, err := recorder.Run(t.Context(), o)
	if err != nil || result.Code != 7 {
		t.Fatal(result, err)
	}
	tr := read(t, o.Output)
	actual := []string{stdout.String(), stream(tr, transcript.In), stream(tr, transcript.Out), stderr.String(), stream(tr, transcript.Err)}
	if diff := cmp.Diff([]string{input, input, input, "bye\xff", "bye\xff"}, actual); diff != "" {
		t.Error(diff)
	}
	if last := tr.Entries[len(tr.Entries)-1]; last.Kind != transcript.Exit || last.Code != 7 || !cmp.Equal(tr.Header, transcript.Header{Pi: "1.2.3", Argv: []string{"7"}}) {
		t.Errorf("header %+v, last entry %+v", tr.Header, last)
	}
}

func TestPartOfALineDoesNotWaitForTheRest(t *testing.T) {
	c := connect(t, options(t, "cat"))
	_, _ = io.WriteString(c.stdin, "half")
	if _, err := io.ReadFull(c.stdout, make([]byte, 4)); err != nil {
		t.Error(err)
	}
	_ = c.stdin.Close()
	c.wait()
}

func TestPiIsSlowedByTheClientAndDetectsItsExit(t *testing.T) {
	o := options(t, "flood")
	c := connect(t, o)
	const taken = 1 << 20
	if _, err := io.CopyN(io.Discard, c.stdout, taken); err != nil {
		t.Fatal(err)
	}
	_ = c.stdout.Close()
	if result := c.wait(); result.Code == 0 {
		t.Error("pi's write did not fail")
	}
	const inPipe = 1 << 20 // what pi had written by then is recorded too
	if n := len(stream(read(t, o.Output), transcript.Out)); n < taken-1024 || n > taken+128<<10+inPipe {
		t.Errorf("the client took %d bytes and the recorder %d", taken, n)
	}
}

func TestTheClientSeesAClosedStdoutWhilePiLives(t *testing.T) {
	c := connect(t, options(t, "close-stdout"))
	if data, err := io.ReadAll(c.stdout); len(data) > 0 || err != nil {
		t.Errorf("read %q, %v", data, err)
	}
	_ = c.stdin.Close()
	c.wait()
}

func TestALineAboveALimitStopsTheRecordingAndNotTheConversation(t *testing.T) {
	for expected, line := range map[error]string{wire.ErrLineTooLong: strings.Repeat("x", 200_000), wire.ErrTooDeep: strings.Repeat("[", 6000)} {
		input := "before\n" + line + "\nafter\n"
		var stdout bytes.Buffer
		var reported error
		o := options(t, "cat")
		o.MaxLine, o.Stdin, o.Stdout, o.OnError = 100_000, strings.NewReader(input), &stdout, func(err error) { reported = err }
		_, err := recorder.Run(t.Context(), o)
		if !errors.Is(err, expected) || !errors.Is(reported, expected) || stdout.String() != input {
			t.Errorf("actual %v, reported %v, and %d of %d bytes passed", err, reported, stdout.Len(), len(input))
		}
		if actual := stream(read(t, o.Output), transcript.In); actual != "before\n" {
			t.Errorf("recorded %.40q", actual)
		}
	}
}

func TestAFixtureIsReplacedOnlyByForceAndOnlyIfPiStarts(t *testing.T) {
	o := options(t, "cat")
	if err := os.WriteFile(o.Output, []byte("precious"), 0o644); err != nil {
		t.Fatal(err)
	}
	if _, err := recorder.Run(t.Context(), o); !errors.Is(err, os.ErrExist) {
		t.Errorf("actual %v", err)
	}
	o.Force = true
	missing := o
	missing.Command = []string{filepath.Join(t.TempDir(), "no-pi")}
	if _, err := recorder.Run(t.Context(), missing); err == nil {
		t.Error("a missing pi is no error")
	}
	if data, _ := os.ReadFile(o.Output); string(data) != "precious" {
		t.Errorf("the file became %q", data)
	}
	if _, err := recorder.Run(t.Context(), o); err != nil {
		t.Fatal(err)
	}
	read(t, o.Output)
}

func TestADirectoryGetsAFileForEachConversationInOrder(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new") + "/"
	var stdout bytes.Buffer
	for _, arg := range []string{"3", "--version", "1", "2"} {
		o := options(t, "cat", arg)
		o.Output, o.Stdout = dir, &stdout
		if _, err := recorder.Run(t.Context(), o); err != nil {
			t.Fatal(err)
		}
	}
	files, _ := os.ReadDir(dir)
	var actual []string
	for _, f := range files {
		actual = append(actual, read(t, dir+f.Name()).Argv...)
	}
	if !cmp.Equal(actual, []string{"3", "1", "2"}) || stdout.String() != "1.2.3\n" {
		t.Errorf("recorded %q, printed %q", actual, &stdout)
	}
}
