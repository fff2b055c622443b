// Package listener is the server side of package localsocket: a Unix socket in a
// private directory, or a named pipe on Windows. Only the current user can connect.
package listener

import (
	"io"
	"iter"
	"sync/atomic"
	"time"
)

// acceptRetryDelay follows a transient failure of accept, such as EMFILE.
const acceptRetryDelay = 10 * time.Millisecond

// A Listener accepts any number of concurrent connections.
type Listener struct {
	endpoint *endpoint
	closed   atomic.Bool
}

// Listen creates a socket with a unique path that contains prefix. Clients can
// connect as soon as it returns. Keep prefix under 16 bytes: socket paths are short.
func Listen(prefix string) (*Listener, error) {
	endpoint, err := createEndpoint(prefix)
	if err != nil {
		return nil, err
	}
	return &Listener{endpoint: endpoint}, nil
}

// Path returns the argument for localsocket.Dial, or for Node's net.connect.
func (l *Listener) Path() string { return l.endpoint.path }

// Connections yields each new connection until [Listener.Close]. The caller closes
// the connections. Only one goroutine may iterate at a time.
func (l *Listener) Connections() iter.Seq[io.ReadWriteCloser] {
	return func(yield func(io.ReadWriteCloser) bool) {
		for !l.closed.Load() {
			conn, err := l.endpoint.accept()
			if err == nil && !yield(conn) {
				return
			}
			if err != nil && !l.closed.Load() {
				time.Sleep(acceptRetryDelay)
			}
		}
	}
}

// Close stops listening and removes the socket. Accepted connections stay open.
// Further calls do nothing.
func (l *Listener) Close() error {
	if l.closed.Swap(true) {
		return nil
	}
	return l.endpoint.close()
}
