// Package mcptest has what tests of the MCP bridge start: a server on each transport, and the fake pi.
package mcptest

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/pirig/pirig/client"
	"github.com/pirig/pirig/client/mcpbridge"
	"github.com/pirig/pirig/replay"
)

// Token is the credential that the servers of [Serve] are given, and the HTTP ones ask for.
const Token = "mcptest-credential"

const (
	envToken = "MCPTEST_TOKEN"
	fakeArg  = "fakepi"
)

// Transports lists every transport.
var Transports = []mcpbridge.Transport{mcpbridge.Stdio, mcpbridge.HTTP, mcpbridge.SSE}

// The race detector would otherwise pause for a second when a child exits.
const noPause = "atexit_sleep_ms=0"

// Main makes the test binary the stdio server or the fake pi, if it was started as one. Call it first in TestMain.
func Main() {
	if len(os.Args) > 1 && os.Args[1] == fakeArg {
		os.Exit(replay.Main(os.Args[2:]))
	}
	if os.Getenv(envToken) != "" {
		_ = New(nil).Run(context.Background(), &mcp.StdioTransport{}) // it ends with its stdin
		os.Exit(0)
	}
}

// Serve returns how to reach a server of [New] under the name "echo".
func Serve(t testing.TB, transport mcpbridge.Transport) mcpbridge.Server {
	if transport != mcpbridge.Stdio {
		return Host(t, transport, New(nil), nil)
	}
	return mcpbridge.Server{Name: "echo", Command: self(t), Env: map[string]string{envToken: Token, "GORACE": noPause}}
}

// Fake returns how to start the fake pi with these variables and a home of its own. Its PATH has no Node.
func Fake(t testing.TB, env ...string) client.Options {
	home := t.TempDir()
	own := []string{"PATH=", "GORACE=" + noPause, replay.EnvHome + "=" + home, "PI_CODING_AGENT_DIR=" + home}
	return client.Options{
		Bin: self(t), BinArgs: []string{fakeArg}, Env: append(own, env...),
		CloseTimeout: 20 * time.Second, // a loaded machine is slow to end a process
	}
}

func self(t testing.TB) string {
	path, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// Host serves s on loopback under the name "echo", until the test ends.
func Host(t testing.TB, transport mcpbridge.Transport, s *mcp.Server, opts *mcp.StreamableHTTPOptions) mcpbridge.Server {
	get := func(*http.Request) *mcp.Server { return s }
	var handler http.Handler = mcp.NewStreamableHTTPHandler(get, opts)
	if transport == mcpbridge.SSE {
		handler = mcp.NewSSEHandler(get, nil)
	}
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+Token {
			http.Error(w, "no token", http.StatusUnauthorized)
			return
		}
		handler.ServeHTTP(w, r)
	}))
	t.Cleanup(web.Close)
	return mcpbridge.Server{Name: "echo", Transport: transport, URL: web.URL, Headers: map[string]string{"Authorization": "Bearer " + Token}}
}

// EchoSchema is the input schema of echo. Its properties are not in the order of the alphabet.
const EchoSchema = `{"type":"object","properties":{"text":{"type":"string"},"also":{"type":"integer"}},"required":["text"]}`

// Pixel is a PNG file.
const Pixel = "\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR\x00\x00\x00\x01\x00\x00\x00\x01\x08\x06\x00\x00\x00\x1f\x15\xc4\x89" +
	"\x00\x00\x00\rIDATx\xdac\xfc\xcf\xc0P\x0f\x00\x04\x85\x01\x80\x84\xa9\x8c!\x00\x00\x00\x00IEND\xaeB`\x82"

// Text returns a result of one text.
func Text(text string) *mcp.CallToolResult {
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}
}

// Add gives s a tool that takes any arguments.
func Add(s *mcp.Server, name string, handle mcp.ToolHandler) {
	s.AddTool(&mcp.Tool{Name: name, InputSchema: json.RawMessage(`{"type":"object"}`)}, handle)
}

// Fixed gives s a tool that always has the same result.
func Fixed(s *mcp.Server, name string, result *mcp.CallToolResult) {
	Add(s, name, func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		own := *result
		return &own, nil
	})
}

// New returns a server that lists its tools two a page:
//
//	echo       returns its text
//	fail       returns isError
//	mixed      returns text, an image and audio
//	steps      reports progress twice, and returns at once
//	wait       reports progress, and waits to be cancelled
//	cancelled  returns once a call of wait has been cancelled
//	grow       adds the tool extra, and removes fail
//	pid        returns the server's process id
func New(opts *mcp.ServerOptions) *mcp.Server {
	if opts == nil {
		opts = &mcp.ServerOptions{}
	}
	opts.PageSize = 2
	s := mcp.NewServer(&mcp.Implementation{Name: "mcptest", Version: "1"}, opts)
	s.AddTool(&mcp.Tool{Name: "echo", Description: "Returns its text.", InputSchema: json.RawMessage(EchoSchema)},
		func(_ context.Context, r *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			var args struct{ Text string }
			err := json.Unmarshal(r.Params.Arguments, &args)
			return Text(args.Text), err
		})
	Fixed(s, "pid", Text(fmt.Sprint(os.Getpid())))
	Fixed(s, "fail", &mcp.CallToolResult{IsError: true, Content: Text("it broke").Content})
	Fixed(s, "mixed", &mcp.CallToolResult{Content: []mcp.Content{
		&mcp.TextContent{Text: "a"}, &mcp.ImageContent{Data: []byte(Pixel), MIMEType: "image/png"}, &mcp.AudioContent{Data: []byte("abc"), MIMEType: "audio/wav"},
	}})
	Add(s, "grow", func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		Fixed(s, "extra", Text("new"))
		s.RemoveTools("fail")
		return Text("grown"), nil
	})

	step := func(ctx context.Context, r *mcp.CallToolRequest, n float64) {
		_ = r.Session.NotifyProgress(ctx, &mcp.ProgressNotificationParams{ProgressToken: r.Params.GetProgressToken(), Message: "working", Progress: n, Total: 2})
	}
	Add(s, "steps", func(ctx context.Context, r *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		step(ctx, r, 1)
		step(ctx, r, 2)
		return Text("done"), nil
	})
	cancelled := make(chan struct{}, 100)
	Add(s, "wait", func(ctx context.Context, r *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		step(ctx, r, 1)
		<-ctx.Done()
		cancelled <- struct{}{}
		return nil, ctx.Err()
	})
	Add(s, "cancelled", func(ctx context.Context, _ *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		select {
		case <-cancelled:
			return Text("yes"), nil
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	})
	return s
}
