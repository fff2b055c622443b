package acp

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/pirig/pirig/client"
	"github.com/pirig/pirig/client/mcpbridge"
)

// An openMode is how a session is opened.
type openMode int

const (
	create openMode = iota
	load
	resume
	fork
)

// An openRequest is what new, load, resume and fork have in common.
type openRequest struct {
	mode    openMode
	source  sdk.SessionId
	cwd     string
	servers []sdk.McpServer
	meta    sdk.Meta
}

func (a *agent) NewSession(ctx context.Context, r sdk.NewSessionRequest) (sdk.NewSessionResponse, error) {
	id, options, err := a.open(ctx, openRequest{create, "", r.Cwd, r.McpServers, r.Meta})
	return sdk.NewSessionResponse{SessionId: id, ConfigOptions: options}, convertError(err)
}

func (a *agent) LoadSession(ctx context.Context, r sdk.LoadSessionRequest) (sdk.LoadSessionResponse, error) {
	_, options, err := a.open(ctx, openRequest{load, r.SessionId, r.Cwd, r.McpServers, r.Meta})
	return sdk.LoadSessionResponse{ConfigOptions: options}, convertError(err)
}

func (a *agent) ResumeSession(ctx context.Context, r sdk.ResumeSessionRequest) (sdk.ResumeSessionResponse, error) {
	_, options, err := a.open(ctx, openRequest{resume, r.SessionId, r.Cwd, r.McpServers, r.Meta})
	return sdk.ResumeSessionResponse{ConfigOptions: options}, convertError(err)
}

func (a *agent) UnstableForkSession(ctx context.Context, r sdk.UnstableForkSessionRequest) (sdk.UnstableForkSessionResponse, error) {
	id, options, err := a.open(ctx, openRequest{fork, r.SessionId, r.Cwd, r.McpServers, r.Meta})
	return sdk.UnstableForkSessionResponse{SessionId: id, ConfigOptions: options}, convertError(err)
}

// A launchPlan is a checked opening.
type launchPlan struct {
	home    piHome
	servers []mcpbridge.Server
	prompt  systemPrompt
	args    []string // choose pi's session
}

func (a *agent) check(o openRequest) (l launchPlan, err error) {
	if l.prompt, err = parseSystemPrompt(o.meta["systemPrompt"]); err != nil {
		return l, err
	}
	if info, err := os.Stat(o.cwd); err != nil || !info.IsDir() || !filepath.IsAbs(o.cwd) {
		return l, newInvalidParamsError(kindCwd, "cwd %q is not the absolute path of an existing directory", o.cwd)
	}
	l.home = newPiHome(a.opts, o.cwd)
	l.servers, err = convertServers(o.servers)
	return l, err
}

func (a *agent) open(request context.Context, o openRequest) (sdk.SessionId, []sdk.SessionConfigOption, error) {
	l, err := a.check(o)
	if err != nil {
		return "", nil, err
	}
	ctx, cancel := context.WithCancel(request)
	defer cancel()
	defer context.AfterFunc(a.ctx, cancel)()
	reservedID := o.source
	if o.mode == fork {
		reservedID = "" // any number may read it
	}
	s, release, err := a.reserveSession(reservedID)
	if err != nil {
		return "", nil, err
	}
	defer release()
	if o.mode != create {
		if l.args, err = a.getSessionArgs(ctx, o, l.home); err != nil {
			return "", nil, err
		}
	}
	if reservedID == "" && a.opts.NumberSessions {
		l.args = append(l.args, "--session-id", a.getNextSessionID(l.home))
	}

	// An open session is started again, so that this opening's servers and prompt
	// apply, unless that would cut a turn short or lose what only pi remembers.
	attach := s != nil && s.pi.Err() == nil && (s.running() != nil || s.getConversation().File == "")
	switch {
	case attach && l.prompt != systemPrompt{}:
		return "", nil, newInvalidParamsError(kindBusy, "session %q is in use, so its system prompt cannot change: close it first", s.id)
	case attach:
		s.hold()
	default:
		if s != nil {
			a.drop(s)
		}
		if s, err = a.start(ctx, l, reservedID); err != nil {
			return "", nil, err
		}
	}
	options, err := s.prepareOpenResponse(ctx, o.mode == load)
	if err == nil && !attach {
		err = a.add(s)
	}
	if err != nil && !attach {
		s.close()
	} else {
		afterResponse(request, s.release)
	}
	return s.id, options, err
}

