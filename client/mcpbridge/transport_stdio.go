package mcpbridge

import (
	"context"
	"io"
	"os/exec"
	"path/filepath"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/pirig/pirig/internal/sys/child"
	"github.com/pirig/pirig/wire"
)

// A stdioTransport is a server process. The SDK's own transport would not stop the
// server's descendants, and most servers are started through npx or a similar launcher.
type stdioTransport struct {
	cmd    *exec.Cmd
	conn   *stdioConnection
	output child.Tail // what the server wrote, other than messages
	server Server
	exited <-chan struct{}
}

func startStdioTransport(s Server, opts Options) (transport, error) {
	t := &stdioTransport{cmd: exec.Command(s.Command, s.Args...), output: child.Tail{Copy: opts.Stderr}, server: s}
	t.cmd.Dir = s.Dir
	if !filepath.IsAbs(s.Dir) {
		t.cmd.Dir = filepath.Join(opts.Dir, s.Dir)
	}
	t.cmd.Env = t.cmd.Environ()
	for name, value := range s.Env {
		t.cmd.Env = append(t.cmd.Env, name+"="+value)
	}
	server, err := child.Start(t.cmd)
	if err != nil {
		return nil, err
	}
	server.Stderr.Consume(func(stderr io.Reader) { _, _ = io.Copy(&t.output, stderr) })
	t.exited = child.RunAsync(func() {
		<-server.Exited
		server.KillGroup() // a descendant may hold its stdout
		server.Stderr.Drain()
	})
	stop := sync.OnceFunc(func() {
		_ = server.Stdin.Close()
		child.WaitForClose(server.Exited, shutdownTimeout)
		server.Terminate(shutdownTimeout)
		server.KillGroup()
		<-t.exited
		server.Close()
	})
	t.conn = &stdioConnection{stdout: wire.NewReader(server.Stdout, 0), stdin: server.Stdin, otherOutput: &t.output, stop: stop}
	return t, nil
}

func (t *stdioTransport) Connect(context.Context) (mcp.Connection, error) { return t.conn, nil }

func (t *stdioTransport) interrupt() { t.conn.stop() }

func (t *stdioTransport) close() { t.conn.stop() }

func (t *stdioTransport) getStatus() (status transportStatus) {
	select {
	case <-t.exited:
	default:
		return status
	}
	status.diagnostics = "; the server ended with " + t.cmd.ProcessState.String()
	if text := t.output.GetText(t.server.redactor()); text != "" {
		status.diagnostics += "; output: " + text
	}
	return status
}
