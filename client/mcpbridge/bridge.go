// Package mcpbridge gives pi the tools of MCP servers, on every version of pi.
//
// [Start] connects to the servers and lists their tools. [Bridge.Apply] makes
// [client.Options] load a small extension, which registers those tools in pi and
// passes each call back over a private local socket. So a server's
// command, environment and headers never reach pi or the disk.
package mcpbridge

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/pirig/pirig/client"
	"github.com/pirig/pirig/internal/bridgewire"
	"github.com/pirig/pirig/internal/sys/localsocket/listener"
	"github.com/pirig/pirig/internal/sys/safefile"
	"github.com/pirig/pirig/wire"
)

//go:embed extension.mjs
var extension []byte

const (
	extensionFile = "mcp-bridge.mjs"
	configFile    = "config.json"
)

// DefaultListTimeout is the default of [Options.ListTimeout].
const DefaultListTimeout = 30 * time.Second

// Options adjusts [Start]. Zero values are the defaults. Handlers may be called
// concurrently, and must return when their context ends.
type Options struct {
	// Dir is pi's working directory, and the one root that servers receive. Default: the current directory.
	Dir string
	// ListTimeout limits connecting to a server and listing its tools.
	ListTimeout time.Duration
	// Stderr receives the stderr of stdio servers, and the lines on their stdout that are not messages.
	Stderr io.Writer

	// OnError reports a server that is down, from the start or later, and a tool that
	// cannot be declared. Other servers continue. Default: a warning through [slog].
	OnError func(server string, err error)
	// OnLog receives a server's log messages of every level. Data that contains a credential becomes a redacted string.
	OnLog func(server string, message *mcp.LoggingMessageParams)
	// OnSample handles a request for a model response; see [Bridge.Sample]. Without it, sampling is not offered.
	OnSample func(ctx context.Context, server string, request *mcp.CreateMessageParams) (*mcp.CreateMessageResult, error)
	// OnElicit handles a request for user input. Without it, elicitation is not offered.
	OnElicit func(ctx context.Context, server string, request *mcp.ElicitParams) (*mcp.ElicitResult, error)
	// ElicitationModes lists the modes that OnElicit supports. Default: [ElicitForm].
	ElicitationModes []ElicitationMode
	// OnElicitComplete reports that the user has finished at the URL of an elicitation.
	OnElicitComplete func(server, elicitationID string)
}

// A Bridge connects MCP servers to pi. Its methods are safe for concurrent use.
type Bridge struct {
	opts     Options
	dir      string // private; "" if there is no server
	listener *listener.Listener
	clients  []*serverClient
	samplers chan sampler
	ctx      context.Context // cancelled by Close
	stop     context.CancelFunc
	tasks    sync.WaitGroup
	close    func() error

	mu      sync.Mutex
	names   namer
	listed  map[*serverClient][]tool
	tools   map[string]tool // by pi's name
	config  bridgewire.Config
	revised chan struct{} // closed when config is replaced
}

// Start connects to all servers at once. One that is down goes to [Options.OnError]
// and is no error here. The context bounds only the start. Close the bridge after pi.
func Start(ctx context.Context, servers []Server, opts Options) (*Bridge, error) {
	if err := check(servers); err != nil {
		return nil, err
	}
	var err error
	if opts.Dir, err = filepath.Abs(opts.Dir); err != nil {
		return nil, err
	}
	opts.ListTimeout = cmp.Or(opts.ListTimeout, DefaultListTimeout)
	if len(opts.ElicitationModes) == 0 {
		opts.ElicitationModes = []ElicitationMode{ElicitForm}
	}
	if opts.OnError == nil {
		opts.OnError = func(server string, err error) { slog.Warn("an MCP server failed", "server", server, "error", err) }
	}
	b := &Bridge{opts: opts, listed: map[*serverClient][]tool{}, samplers: make(chan sampler), revised: make(chan struct{})}
	b.ctx, b.stop = context.WithCancel(context.Background())
	b.close = sync.OnceValue(b.shutDown)
	if len(servers) == 0 {
		return b, nil
	}
	if err := b.open(ctx, servers); err != nil {
		return nil, errors.Join(fmt.Errorf("cannot start the MCP bridge: %w", err), b.Close())
	}
	return b, nil
}

