package realpi

import (
	"context"
	"crypto/rand"
	"io"
	"net"
	"net/http"

	"github.com/pirig/pirig/internal/provider"
	"github.com/pirig/pirig/internal/upstream"
	"github.com/pirig/pirig/scenario"
)

// startLoopback serves the model and the extension of a proxied pi. Every path starts with token, so other users of the machine cannot connect.
func startLoopback(launch upstream.Launch) (port int, token string, err error) {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return 0, "", err
	}
	token = rand.Text()
	mux := http.NewServeMux()
	mux.HandleFunc("POST /"+token+"/", func(w http.ResponseWriter, r *http.Request) { serveExchange(w, r, launch.HandleExchange) })
	mux.HandleFunc("GET /"+token+"/extension", func(w http.ResponseWriter, _ *http.Request) {
		if socket, buffered, err := http.NewResponseController(w).Hijack(); err == nil {
			defer socket.Close()
			launch.HandleExtension(struct {
				io.Reader
				io.Writer
			}{buffered, socket})
		}
	})
	go func() { _ = http.Serve(listener, mux) }() // it ends with the process
	return listener.Addr().(*net.TCPAddr).Port, token, nil
}

// serveExchange gives a request to handle, and performs the writes of the response on this goroutine.
func serveExchange(w http.ResponseWriter, r *http.Request, handle func(*upstream.Exchange)) {
	api, _ := provider.LookupPath(r.URL.Path) // proxy.mjs redirects no other path
	body, err := readBody(r)
	if err != nil || api.API == "" {
		http.Error(w, "pirig: invalid request to the loopback model", http.StatusBadRequest)
		return
	}
	ctx, end := context.WithCancel(r.Context())
	defer end()
	var queue upstream.Queue
	steps := make(chan func())
	addStep := func(step func()) {
		queue.Add(func() {
			select {
			case steps <- step:
			case <-ctx.Done():
			}
		})
	}
	w.Header().Set("Content-Type", "text/event-stream")
	handle(&upstream.Exchange{
		API: api, Request: api.ParseRequest(r.URL.Path, body), Done: ctx.Done(),
		Write: func(data string) {
			addStep(func() {
				_, _ = io.WriteString(w, data) // a failure ends ctx
				_ = http.NewResponseController(w).Flush()
			})
		},
		End: func(resetsConnection bool) {
			addStep(func() {
				end()
				if resetsConnection {
					panic(http.ErrAbortHandler)
				}
			})
		},
		Fail: func(e *scenario.Error) {
			addStep(func() {
				writeError(w, api, e)
				end()
			})
		},
	})
	for {
		select {
		case step := <-steps:
			step()
		case <-ctx.Done():
			return
		}
	}
}
