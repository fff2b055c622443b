// Package upstream describes the real pi behind a proxy.
//
// The proxy is in package replay, which must not link package net. Package realpi implements the network side.
package upstream

import (
	"fmt"
	"io"
	"os/exec"
	"slices"

	"github.com/pirig/pirig/internal/fixture"
	"github.com/pirig/pirig/internal/pi/config"
	"github.com/pirig/pirig/internal/provider"
	"github.com/pirig/pirig/scenario"
	"github.com/pirig/pirig/wire"
)

// A Pi is a real pi that can be started behind the proxy.
type Pi struct {
	Version wire.Version
	// CreateCommand starts the loopback model, and returns pi's command without its standard streams.
	CreateCommand func(Launch) (*exec.Cmd, error)
}

// A Launch is one start of pi by the client. Its functions may be called on any goroutine.
type Launch struct {
	Process config.Process
	Argv    []string // pi's arguments
	Fixture *fixture.Fixture
	// HandleExchange receives each request to the model.
	HandleExchange func(*Exchange)
	// HandleExtension receives the connection of the proxy's extension, and returns when that is closed.
	HandleExtension func(io.ReadWriter)
}

// An Exchange is a request to the loopback model, and its response. No method blocks.
type Exchange struct {
	API     provider.Provider
	Request provider.Request
	// Done is closed when the response has ended or pi has aborted the request.
	Done <-chan struct{}
	// Write sends a part of the event stream.
	Write func(data string)
	// End ends the event stream, by a connection reset if resetsConnection is set.
	End func(resetsConnection bool)
	// Fail responds with an HTTP error instead of a stream.
	Fail func(*scenario.Error)
}

// An UnsupportedError names a feature of the fake that cannot work on real pi.
type UnsupportedError struct{ Feature, Reason string }

func (e *UnsupportedError) Error() string {
	return fmt.Sprintf("not supported on real pi: %s, because %s", e.Feature, e.Reason)
}

// CheckTurns returns an [*UnsupportedError] if real pi cannot play one of turns.
func CheckTurns(turns []scenario.Turn) error {
	for _, turn := range turns {
		for _, reply := range turn.Replies {
			if slices.ContainsFunc(reply.Tools, func(tool scenario.Tool) bool { return len(tool.Calls) > 0 }) {
				return &UnsupportedError{`the scenario key "calls"`, "only a tool that is executed can call other tools"}
			}
			if slices.ContainsFunc(reply.Tools, succeedsWhenRejected) {
				return &UnsupportedError{`the scenario key "rejected.isError: false"`, "pi reports every blocked call as an error"}
			}
		}
	}
	return nil
}

func succeedsWhenRejected(tool scenario.Tool) bool {
	d := tool.Dialog
	return d != nil && d.Rejected != nil && d.Rejected.IsError != nil && !*d.Rejected.IsError
}
