package mcpbridge

import (
	"context"
	"io"

	"github.com/pirig/pirig/internal/bridgewire"
	"github.com/pirig/pirig/wire"
)

func (b *Bridge) acceptConnections() {
	for conn := range b.listener.Connections() {
		b.tasks.Go(func() { b.serveConnection(conn) })
	}
}

// serveConnection handles the one request of a connection.
func (b *Bridge) serveConnection(conn io.ReadWriteCloser) {
	ctx, cancel := context.WithCancel(b.ctx)
	defer cancel()
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	var request bridgewire.Request
	lines := wire.NewReader(conn, 0)
	if bridgewire.Read(lines, &request) != nil {
		return
	}
	if request.Sampler {
		b.serveSampler(conn, lines)
		return
	}
	b.tasks.Go(func() {
		_, _ = io.Copy(io.Discard, conn) // returns when the caller disconnects
		cancel()
	})
	send := func(r bridgewire.Reply) {
		if bridgewire.Write(conn, r) != nil {
			cancel()
		}
	}
	if request.Name == "" {
		b.sendRevisions(ctx, send)
		return
	}
	send(b.callTool(ctx, request, func(r bridgewire.Result) { send(bridgewire.Reply{Update: &r}) }))
	<-ctx.Done() // the caller closes first: a named pipe may discard unread data
}

func (b *Bridge) getRevision() (int, <-chan struct{}) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.config.Revision, b.revised
}

func (b *Bridge) sendRevisions(ctx context.Context, send func(bridgewire.Reply)) {
	for {
		revision, revised := b.getRevision()
		send(bridgewire.Reply{Revision: revision})
		select {
		case <-revised:
		case <-ctx.Done():
			return
		}
	}
}

func (b *Bridge) callTool(ctx context.Context, request bridgewire.Request, update func(bridgewire.Result)) bridgewire.Reply {
	b.mu.Lock()
	t, ok := b.tools[request.Name]
	label := b.names.owners[request.Name].label()
	b.mu.Unlock()
	if !ok {
		return bridgewire.Failure(label, "the server no longer has this tool")
	}
	reply := b.convertResult(label, t.client.callTool(ctx, t, request.Arguments, update))
	b.refreshTools(t.client) // if the call changed the tools, the model's next request reflects that
	reply.Revision, _ = b.getRevision()
	return reply
}
