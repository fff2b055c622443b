package acp

import (
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/tidwall/gjson"

	"github.com/pirig/pirig/client"
	"github.com/pirig/pirig/internal/testutil/mcptest"
	"github.com/pirig/pirig/wire"
)

func TestMain(m *testing.M) {
	mcptest.Main()
	os.Exit(m.Run())
}

// A peer is an ACP client that shares no code with the agent, and holds all that it reads to ACP's schema.
type peer struct {
	t         testing.TB
	cwd       string
	piVersion wire.Version // set by runOnBoth
	in        io.WriteCloser
	out       *wire.Reader
	stop      func() error
	methods   []string       // of our requests, by id
	seen      []gjson.Result // what has been read and not taken
	// permit returns the outcome of a permission request.
	permit func(request gjson.Result) string
	// elicit returns the result of an elicitation request.
	elicit func(request gjson.Result) string
}

func serve(t testing.TB, opts Options) *peer {
	agentIn, in, errIn := os.Pipe()
	out, agentOut, errOut := os.Pipe()
	if errIn != nil || errOut != nil {
		t.Fatal(errIn, errOut)
	}
	return serveOnPipes(t, opts, agentIn, in, out, agentOut)
}

// serveInMemory is [serve] for a synctest bubble, whose clock does not advance during a read of a file.
func serveInMemory(t testing.TB, opts Options) *peer {
	agentIn, in := io.Pipe()
	out, agentOut := io.Pipe()
	return serveOnPipes(t, opts, agentIn, in, out, agentOut)
}

func serveOnPipes(t testing.TB, opts Options, agentIn io.ReadCloser, in io.WriteCloser, out io.ReadCloser, agentOut io.WriteCloser) *peer {
	opts.Logger = slog.New(slog.DiscardHandler)
	served := make(chan error, 1)
	go func() {
		served <- Serve(t.Context(), agentIn, agentOut, opts)
		_, _ = agentIn.Close(), agentOut.Close()
	}()
	p := &peer{t: t, cwd: t.TempDir(), in: in, out: wire.NewReader(out, maxMessageBytes)}
	p.permit = func(r gjson.Result) string {
		return `{"outcome":"selected","optionId":` + r.Get("options.0.optionId").Raw + `}`
	}
	p.stop = sync.OnceValue(func() error {
		_, _ = in.Close(), out.Close()
		return <-served
	})
	t.Cleanup(func() {
		if err := p.stop(); err != nil {
			t.Error(err)
		}
	})
	p.call("initialize", `"protocolVersion":1,"clientCapabilities":{"session":{"notices":{}}}`)
	return p
}

const talk = "testdata/talk.yaml"

func fakePi(t testing.TB, env ...string) client.Options {
	fixture, err := filepath.Abs(talk)
	if err != nil {
		t.Fatal(err)
	}
	return mcptest.Fake(t, append([]string{"FAKEPI_FIXTURE=" + fixture}, env...)...)
}

func serveFake(t testing.TB, env ...string) *peer { return serve(t, Options{Pi: fakePi(t, env...)}) }

func (p *peer) write(format string, args ...any) {
	p.t.Helper()
	if _, err := fmt.Fprintf(p.in, format+"\n", args...); err != nil {
		p.t.Fatal(err)
	}
}

// send sends a request whose params have these members, and returns its id.
func (p *peer) send(method, members string) int {
	p.methods = append(p.methods, method)
	p.write(`{"jsonrpc":"2.0","id":%d,"method":%q,"params":{%s}}`, len(p.methods)-1, method, members)
	return len(p.methods) - 1
}

// waitForMessage reads until a message has this value at a path, unless one has been seen, and returns it.
func (p *peer) waitForMessage(path, value string) gjson.Result {
	p.t.Helper()
	for i := 0; ; i++ {
		if i == len(p.seen) {
			p.read()
		}
		if m := p.seen[i]; m.Get(path).String() == value && (path != "id" || !m.Get("method").Exists()) {
			return m
		}
	}
}

