package mcpbridge

import (
	"errors"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// shutdownTimeout is how long each step of stopping a server may take.
const shutdownTimeout = time.Second

// A transport is an [mcp.Transport] that owns a process or HTTP connections.
type transport interface {
	mcp.Transport
	interrupt() // limits the time that closing the session takes
	close()     // releases all resources; it is idempotent
	getStatus() transportStatus
}

// A transportStatus supplements the error of a failed request.
type transportStatus struct {
	sessionExpired   bool   // an HTTP server responded 404 to the session ID
	transientFailure bool   // a network error, or HTTP status 408, 429 or 5xx
	diagnostics      string // a stdio server's exit status and last output; starts with "; "
}

// isExpiry reports whether the server has forgotten the session on which err occurred.
func (s transportStatus) isExpiry(err error) bool {
	return s.sessionExpired || errors.Is(err, mcp.ErrSessionMissing)
}

func newTransport(s Server, opts Options) (transport, error) {
	if s.transport() == Stdio {
		return startStdioTransport(s, opts)
	}
	return newHTTPTransport(s)
}
