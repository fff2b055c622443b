// Package acp serves the Agent Client Protocol, version 1, over [client].
// Each open session is one pi process, with an MCP bridge of its own.
package acp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"sync"
	"sync/atomic"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/pirig/pirig/client"
)

// Options says which pi the sessions get.
type Options struct {
	// Pi is the start of each session's options. Dir, Session and the handlers are replaced.
	Pi client.Options
	// AgentDir stands in for ~/.pi/agent, for a fake that keeps its sessions elsewhere.
	AgentDir string
	// NumberSessions names new sessions session-1, session-2 and so on, for a seeded fake, whose own ids repeat.
	NumberSessions bool
	// DisableSampling withholds sampling from MCP servers, for the fake, which has no model.
	DisableSampling bool
	// ServerLog receives the log messages of MCP servers, a line each. If it is nil, logging is not offered.
	ServerLog io.Writer
	Version   string       // ours, for the client to show
	Logger    *slog.Logger // required
}

const authMethod = "pi-stored-credentials"

// An agent is one connection to a client.
type agent struct {
	opts        Options
	conn        *sdk.AgentSideConnection
	line        *line
	ready       chan struct{}   // closed once conn is set
	ctx         context.Context // ends when the agent stops
	notices     atomic.Bool     // the client can show them
	elicitation atomic.Pointer[sdk.ElicitationCapabilities]
	lister      lister
	numbered    atomic.Int64
	alive       sync.WaitGroup // the sessions that are starting or not yet closed; the end of ctx closes them

	mu       sync.Mutex
	sessions map[sdk.SessionId]*session
	reserved map[sdk.SessionId]bool // being opened or closed
}

// Serve answers a client until in or ctx ends, and then shuts every pi down in order.
func Serve(ctx context.Context, in io.Reader, out io.Writer, opts Options) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	a := &agent{opts: opts, ctx: ctx, ready: make(chan struct{}), sessions: map[sdk.SessionId]*session{}, reserved: map[sdk.SessionId]bool{}}
	a.line = newLine(in, out, a.ready)
	a.conn = sdk.NewAgentSideConnection(a, a.line, a.line)
	a.conn.SetLogger(opts.Logger)
	close(a.ready)
	select {
	case <-a.conn.Done():
	case <-ctx.Done():
	}

	a.mu.Lock()
	stop()
	a.mu.Unlock()
	a.alive.Wait()
	return a.line.finish()
}

// reserveSession gives the caller the exclusive right to open or close a session, until it calls release.
// It returns the session if that is open. The id "" stands for one that does not exist yet.
func (a *agent) reserveSession(id sdk.SessionId) (open *session, release func(), err error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if id != "" && a.reserved[id] {
		return nil, nil, newInvalidParamsError(kindBusy, "session %q is being opened or closed: wait for that request's response", id)
	}
	a.reserved[id] = true
	return a.sessions[id], func() {
		a.mu.Lock()
		defer a.mu.Unlock()
		delete(a.reserved, id)
	}, nil
}

// admit counts a session that is about to start, unless the agent has stopped.
func (a *agent) admit() error {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.ctx.Err() == nil {
		a.alive.Add(1)
	}
	return a.ctx.Err()
}

// session returns an open session.
func (a *agent) session(id sdk.SessionId) (*session, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if s := a.sessions[id]; s != nil {
		return s, nil
	}
	return nil, newNotOpenError(id)
}

func newNotOpenError(id sdk.SessionId) error {
	return newInvalidParamsError(kindUnknownSession, "no session %q is open: create, load or resume it first", id)
}

// drop closes a session that the caller has reserved.
func (a *agent) drop(s *session) {
	a.mu.Lock()
	delete(a.sessions, s.id)
	a.mu.Unlock()
	s.close()
}