// getNextSessionID returns an id that no stored session has.
func (a *agent) getNextSessionID(home piHome) string {
	taken := map[string]bool{}
	for _, file := range home.listSessionFiles(true) {
		taken[file.Path[strings.LastIndexByte(file.Path, '_')+1:]] = true
	}
	for {
		if id := fmt.Sprint("session-", a.numbered.Add(1)); !taken[id+".jsonl"] {
			return id
		}
	}
}

func (a *agent) add(s *session) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.sessions[s.id] != nil {
		return newInvalidParamsError(kindBusy, "pi has opened session %q, which is open already: close that first", s.id)
	}
	a.sessions[s.id] = s
	return nil
}

// getSessionArgs returns the arguments with which pi opens, or forks, the source of an opening.
func (a *agent) getSessionArgs(ctx context.Context, o openRequest, home piHome) ([]string, error) {
	var found conversation
	var err error
	open, _ := a.session(o.source)
	if open != nil {
		found = open.getConversation()
	} else {
		found, err = home.findConversation(o.source)
	}
	if err == nil && o.mode != fork {
		err = a.checkNotInUse(found, o.source)
	}
	if err != nil {
		return nil, err
	}
	if o.mode != fork && !isSameDirectory(found.Cwd, o.cwd) {
		return nil, newInvalidParamsError(kindCwd, "session %q belongs to %s: give that as cwd, or fork the session", o.source, found.Cwd)
	}
	_, err = os.Stat(found.File)
	switch saved := err == nil; {
	case saved && o.mode == fork:
		return []string{"--fork", found.File}, nil
	case saved:
		return []string{"--session", found.File}, nil
	case o.mode != fork: // pi writes no file before the first message
		return []string{"--session-id", found.ID}, nil
	}
	if open != nil {
		if state, err := open.state(ctx); err == nil && state.MessageCount == 0 {
			return nil, nil
		}
	}
	return nil, newInvalidParamsError(kindNotStored, "session %q cannot be forked, because pi has not stored it", o.source)
}

// start starts the bridge and pi. The session is held. Its id is pi's, unless one is given.
func (a *agent) start(ctx context.Context, l launchPlan, id sdk.SessionId) (_ *session, err error) {
	if err := a.admit(); err != nil {
		return nil, err
	}
	s := &session{agent: a, id: id, home: l.home, holds: 1, nonce: rand.Text()[:8], started: make(chan struct{}), turnSlot: make(chan struct{}, 1)}
	s.announced = make(chan struct{})
	s.announce = sync.OnceFunc(func() { close(s.announced) })
	defer func() {
		shutDown := sync.OnceFunc(func() { s.shutDown(); a.alive.Done() })
		unwatch := context.AfterFunc(a.ctx, shutDown) // a request may be stuck on a client that does not read
		s.close = func() { unwatch(); shutDown() }
		if close(s.started); err != nil {
			s.close()
		}
	}()
	opts := a.opts.Pi
	opts.Dir, opts.Session = l.home.Cwd, ""
	opts.OnDialog, opts.OnUnsolicited = s.handleDialog, s.unsolicited
	opts.Forward = forwardedRecords
	opts.OnRecord = s.observeRecord
	var promptArgs []string
	if s.promptDir, promptArgs, err = l.prompt.write(l.home); err != nil {
		return nil, err
	}
	opts.Args = slices.Concat(opts.Args, l.args, promptArgs)

	s.bridge, err = mcpbridge.Start(ctx, l.servers, s.getBridgeOptions())
	if errors.Is(err, mcpbridge.ErrBadServer) {
		return nil, newInvalidParamsError(kindMCPServer, "%v", err)
	} else if err != nil {
		return nil, err
	}
	if s.pi, err = client.Connect(ctx, s.bridge.Apply(opts)); err != nil {
		return nil, err
	}
	state, err := s.state(ctx)
	if id == "" {
		s.id = sdk.SessionId(state.SessionID)
	}
	s.setConversation(state.SessionID, state.SessionFile)
	return s, err
}
