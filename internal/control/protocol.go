// Package control is the protocol with which a test controls pi processes, and pi's side of it.
//
// The test listens on a local socket and each process connects, because listening requires package net,
// which would slow the start of the fake. The test's side is in the subpackage controller.
// docs/control.md specifies the messages.
package control

import (
	"github.com/pirig/pirig/internal/provider"
	"github.com/pirig/pirig/wire"
)

// Version is the version of the protocol.
const Version = 1

// The types of [Event].
const (
	EventStart        = "start"
	EventCommand      = "command"
	EventBreakpoint   = "breakpoint"
	EventModelRequest = "model_request"
	EventMismatch     = "mismatch"
	EventError        = "error"
	EventNote         = "note"
	EventExit         = "exit"
	EventResponse     = "response"
)

// An Event is a message from pi to the test. Its type determines which fields are set.
type Event struct {
	Type string `json:"type"`

	// EventStart
	Protocol int               `json:"protocol,omitzero"`
	PID      int               `json:"pid,omitzero"`
	Argv     []string          `json:"argv,omitzero"`
	Cwd      string            `json:"cwd,omitzero"`
	Env      map[string]string `json:"env,omitzero"`

	// Name is the type of an EventCommand, the name of an EventBreakpoint, or the topic of an EventNote.
	Name string `json:"name,omitzero"`
	// Line is an EventCommand exactly as the client wrote it, without its line ending.
	Line *wire.Text `json:"line,omitzero"`
	// Message is the text of an EventMismatch, an EventError or an EventNote.
	Message string `json:"message,omitzero"`

	// Request is what the model received, in an EventModelRequest. Only real pi sends one.
	Request *provider.Request `json:"request,omitzero"`

	// EventExit has one of these.
	Code   *int   `json:"code,omitzero"`
	Signal string `json:"signal,omitzero"`

	// EventResponse
	ID      wire.Raw `json:"id,omitzero"`
	Success *bool    `json:"success,omitzero"`
	Error   string   `json:"error,omitzero"`
}

// The types of [Request].
const (
	RequestReady         = "ready"
	RequestPing          = "ping"
	RequestSetBreakpoint = "set_breakpoint"
	RequestResume        = "resume"
	RequestInjectFault   = "inject_fault"
	RequestEmitRecord    = "emit_record"
	RequestAddTurn       = "add_turn"
	RequestSetResponse   = "set_response"
	RequestSetScenario   = "set_scenario"
)

// A Request is a message from the test to pi. Each gets an [EventResponse] with its ID.
type Request struct {
	ID   wire.Raw `json:"id,omitzero"`
	Type string   `json:"type"`

	Name string `json:"name,omitzero"` // of a breakpoint
	At   string `json:"at,omitzero"`   // the position of a breakpoint, as in a fault
	Nth  int    `json:"nth,omitzero"`
	// Turn is a turn number or "all" for RequestSetBreakpoint, and a scenario's turn for RequestAddTurn.
	Turn     wire.Raw `json:"turn,omitzero"`
	Fault    string   `json:"fault,omitzero"`
	Record   wire.Raw `json:"record,omitzero"`
	Command  string   `json:"command,omitzero"`
	Response wire.Raw `json:"response,omitzero"`
	Scenario wire.Raw `json:"scenario,omitzero"`
}