func (b *Bridge) open(ctx context.Context, servers []Server) (err error) {
	tempDir, err := filepath.Abs(os.TempDir()) // pi has another working directory
	if err != nil {
		return err
	}
	if b.dir, err = os.MkdirTemp(tempDir, "pirig-mcp-"); err != nil {
		return err
	}
	if b.listener, err = listener.Listen("pirig-mcp"); err != nil {
		return err
	}
	b.config.Socket = b.listener.Path()
	b.config.Sampling = b.opts.OnSample != nil
	clients := make([]*serverClient, len(servers))
	tools := make([][]tool, len(servers))
	errs := make([]error, len(servers))
	var connecting sync.WaitGroup
	for i, s := range servers {
		clients[i] = b.newServerClient(s)
		connecting.Go(func() {
			tools[i], errs[i] = clients[i].listTools(ctx)
			clients[i].started.Store(errs[i] == nil)
		})
	}
	connecting.Wait()
	for i, c := range clients {
		if errs[i] == nil {
			b.clients = append(b.clients, c)
			b.listed[c] = tools[i]
		} else if ctx.Err() == nil {
			c.disconnect()
			c.reportError(errs[i])
		}
	}
	if err := errors.Join(ctx.Err(), b.publishTools(), os.WriteFile(filepath.Join(b.dir, extensionFile), extension, 0o600)); err != nil {
		return err
	}
	b.tasks.Go(b.acceptConnections)
	for _, c := range b.clients {
		b.tasks.Go(func() { b.watchTools(c) })
	}
	return nil
}

// Apply returns opts with the bridge's extension and its variable added, or unchanged if there is no server.
func (b *Bridge) Apply(opts client.Options) client.Options {
	if b.dir != "" {
		opts.Args = append([]string{"-e", filepath.Join(b.dir, extensionFile)}, opts.Args...)
		opts.ExtraEnv = append(slices.Clip(opts.ExtraEnv), bridgewire.EnvConfig+"="+filepath.Join(b.dir, configFile))
	}
	return opts
}

// Tools returns the names that pi knows the tools by at present.
func (b *Bridge) Tools() []string {
	b.mu.Lock()
	defer b.mu.Unlock()
	var names []string
	for _, t := range b.config.Tools {
		names = append(names, t.Name)
	}
	return names
}

// Close cancels the calls in progress, ends the stdio servers with all that they
// started, and removes the bridge's files. It may be called again.
func (b *Bridge) Close() error { return b.close() }

func (b *Bridge) shutDown() error {
	b.stop()
	var err error
	if b.listener != nil {
		err = b.listener.Close()
	}
	b.tasks.Wait()
	return errors.Join(err, os.RemoveAll(b.dir))
}

// watchTools lists a server's tools again each time it announces a change.
func (b *Bridge) watchTools(c *serverClient) {
	for {
		select {
		case <-b.ctx.Done():
			return
		case <-c.toolsChanged:
			b.refreshTools(c)
		}
	}
}

// refreshTools returns once every change that the server has announced is published.
func (b *Bridge) refreshTools(c *serverClient) {
	c.listMu.Lock()
	defer c.listMu.Unlock()
	if !c.toolsStale.Swap(false) {
		return
	}
	tools, err := c.listTools(b.ctx)
	if err == nil {
		b.mu.Lock()
		b.listed[c] = tools
		err = b.publishTools()
		b.mu.Unlock()
	}
	if err != nil {
		c.reportError(fmt.Errorf("cannot update the tool list: %w", err))
	}
}

// publishTools names the listed tools, and replaces the config file.
func (b *Bridge) publishTools() error {
	b.tools, b.config.Tools = map[string]tool{}, nil
	for _, c := range b.clients {
		for _, t := range b.listed[c] {
			name := b.names.name(t.toolKey)
			if _, isDuplicate := b.tools[name]; !isDuplicate {
				b.tools[name] = t
				b.config.Tools = append(b.config.Tools, bridgewire.Tool{Name: name, Label: t.label(), Description: t.description, Parameters: t.schema})
			}
		}
	}
	b.config.Revision++
	close(b.revised)
	b.revised = make(chan struct{})
	data, err := wire.Marshal(b.config)
	if err != nil {
		return err
	}
	return safefile.Write(filepath.Join(b.dir, configFile), true, data)
}
