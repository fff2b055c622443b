package mcpbridge

import (
	"context"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/pirig/pirig/wire"
)

// An httpTransport reaches a server over streamable HTTP or SSE.
type httpTransport struct {
	mcp.Transport
	origin  *url.URL
	headers map[string]string
	pool    *http.Transport
	ctx     context.Context // cancelling it fails every request
	cancel  context.CancelFunc

	sessionExpired   atomic.Bool
	transientFailure atomic.Bool
}

// deliveredKey is the context key of an *atomic.Bool, which the transport sets
// if the server may have executed a request with that context.
type deliveredKey struct{}

func newHTTPTransport(s Server) (transport, error) {
	origin, err := url.Parse(s.URL)
	if err != nil {
		return nil, err
	}
	t := &httpTransport{origin: origin, headers: s.Headers, pool: &http.Transport{Proxy: http.ProxyFromEnvironment}}
	t.ctx, t.cancel = context.WithCancel(context.Background())
	httpClient := &http.Client{Transport: t}
	if s.transport() == SSE {
		t.Transport = &mcp.SSEClientTransport{Endpoint: s.URL, HTTPClient: httpClient, MaxEventSize: wire.DefaultMaxLine}
	} else {
		t.Transport = &mcp.StreamableClientTransport{Endpoint: s.URL, HTTPClient: httpClient, MaxEventSize: wire.DefaultMaxLine}
	}
	return t, nil
}

func (t *httpTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancel(request.Context())
	unregister := context.AfterFunc(t.ctx, cancel)
	release := func() {
		unregister()
		cancel()
	}
	request = request.Clone(ctx)
	// An SSE server chooses the URL for messages, which may be on another host.
	if u := request.URL; strings.EqualFold(u.Host, t.origin.Host) && (u.Scheme == t.origin.Scheme || u.Scheme == "https") {
		for name, value := range t.headers {
			if request.Header.Get(name) == "" { // the protocol's own headers take precedence
				request.Header.Set(name, value)
			}
		}
	}
	response, err := t.pool.RoundTrip(request)
	if err != nil {
		t.recordStatus(request, http.StatusBadGateway)
		release()
		return nil, err
	}
	t.recordStatus(request, response.StatusCode)
	response.Body = responseBody{response.Body, release}
	return response, nil
}

// recordStatus classifies a response. The SDK's errors are not enough: it misses a 404
// that has a JSON-RPC body, and reports one request's 404 to all pending requests.
func (t *httpTransport) recordStatus(request *http.Request, status int) {
	// A server without a GET route responds 404 to the optional event stream.
	if request.Method == http.MethodPost && status == http.StatusNotFound && request.Header.Get("Mcp-Session-Id") != "" {
		t.sessionExpired.Store(true)
		return
	}
	if delivered, ok := request.Context().Value(deliveredKey{}).(*atomic.Bool); ok {
		delivered.Store(true)
	}
	if status == http.StatusRequestTimeout || status == http.StatusTooManyRequests || status >= 500 && status != http.StatusNotImplemented {
		t.transientFailure.Store(true)
	}
}

type responseBody struct {
	io.ReadCloser
	release func()
}

func (b responseBody) Close() error {
	defer b.release()
	return b.ReadCloser.Close()
}

func (t *httpTransport) interrupt() { time.AfterFunc(shutdownTimeout, t.cancel) }

func (t *httpTransport) close() {
	t.cancel()
	t.pool.CloseIdleConnections()
}

func (t *httpTransport) getStatus() transportStatus {
	return transportStatus{sessionExpired: t.sessionExpired.Load(), transientFailure: t.transientFailure.Load()}
}
