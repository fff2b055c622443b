package acp

import (
	"context"
	"encoding/json"
	"errors"
	"os"

	sdk "github.com/coder/acp-go-sdk"
	"github.com/tidwall/gjson"

	"github.com/pirig/pirig/client"
	"github.com/pirig/pirig/wire"
)

const (
	methodSteering  = "_session/steering"
	methodTurnQuery = "_session/loaded_turn/query"
	methodTurnEnded = "_session/loaded_turn/ended"
)

func (a *agent) HandleExtensionMethod(ctx context.Context, method string, params json.RawMessage) (any, error) {
	if method != methodSteering && method != methodTurnQuery {
		return nil, sdk.NewMethodNotFound(method)
	}
	var r sdk.PromptRequest // a query has its sessionId alone
	if err := json.Unmarshal(params, &r); err != nil {
		return nil, newInvalidParamsError(kindMessage, "%s: %v", method, err)
	}
	s, err := a.session(r.SessionId)
	if err != nil {
		return nil, err
	}
	if method == methodTurnQuery {
		status, err := s.getTurnStatus(ctx)
		return struct {
			Status string `json:"status"`
		}{status}, convertError(err)
	}
	outcome, err := s.steer(ctx, r.Prompt)
	return outcome, convertError(err)
}

type steered struct {
	Outcome string `json:"outcome"`
	Reason  string `json:"reason,omitzero"`
}

func (s *session) steer(ctx context.Context, prompt []sdk.ContentBlock) (steered, error) {
	message, err := convertPrompt(prompt)
	if err != nil {
		return steered{}, err
	}
	s.steering.Lock()
	defer s.steering.Unlock()
	switch err = s.pi.Steer(ctx, message); {
	case err == nil:
		return steered{Outcome: "injected"}, nil
	case errors.Is(err, client.ErrNoTurn):
		err = nil
	case errors.Is(err, client.ErrLeftQueued):
		err = s.clearQueue(ctx)
	}
	return steered{"promptRequired", "noRunningTurn"}, err
}

// clearQueue makes a pi without clear_queue forget a message, by opening its own session again.
func (s *session) clearQueue(ctx context.Context) error {
	state, err := s.state(ctx)
	if err != nil {
		return err
	}
	if _, err := os.Stat(state.SessionFile); err != nil {
		return client.ErrLeftQueued
	}
	data, err := s.pi.Call(ctx, wire.CmdSwitchSession, struct {
		Path string `json:"sessionPath"`
	}{state.SessionFile})
	if err == nil && gjson.Get(string(data), "cancelled").Bool() { // by an extension
		return client.ErrLeftQueued
	}
	return err
}

// getTurnStatus says how the session's last turn stands, and promises the end of one that is running.
func (s *session) getTurnStatus(request context.Context) (string, error) {
	if r := s.running(); r != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		if !r.watched {
			r.watched = true
			afterResponse(request, func() { s.announceEnd(r) })
		}
		return "running", nil
	}
	messages, err := s.history(request)
	if len(messages) > 0 && messages[len(messages)-1].role == wire.RoleAssistant {
		return "completed", err
	}
	return "interrupted", err
}

func (s *session) announceEnd(r *run) {
	<-r.done
	_ = s.agent.conn.NotifyExtension(context.Background(), methodTurnEnded, struct {
		SessionID  sdk.SessionId  `json:"sessionId"`
		StopReason sdk.StopReason `json:"stopReason,omitzero"`
		Error      error          `json:"error,omitzero"` // as in a JSON-RPC response
	}{s.id, r.stop, r.err})
}
