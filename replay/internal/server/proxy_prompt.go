package server

import (
	"github.com/pirig/pirig/internal/fixture"
	"github.com/pirig/pirig/internal/pi/args"
	"github.com/pirig/pirig/internal/pi/record"
	"github.com/pirig/pirig/wire"
)

// An activePrompt is a prompt that found pi idle, until everything that it leads to is over.
type activePrompt struct {
	command    *record.Command
	isHandled  bool // a fault makes its ack say so
	isAccepted bool // the faults at the prompt have fired, and pi may go on
	isAcked    bool
	startsRun  bool // pi has announced a run for it
	isOver     bool // a later prompt or pi's exit has ended it
	hasEnded   bool
}

// playPrompt is [Server.playPrompt] on real pi. A prompt without a turn is a mismatch
// only if it reaches the model, because an extension may handle or change it.
func (p *proxy) playPrompt(command *record.Command) {
	p.isBlocked = true
	p.endPrompt()
	p.isBlocked = false
	injector, prompt := p.conn.Injector, &activePrompt{command: command}
	injector.BeforePrompt()
	selected := p.selector.SelectForPrompt(command)
	p.prompt = prompt
	p.conn.PlayTurn(func() {
		p.conn.BeginPrompt()
		p.conn.ResetGates()
		original := selected
		if original == nil {
			original = fixture.NewTurn("")
		}
		faults := injector.BeginTurn(original)
		p.conn.RunDeferred()
		turn := injector.EditReplies(faults, original)
		if turn.IsReplaced && selected != nil {
			p.selector.MarkReplaced(selected)
		}
		switch {
		case turn.Rejection != "":
			p.conn.Reject(command, turn.Rejection)
		case turn.HasNoRun && turn.IsHandled:
			p.conn.Emit(command.EncodeAck(p.fixture.Version, record.Handled))
		case turn.HasNoRun:
			p.conn.Emit(command.EncodeAck(p.fixture.Version, record.Started))
		default:
			p.nextTurn, p.expectsPrompt = nil, true
			if selected != nil || len(turn.GetReplies()) > 0 {
				p.nextTurn = turn
			}
			prompt.isHandled = turn.IsHandled
			p.runPrompt(prompt)
		}
		p.conn.RunDeferred()
		injector.EndTurn(faults)
	})
	prompt.hasEnded = true
}

// runPrompt lets pi run the prompt, and waits until it is idle again.
func (p *proxy) runPrompt(prompt *activePrompt) {
	prompt.isAccepted = true
	if p.conn.Mode != args.ModeRPC { // the next prompt or pi's exit ends it
		p.conn.WaitUntil(func() bool { return prompt.isOver })
		return
	}
	p.state.Run.IsStarting = true
	p.forwardCommand(prompt.command)
	isOver := func() bool {
		isBusy := p.state.IsStreaming() || p.tracker.IsActive() || p.tracker.RunExpected || p.isSuspended
		return prompt.isOver || prompt.isAcked && !isBusy
	}
	for isConfirmed := false; !isConfirmed; isConfirmed = isOver() {
		p.conn.WaitUntil(isOver)
		if !p.state.Has(wire.AgentSettled) { // a compaction or a queued message may follow agent_end
			p.callExtension(extensionRequest{Type: "ping"}, func() bool { return prompt.isOver })
		}
	}
}

// endPrompt ends the last prompt's turn now.
func (p *proxy) endPrompt() {
	if prompt := p.prompt; prompt != nil && prompt.isAccepted {
		prompt.isOver = true
		p.conn.WaitUntil(func() bool { return prompt.hasEnded })
	}
}

func (p *proxy) forwardAck(line string, isSuccess bool) {
	prompt := p.prompt
	if prompt.isHandled && isSuccess {
		line = prompt.command.EncodeAck(p.fixture.Version, record.Handled)
	}
	prompt.isAcked = true
	if !isSuccess || !prompt.startsRun {
		p.state.Run.IsStarting, p.nextTurn, p.expectsPrompt = false, nil, false
	}
	p.conn.Forward(line)
}

// RunUnsolicited implements [inject.Agent].
func (p *proxy) RunUnsolicited(turn *fixture.Turn) {
	p.nextTurn = turn
	p.callExtension(extensionRequest{Type: "send_message", Text: wire.Text(turn.UserText)}, func() bool { return false })
}
