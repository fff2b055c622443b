package acp

import (
	"context"
	"slices"
	"strings"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/pirig/pirig/client"
)

// A run is a turn that the client has not yet heard the end of.
type run struct {
	done    chan struct{}
	stop    sdk.StopReason // with err, set before done is closed
	err     error
	watched bool // a query has been told that it is running; guarded by the session's mu
}

func (s *session) begin() *run {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.runs = append(s.runs, &run{done: make(chan struct{})})
	return s.runs[len(s.runs)-1]
}

func (s *session) end(r *run) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.runs = slices.DeleteFunc(s.runs, func(other *run) bool { return other == r })
	close(r.done)
}

// running returns the newest run, or nil.
func (s *session) running() *run {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.runs) == 0 {
		return nil
	}
	return s.runs[len(s.runs)-1]
}

// Prompt runs a turn. The SDK ends ctx at session/cancel, and at the session's next prompt.
func (a *agent) Prompt(ctx context.Context, request sdk.PromptRequest) (sdk.PromptResponse, error) {
	s, err := a.session(request.SessionId)
	if err != nil {
		return sdk.PromptResponse{}, err
	}
	message, err := convertPrompt(request.Prompt)
	if err != nil {
		return sdk.PromptResponse{}, err
	}
	s.hold()
	defer afterResponse(ctx, s.release)
	r := s.begin()
	defer s.end(r)
	s.turnSlot <- struct{}{}
	defer func() { <-s.turnSlot }()

	if match := compactPrompt.FindStringSubmatch(message.Text); match != nil && !s.piHasCompact.Load() {
		r.stop, r.err = sdk.StopReasonEndTurn, s.runCompaction(ctx, match[1])
	} else {
		r.stop, r.err = s.runPrompt(ctx, message)
	}
	if ctx.Err() != nil { // ACP requires this response even if the turn has ended otherwise meanwhile
		r.stop, r.err = sdk.StopReasonCancelled, nil
	}
	return sdk.PromptResponse{StopReason: r.stop}, r.err
}

func (s *session) runPrompt(ctx context.Context, message client.Message) (sdk.StopReason, error) {
	s.steering.Lock()
	turn := s.pi.Send(ctx, message)
	s.steering.Unlock()
	stop, err := s.streamTurn(turn, s.send)
	if err == nil && strings.HasPrefix(message.Text, "/") { // a command can change the options and the commands
		if config, err := s.config(ctx); err == nil {
			s.send(sdk.SessionUpdate{ConfigOptionUpdate: &sdk.SessionConfigOptionUpdate{ConfigOptions: config.options(s.home)}})
			_ = s.announceCommands(ctx) // the next request reports a pi that has exited
		}
	}
	return stop, err
}

// unsolicited streams a run that an extension has started. Its text is kept out of the answer to a prompt.
func (s *session) unsolicited(turn *client.Turn) {
	<-s.started
	r := s.begin()
	defer s.end(r)
	r.stop, r.err = s.streamTurn(turn, s.sendDeferred)
	if r.err != nil {
		_, cause := turn.Wait()
		s.agent.opts.Logger.Warn("a run that no prompt asked for failed", "session", s.id, "error", cause)
		s.notice(s.sendDeferred, sdk.NoticeSeverityError, cause.Error())
	}
}
