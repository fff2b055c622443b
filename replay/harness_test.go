package replay_test

import (
	"bufio"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/pirig/pirig/replay"
	"github.com/pirig/pirig/wire"
)

func golden(name string) string { return filepath.Join("..", "golden", "1.11.0", name+".jsonl") }

func write(t testing.TB, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func read(t testing.TB, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// environ expands "FIXTURE=x" to FAKEPI_FIXTURE=x, and gives the fake a home unless one is named.
func environ(t testing.TB, settings []string) []string {
	env := []string{replay.EnvHome + "=" + t.TempDir()}
	for _, s := range settings {
		env = append(env, "FAKEPI_"+s)
	}
	return env
}

// A pi is a fake in RPC mode, inside the test.
type pi struct {
	t      *testing.T
	stdin  io.WriteCloser
	stdout *bufio.Reader
	stderr strings.Builder
	status chan int
	seen   []string
}

func start(t *testing.T, args string, settings ...string) *pi {
	t.Helper()
	inR, inW, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	outR, outW := io.Pipe()
	p := &pi{t: t, stdin: inW, stdout: bufio.NewReader(outR), status: make(chan int, 1)}
	p.launch(replay.Process{Args: strings.Fields("--mode rpc " + args), Env: environ(t, settings), Stdin: inR}, outW)
	return p
}

// launch runs process until the test ends, and closes stdout when it exits.
func (p *pi) launch(process replay.Process, stdout io.WriteCloser) {
	process.Stdout, process.Stderr = stdout, &p.stderr
	go func() {
		p.status <- process.Run(p.t.Context())
		close(p.status)
		stdout.Close()
	}()
	p.t.Cleanup(func() { p.end() })
}

// send writes commands in one write. A bare word stands for a command of that type.
func (p *pi) send(lines ...string) {
	for i, line := range lines {
		if _, known := wire.LookupCommand(line); known {
			lines[i] = `{"type":"` + line + `"}`
		}
	}
	_, _ = io.WriteString(p.stdin, strings.Join(lines, "\n")+"\n") // a fake that has ended shows in what it wrote
}

func prompt(text string) string { return `{"type":"prompt","message":` + wire.Quote(text) + `}` }

// until reads up to a record of a kind, or the response to a command, and returns it.
func (p *pi) until(kind string) gjson.Result {
	p.t.Helper()
	for {
		line, err := p.stdout.ReadString('\n')
		if err != nil {
			<-p.status
			p.t.Fatalf("the fake ended before %s; stderr: %s", kind, &p.stderr)
		}
		if p.seen = append(p.seen, line); wire.KindOf(line) == kind || gjson.Get(line, "command").Str == kind {
			return gjson.Parse(line)
		}
	}
}

func (p *pi) call(command string) gjson.Result {
	p.t.Helper()
	p.send(command)
	return p.until(command).Get("data")
}

// turn sends a prompt and returns the text of its run.
func (p *pi) turn(text string) string {
	p.t.Helper()
	from := len(p.seen)
	p.send(prompt(text))
	p.until(wire.TypeAgentSettled)
	return textOf(p.seen[from:])
}

func textOf(lines []string) string {
	var text []byte
	for _, line := range lines {
		if wire.KindOf(line) == wire.TextDelta {
			text = wire.AppendText(text, wire.StringAt(line, "assistantMessageEvent.delta"))
		}
	}
	return string(text)
}

// wait reads to the end, and returns the status and stderr.
func (p *pi) wait() (int, string) {
	rest, _ := io.ReadAll(p.stdout)
	p.seen = append(p.seen, strings.SplitAfter(string(rest), "\n")...)
	status := <-p.status
	return status, p.stderr.String()
}

func (p *pi) end() (int, string) {
	p.stdin.Close()
	return p.wait()
}

// run runs a fake to its end on the given stdin.
func run(t testing.TB, stdin string, args []string, settings ...string) (stdout, stderr string, status int) {
	var out, errs strings.Builder
	status = replay.Process{Args: args, Env: environ(t, settings), Stdin: strings.NewReader(stdin), Stdout: &out, Stderr: &errs}.Run(t.Context())
	return out.String(), errs.String(), status
}

func expect[T comparable](t *testing.T, description string, actual, expected T) {
	t.Helper()
	if actual != expected {
		t.Errorf("%s: actual %#v, expected %#v", description, actual, expected)
	}
}

func contains(t *testing.T, description, actual string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(actual, part) {
			t.Errorf("%s lacks %q: %.2000s", description, part, actual)
		}
	}
}