func (p *peer) read() {
	p.t.Helper()
	line, err := p.out.Next()
	if err != nil {
		p.t.Fatalf("after %v: %v", p.takeSummary(), err)
	}
	m := gjson.Parse(string(line))
	p.seen = append(p.seen, m)
	p.validateMessage(m)
	if m.Get("method").Str == "elicitation/create" {
		p.write(`{"jsonrpc":"2.0","id":%s,"result":%s}`, m.Get("id").Raw, p.elicit(m.Get("params")))
	}
	if m.Get("method").Str == "session/request_permission" {
		if outcome := p.permit(m.Get("params")); outcome != "" {
			p.write(`{"jsonrpc":"2.0","id":%s,"result":{"outcome":%s}}`, m.Get("id").Raw, outcome)
		}
	}
}

func (p *peer) response(id int) gjson.Result {
	p.t.Helper()
	return p.waitForMessage("id", fmt.Sprint(id))
}

// call returns the result of a request that must succeed.
func (p *peer) call(method, members string) gjson.Result {
	p.t.Helper()
	r := p.response(p.send(method, members))
	if !r.Get("result").Exists() {
		p.t.Fatalf("%s: %s", method, r.Raw)
	}
	return r.Get("result")
}

// fails checks the code and the kind of a request's error, and returns it.
func (p *peer) fails(method, members string, code int, kind string) gjson.Result {
	p.t.Helper()
	r := p.response(p.send(method, members))
	if r.Get("error.code").Int() != int64(code) || r.Get("error.data.errorKind").Str != kind {
		p.t.Errorf("%s {%.200s}: actual %s, expected %d %s", method, members, r.Raw, code, kind)
	}
	return r.Get("error")
}

// formatOpenParams returns the members that every opening needs.
func (p *peer) formatOpenParams() string { return `"cwd":` + wire.Quote(p.cwd) + `,"mcpServers":[]` }

// open opens a session, waits for its commands, and returns the member that names it.
func (p *peer) open(method, members string) string {
	p.t.Helper()
	p.seen = nil
	id := p.call(method, members).Get("sessionId").Raw
	if commands := p.waitForMessage("params.update.sessionUpdate", "available_commands_update"); id == "" {
		id = commands.Get("params.sessionId").Raw
	}
	return `"sessionId":` + id
}

func (p *peer) newSession() string {
	p.t.Helper()
	session := p.open("session/new", p.formatOpenParams())
	p.seen = nil
	return session
}

func prompt(session, text string) string {
	return session + `,"prompt":[{"type":"text","text":` + wire.Quote(text) + `}]`
}

func (p *peer) cancel(session string) {
	p.write(`{"jsonrpc":"2.0","method":"session/cancel","params":{%s}}`, session)
}

// takeSummary takes what has been seen, in short and without usage and the progress of tools. The chunks of a message are joined.
func (p *peer) takeSummary() (lines []string) {
	message := ""
	for _, m := range p.seen {
		u := m.Get("params.update")
		kind := u.Get("sessionUpdate").Str
		var line string
		switch {
		case kind == "usage_update" || u.Get("status").Str == "in_progress" && kind != "tool_call":
			continue
		case strings.HasSuffix(kind, "_chunk") && u.Get("messageId").Str == message:
			lines[len(lines)-1] += u.Get("content.text").Str
			continue
		case strings.HasSuffix(kind, "_chunk"):
			line = strings.TrimSuffix(kind, "_chunk") + " " + u.Get("content.text").Str
		case kind != "":
			line = kind + " " + u.Get("title").Str + " " + u.Get("status").Str + " " + u.Get("content.0.content.text").Str
		case m.Get("error").Exists():
			line = "error " + m.Get("error.code").Raw
		default:
			line = m.Get("method").Str + " " + m.Get("params.stopReason").Str + m.Get("result.stopReason").Str + m.Get("result.status").Str + m.Get("result.outcome").Str
		}
		if message = u.Get("messageId").Str; strings.TrimSpace(line) == "" {
			line = "response"
		}
		if !strings.HasSuffix(kind, "_chunk") {
			line = strings.Join(strings.Fields(line), " ")
		}
		lines = append(lines, line)
	}
	p.seen = nil
	return lines
}

func (p *peer) expect(expected ...string) {
	p.t.Helper()
	if diff := cmp.Diff(expected, p.takeSummary()); diff != "" {
		p.t.Errorf("(-expected +actual):\n%s", diff)
	}
}

// turn sends a prompt and compares all that comes of it.
func (p *peer) turn(session, text string, expected ...string) {
	p.t.Helper()
	p.response(p.send("session/prompt", prompt(session, text)))
	p.expect(expected...)
}
