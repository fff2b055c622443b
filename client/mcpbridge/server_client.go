package mcpbridge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// lastHandshakeVersion is the newest version of MCP that begins with initialize.
const lastHandshakeVersion = "2025-11-25"

// connectRetryDelays precede the retries of a connection that failed transiently. They are pi's.
var connectRetryDelays = []time.Duration{250 * time.Millisecond, time.Second}

// A serverClient is the client of one server. It connects when a request needs a connection.
type serverClient struct {
	server Server
	opts   Options
	redact func(string) string
	ctx    context.Context // cancelled when the bridge is closed
	tasks  *sync.WaitGroup // the bridge's

	lock    chan struct{} // a mutex for current whose waiters can be cancelled
	current *connection
	started atomic.Bool // until it is set, [Start] reports the failures

	listMu       sync.Mutex    // held while the tools are listed again
	toolsStale   atomic.Bool   // the tools may have changed since they were listed
	toolsChanged chan struct{} // wakes [Bridge.watchTools]
	omittedTools sync.Map      // the names of the tools that were reported as omitted

	callCount atomic.Int64
	progress  sync.Map // the *progress of each call, by token
	schemas   sync.Map // the input schema as the server wrote it, by tool name
}

// A connection is one MCP session with its transport.
type connection struct {
	session   *mcp.ClientSession
	transport transport
	requests  sync.WaitGroup
	retire    context.CancelFunc // closes it once its requests have finished
}

func (b *Bridge) newServerClient(s Server) *serverClient {
	return &serverClient{
		server: s, opts: b.opts, redact: s.redactor(), ctx: b.ctx, tasks: &b.tasks,
		lock: make(chan struct{}, 1), toolsChanged: make(chan struct{}, 1),
	}
}

// runRequest calls request with a live session, and returns an error without credentials.
// If an HTTP server rejects the session as expired, request is repeated once on a new one.
func (c *serverClient) runRequest(ctx context.Context, request func(context.Context, *mcp.ClientSession) error) error {
	for attempt := 1; ; attempt++ {
		conn, err := c.acquireConnection(ctx)
		if err != nil {
			return err
		}
		var delivered atomic.Bool
		err = request(context.WithValue(ctx, deliveredKey{}, &delivered), conn.session)
		conn.requests.Done()
		if err == nil {
			return nil
		}
		status := conn.transport.getStatus()
		if status.isExpiry(err) {
			c.retireConnection(conn)
			if attempt == 1 && !delivered.Load() {
				continue
			}
		}
		return c.describeError(err, status)
	}
}

// acquireConnection returns the current connection or a new one. The caller must call requests.Done.
func (c *serverClient) acquireConnection(ctx context.Context) (*connection, error) {
	select {
	case c.lock <- struct{}{}:
		defer func() { <-c.lock }()
	case <-ctx.Done():
		return nil, c.describeError(ctx.Err(), transportStatus{})
	}
	if c.current == nil {
		conn, err := c.connect(ctx)
		if err != nil {
			return nil, err
		}
		c.current = conn
		c.monitorConnection(conn)
		c.toolsStale.Store(true)
	}
	c.current.requests.Add(1)
	return c.current, nil
}

// retireConnection makes further requests use a new connection, and reports whether conn was current.
func (c *serverClient) retireConnection(conn *connection) bool {
	c.lock <- struct{}{}
	defer func() { <-c.lock }()
	conn.retire()
	if c.current != conn {
		return false
	}
	c.current = nil
	return true
}

// disconnect closes the current connection, if there is one.
func (c *serverClient) disconnect() {
	c.lock <- struct{}{}
	conn := c.current
	<-c.lock
	if conn != nil {
		c.retireConnection(conn)
	}
}

// monitorConnection closes conn when it is retired or the bridge is closed, and reports if the server ends it.
func (c *serverClient) monitorConnection(conn *connection) {
	var retired context.Context
	retired, conn.retire = context.WithCancel(c.ctx)
	c.tasks.Go(func() {
		defer context.AfterFunc(c.ctx, conn.transport.interrupt)() // a request may be blocked in a write
		<-retired.Done()
		c.retireConnection(conn)
		conn.requests.Wait()
		conn.transport.interrupt()
		_ = conn.session.Close() // the transport is closed even if the server does not respond
		conn.transport.close()
	})
	c.tasks.Go(func() {
		err := cmp.Or(conn.session.Wait(), errors.New("the server closed the connection"))
		status := conn.transport.getStatus()
		if c.retireConnection(conn) && c.started.Load() && !status.isExpiry(err) {
			c.reportError(c.describeError(err, status))
		}
	})
}

func (c *serverClient) connect(ctx context.Context) (*connection, error) {
	ctx, cancel := context.WithTimeout(ctx, c.opts.ListTimeout)
	defer cancel()
	for attempt := 0; ; attempt++ {
		// The SDK would begin with server/discover, after which some older servers
		// stop responding. So that is only for a server that rejects initialize.
		conn, status, err := c.openSession(ctx, lastHandshakeVersion)
		if _, rejected := errors.AsType[*jsonrpc.Error](err); rejected && !status.transientFailure {
			conn, _, _ = c.openSession(ctx, "") // the first error is the informative one
		}
		if conn != nil {
			return conn, nil
		}
		if !status.transientFailure || attempt == len(connectRetryDelays) {
			return nil, c.describeError(err, status)
		}
		select {
		case <-time.After(connectRetryDelays[attempt]):
		case <-ctx.Done():
			return nil, c.describeError(err, status)
		}
	}
}

// openSession starts a transport and a session. The version "" selects the newest.
func (c *serverClient) openSession(ctx context.Context, version string) (*connection, transportStatus, error) {
	transport, err := newTransport(c.server, c.opts)
	if err != nil {
		return nil, transportStatus{}, err
	}
	session, err := c.newSDKClient().Connect(ctx, c.tap(transport), &mcp.ClientSessionOptions{ProtocolVersion: version})
	if err != nil {
		transport.close()
		return nil, transport.getStatus(), err
	}
	if c.opts.OnLog != nil && getCapabilities(session).Logging != nil && !isStateless(session) {
		_ = session.SetLoggingLevel(ctx, &mcp.SetLoggingLevelParams{Level: "debug"}) // the tools may work without it
	}
	return &connection{session: session, transport: transport}, transportStatus{}, nil
}

func getCapabilities(session *mcp.ClientSession) *mcp.ServerCapabilities {
	return cmp.Or(session.InitializeResult().Capabilities, &mcp.ServerCapabilities{})
}

func isStateless(session *mcp.ClientSession) bool {
	return session.InitializeResult().ProtocolVersion > lastHandshakeVersion
}

func (c *serverClient) reportError(err error) {
	if c.ctx.Err() == nil {
		c.opts.OnError(c.server.Name, err)
	}
}

// describeError adds the transport's diagnostics and removes credentials, since pi stores the text in its session.
func (c *serverClient) describeError(err error, status transportStatus) error {
	message := err.Error()
	if errors.Is(err, context.DeadlineExceeded) {
		message = fmt.Sprintf("timed out after %v waiting for the server", c.opts.ListTimeout)
	}
	return errors.New(c.redact(message + status.diagnostics))
}
