package acp

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/pirig/pirig/client"
	"github.com/pirig/pirig/client/mcpbridge"
	"github.com/pirig/pirig/mapper"
	"github.com/pirig/pirig/wire"
)

// A session is one pi, and what the client has been told of it.
type session struct {
	agent     *agent
	home      piHome
	nonce     string        // sets this opening's ids apart from an earlier one's
	started   chan struct{} // closed once the rest of this group is set
	id        sdk.SessionId
	promptDir string
	bridge    *mcpbridge.Bridge
	pi        *client.Client
	close     func() // returns once the session has shut down

	announced chan struct{} // closed once the client has the response that opened the session
	announce  func()        // closes announced

	ids          atomic.Int64
	toolCallIDs  toolCallIDs
	piHasCompact atomic.Bool   // an extension or a prompt template defines /compact
	turnSlot     chan struct{} // full while a prompt's turn is being streamed
	steering     sync.Mutex    // keeps a prompt from taking a steer that came too late for its own turn
	configuring  sync.Mutex

	mu           sync.Mutex
	runs         []*run
	usage        usage
	conversation conversation

	sending sync.Mutex
	holds   int // requests whose responses are to come before the held updates
	held    []sdk.SessionUpdate
}

// shutDown lets pi shut down in order, and then ends the servers that it may still have called.
func (s *session) shutDown() {
	var errs []error
	if s.pi != nil {
		errs = append(errs, s.pi.Close())
	}
	if s.bridge != nil {
		errs = append(errs, s.bridge.Close())
	}
	if err := errors.Join(append(errs, os.RemoveAll(s.promptDir))...); err != nil {
		s.agent.opts.Logger.Warn("a session did not end cleanly", "session", s.id, "error", err)
	}
}

func (s *session) newID(kind string) string {
	return fmt.Sprintf("%s-%s-%d", kind, s.nonce, s.ids.Add(1))
}

// send tells the client now. A client that is gone shows as the end of its input.
func (s *session) send(u sdk.SessionUpdate) {
	if !s.agent.line.writeTextChunk(s.id, u) {
		_ = s.agent.conn.SessionUpdate(context.Background(), sdk.SessionNotification{SessionId: s.id, Update: u})
	}
}

// sendDeferred tells the client something that is no part of a request in progress, after that request's response.
func (s *session) sendDeferred(u sdk.SessionUpdate) {
	s.sending.Lock()
	defer s.sending.Unlock()
	if s.holds > 0 {
		s.held = append(s.held, u)
	} else {
		s.send(u)
	}
}

func (s *session) hold() {
	s.sending.Lock()
	defer s.sending.Unlock()
	s.holds++
}

func (s *session) release() {
	s.sending.Lock()
	defer s.sending.Unlock()
	s.announce()
	s.holds--
	if s.holds == 0 {
		for _, u := range s.held {
			s.send(u)
		}
		s.held = nil
	}
}

// notice tells the user something that is not the model's response, if the client supports notices.
func (s *session) notice(send func(sdk.SessionUpdate), severity sdk.NoticeSeverity, text string) {
	if title := oneLine(text); title != "" && s.agent.notices.Load() {
		n := &sdk.SessionUpdateNotice{Severity: severity, Title: title}
		if text != title {
			n.Description = new(truncateText(text, maxTextBytes))
		}
		send(sdk.SessionUpdate{Notice: n})
	}
}

// queryPi sends pi a query and decodes its answer.
func queryPi[T any](ctx context.Context, s *session, command string) (answer T, _ error) {
	data, err := s.pi.Call(ctx, command, nil)
	if err != nil || data == "" {
		return answer, err
	}
	if err := wire.Unmarshal([]byte(data), &answer); err != nil {
		return answer, fmt.Errorf("cannot read pi's response to %s: %w", command, err)
	}
	return answer, nil
}

// queryPiOptional is [queryPi] for what a session can do without: a refusal gives the zero value.
func queryPiOptional[T any](ctx context.Context, s *session, command string) (T, error) {
	answer, err := queryPi[T](ctx, s, command)
	if isCommandError(err) {
		err = nil
	}
	return answer, err
}

type piState struct {
	Model         piModel `json:"model"`
	ThinkingLevel string  `json:"thinkingLevel"`
	SessionID     string  `json:"sessionId"`
	SessionFile   string  `json:"sessionFile"`
	MessageCount  int     `json:"messageCount"`
}

func (s *session) state(ctx context.Context) (piState, error) {
	return queryPi[piState](ctx, s, wire.CmdGetState)
}

// prepareOpenResponse returns the options of a session that is being opened, and holds its commands and usage for the client.
func (s *session) prepareOpenResponse(ctx context.Context, withHistory bool) ([]sdk.SessionConfigOption, error) {
	config, err := s.config(ctx)
	if err == nil && withHistory {
		err = s.replay(ctx)
	} else if err == nil && config.MessageCount > 0 {
		err = s.reserveToolCallIDs(ctx)
	}
	if err == nil {
		err = s.announceCommands(ctx)
	}
	if err == nil && config.MessageCount > 0 {
		err = s.announceUsage(ctx)
	}
	return config.options(s.home), err
}

// observeRecord tracks the state that can change outside a turn. The client requests
// pi's state at the end of each turn, so no change of conversation is missed.
func (s *session) observeRecord(r mapper.Record) {
	s.addIndirectCost(r)
	select {
	case <-s.started:
		if r.Type == wire.TypeResponse && r.Text("command") == wire.CmdGetState {
			s.setConversation(r.Text("data.sessionId"), r.Text("data.sessionFile"))
		}
	default:
	}
}