func (a *agent) Initialize(_ context.Context, r sdk.InitializeRequest) (sdk.InitializeResponse, error) {
	a.notices.Store(r.ClientCapabilities.Session != nil && r.ClientCapabilities.Session.Notices != nil)
	a.elicitation.Store(r.ClientCapabilities.Elicitation)
	return sdk.InitializeResponse{
		ProtocolVersion: 1,
		AgentInfo:       &sdk.Implementation{Name: "pirig", Version: a.opts.Version},
		AgentCapabilities: sdk.AgentCapabilities{
			LoadSession:        true,
			McpCapabilities:    sdk.McpCapabilities{Http: true, Sse: true},
			PromptCapabilities: sdk.PromptCapabilities{Image: true, EmbeddedContext: true},
			SessionCapabilities: sdk.SessionCapabilities{
				List: &sdk.SessionListCapabilities{}, Resume: &sdk.SessionResumeCapabilities{},
				Fork: &sdk.SessionForkCapabilities{}, Close: &sdk.SessionCloseCapabilities{},
			},
		},
		AuthMethods: []sdk.AuthMethod{{Agent: &sdk.AuthMethodAgent{
			Id: authMethod, Name: "pi's stored credentials", Description: new("Log in with pi itself, or set a provider's key in the environment."),
		}}},
		Meta: sdk.Meta{
			"steering":     json.RawMessage(`{"supported":true}`),
			"loadedTurn":   json.RawMessage(`{"supported":true}`),
			"systemPrompt": json.RawMessage(`{"replace":true,"append":true}`),
		},
	}, nil
}

// getElicitationSupport returns the elicitation modes that the client has declared.
func (a *agent) getElicitationSupport() *sdk.ElicitationCapabilities {
	return cmp.Or(a.elicitation.Load(), &sdk.ElicitationCapabilities{})
}

func (*agent) Authenticate(_ context.Context, r sdk.AuthenticateRequest) (_ sdk.AuthenticateResponse, err error) {
	if r.MethodId != authMethod {
		err = newInvalidParamsError(kindAuthMethod, "there is no auth method %q: use %s", r.MethodId, authMethod)
	}
	return sdk.AuthenticateResponse{}, err
}

func (a *agent) CloseSession(_ context.Context, r sdk.CloseSessionRequest) (response sdk.CloseSessionResponse, _ error) {
	s, release, err := a.reserveSession(r.SessionId)
	if err != nil {
		return response, err
	}
	defer release()
	if s == nil {
		return response, newNotOpenError(r.SessionId)
	}
	a.drop(s)
	return response, nil
}

// Cancel also stops a run that no prompt asked for. The SDK ends the context of a prompt.
func (a *agent) Cancel(_ context.Context, r sdk.CancelNotification) error {
	if s, err := a.session(r.SessionId); err == nil {
		s.pi.Cancel()
	}
	return nil
}

func (*agent) Logout(context.Context, sdk.LogoutRequest) (sdk.LogoutResponse, error) {
	return sdk.LogoutResponse{}, sdk.NewMethodNotFound(sdk.AgentMethodLogout)
}

func (*agent) DeleteSession(context.Context, sdk.DeleteSessionRequest) (sdk.DeleteSessionResponse, error) {
	return sdk.DeleteSessionResponse{}, sdk.NewMethodNotFound(sdk.AgentMethodSessionDelete)
}

func (*agent) SetSessionMode(context.Context, sdk.SetSessionModeRequest) (sdk.SetSessionModeResponse, error) {
	return sdk.SetSessionModeResponse{}, sdk.NewMethodNotFound(sdk.AgentMethodSessionSetMode)
}

// afterResponse runs f once the request with this context has been answered,
// which is when the SDK ends the context, unless the client has cancelled it.
func afterResponse(request context.Context, f func()) { context.AfterFunc(request, f) }

// meta returns a _meta with one member.
func meta(key string, value any) sdk.Meta {
	var m sdk.Meta
	_ = m.Set(key, value) // our own types encode
	return m
}

// isCommandError reports whether pi is alive and has turned a command down.
func isCommandError(err error) bool {
	_, ok := errors.AsType[*client.CommandError](err)
	return ok
}
