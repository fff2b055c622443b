package server

import (
	"io"
	"slices"

	"github.com/pirig/pirig/internal/fixture"
	"github.com/pirig/pirig/internal/pi/args"
	"github.com/pirig/pirig/internal/pi/record"
	"github.com/pirig/pirig/internal/upstream"
	"github.com/pirig/pirig/scenario"
	"github.com/pirig/pirig/wire"
)

// This file is the other side of proxy.mjs in package realpi. Each message is a line of JSON.

// extension is the state of the connection to the proxy's extension.
type extension struct {
	socket       io.Writer
	socketQueue  upstream.Queue
	hasSession   bool     // the extension has intercepted pi's tools
	commandNames []string // of all extensions
	bashOutcomes []wire.Raw
	// sentCount and completedCount count the requests of [proxy.callExtension].
	sentCount, completedCount int
}

// An extensionCall is a message from the extension, which waits for an [extensionResult].
type extensionCall struct {
	ID        int    `json:"id"`
	Type      string `json:"type"`
	ByteCount int    `json:"byteCount"` // how much pi had written to stdout

	Text         wire.Text   `json:"text"`
	UserTexts    []wire.Text `json:"userTexts"`
	Model        wire.Raw    `json:"model"`
	CommandNames []string    `json:"commandNames"`
	History      []wire.Raw  `json:"history"`
	CallIndex    int         `json:"callIndex"`
}

type extensionResult struct {
	ID int `json:"id"`

	Commands        []scenario.Command `json:"commands,omitzero"`
	MaxMessageCount int                `json:"maxMessageCount,omitzero"`
	NeedsHistory    bool               `json:"needsHistory,omitzero"`
	IsHandled       bool               `json:"isHandled,omitzero"`
	Messages        []scenario.Message `json:"messages,omitzero"`
	ToolNames       []string           `json:"toolNames,omitzero"`
	Overrides       *overrides         `json:"overrides,omitzero"`
	FollowUp        wire.Text          `json:"followUp,omitzero"`

	Execute     bool             `json:"execute,omitzero"`
	Dialog      *scenario.Dialog `json:"dialog,omitzero"`
	Updates     []wire.Raw       `json:"updates,omitzero"`
	AbortedText wire.Text        `json:"abortedText,omitzero"`
	Result      wire.Raw         `json:"result,omitzero"`
	IsError     bool             `json:"isError,omitzero"`
}

// An extensionRequest is a message to the extension that is not a result.
type extensionRequest struct {
	Type      string     `json:"type"`
	Text      wire.Text  `json:"text,omitzero"`
	Overrides *overrides `json:"overrides,omitzero"`
}

// overrides has the values that the faults of a turn require of pi's settings.
type overrides struct {
	RetryDelayMs int64 `json:"retryDelayMs,omitzero"`
	MinRetries   int   `json:"minRetries,omitzero"`
	Compacts     bool  `json:"compacts,omitzero"`
}

func (p *proxy) getOverrides() *overrides {
	return &overrides{p.turn.RetryDelay.Milliseconds(), p.turn.MinRetries, p.getReply().Compaction != nil}
}

func (p *proxy) readExtensionCalls(socket io.ReadWriter) {
	p.post(func() { p.socket = socket })
	for lines := wire.NewReader(socket, 0); ; {
		var call extensionCall
		line, err := lines.Next()
		if err != nil || wire.Unmarshal(line, &call) != nil {
			return
		}
		p.post(func() {
			result := p.serveExtensionCall(call)
			result.ID = call.ID
			p.sendToExtension(result)
		})
	}
}

func (p *proxy) sendToExtension[T any](message T) {
	line := string(record.Encode(message)) + "\n"
	p.socketQueue.Add(func() { _, _ = io.WriteString(p.socket, line) }) // the exit of pi is reported instead
}

// callExtension waits until the extension has served request, or until isInterrupted.
func (p *proxy) callExtension(request extensionRequest, isInterrupted func() bool) {
	p.sentCount++
	number := p.sentCount
	p.sendToExtension(request)
	p.conn.WaitUntil(func() bool { return p.completedCount >= number || isInterrupted() })
}

// enableProvider gives a provider a placeholder key and the loopback model, so that set_model finds its models.
func (p *proxy) enableProvider(name string) {
	p.isBlocked = true
	p.callExtension(extensionRequest{Type: "enable_provider", Text: wire.Text(name)}, func() bool { return false })
	p.isBlocked = false
}

func (p *proxy) serveExtensionCall(call extensionCall) (result extensionResult) {
	switch call.Type {
	case "load":
		return extensionResult{Commands: p.fixture.SlashCommands, NeedsHistory: p.fixture.ContinuesOnResume}
	case "session":
		p.hasSession, p.commandNames = true, call.CommandNames
		var messages []*record.Message
		for _, raw := range call.History {
			messages = append(messages, record.ParseMessage(raw))
		}
		p.selector.MarkHistoryUsed(messages)
		p.callCount = max(p.callCount, fixture.CountToolCalls(messages))
	case "completed":
		p.conn.WaitUntil(func() bool { return p.byteCount >= call.ByteCount && (len(p.lines) == 0 || p.isSuspended) })
		p.completedCount++
	case "input":
		return p.serveInput(call)
	case "run":
		if p.prompt != nil {
			p.prompt.startsRun = true
		}
		if result.Messages = p.selector.FindMessages(string(call.Text)); p.nextTurn != nil {
			result.Messages = p.nextTurn.Source.Messages
		}
	case "request":
		p.waitForOutput(call.ByteCount)
		p.beginRequest(call.UserTexts, record.ParseModel(string(call.Model)))
		result.Overrides = p.getOverrides()
	case "run_end":
		if next := p.getReply().FollowUp; next != nil && !p.state.Run.Abort.IsSignalled {
			p.nextTurn, result.FollowUp = next, wire.Text(next.UserText)
		}
	case "tool_start", "tool_end":
		return p.serveToolCall(call)
	case "bash":
		if len(p.bashOutcomes) > 0 {
			result.Result, p.bashOutcomes = p.bashOutcomes[0], p.bashOutcomes[1:]
		}
	}
	return result
}

// serveInput returns the tools that the scenario calls without executing them. In the modes without commands it also begins the turn.
func (p *proxy) serveInput(call extensionCall) (result extensionResult) {
	if p.conn.Mode != args.ModeRPC && call.Text != "" {
		p.waitForOutput(call.ByteCount)
		command := record.ParseCommand(record.EncodePrompt(string(call.Text)))
		p.conn.Start(func() { p.playPrompt(command) })
		p.conn.WaitUntil(func() bool { return p.prompt.command == command && (p.prompt.isAccepted || p.prompt.hasEnded) })
		result.IsHandled = p.prompt.hasEnded
	}
	for _, turn := range p.fixture.Turns {
		result.MaxMessageCount = max(result.MaxMessageCount, len(turn.Source.Messages))
		for _, reply := range turn.GetReplies() {
			for _, call := range reply.Calls {
				if !isExecuted(call) && !call.FailsWithoutRunning() && !slices.Contains(result.ToolNames, call.Name) {
					result.ToolNames = append(result.ToolNames, call.Name)
				}
			}
		}
	}
	return result
}

// isExecuted reports whether pi runs the tool. A call through the MCP bridge is made on the fake too, but never by a built-in tool.
func isExecuted(call *fixture.Call) bool {
	return call.IsExecuted || call.UsesBridge && !slices.Contains([]string{"bash", "powershell", "read", "write", "edit", "grep", "find", "ls", "codemode"}, call.Name)
}

// serveToolCall describes a call before it runs, or waits as the scenario says and returns its result.
func (p *proxy) serveToolCall(request extensionCall) (result extensionResult) {
	p.waitForOutput(request.ByteCount)
	p.conn.RunDeferred()
	getCall := func() *fixture.Call {
		if calls := p.getReply().Calls; request.CallIndex >= 0 && request.CallIndex < len(calls) {
			return calls[request.CallIndex]
		}
		return &fixture.Call{Text: "pirig: the scenario does not have this tool call", IsError: true}
	}
	if call := getCall(); request.Type == "tool_start" {
		updates, abortedText := p.agent.GetToolUpdates(call)
		return extensionResult{Execute: isExecuted(call), Dialog: call.Dialog, Updates: updates, AbortedText: wire.Text(abortedText)}
	}
	isAborted := func() bool { return p.state.Run.Abort.IsSignalled || !p.tracker.Running && p.conn.Mode == args.ModeRPC }
	p.conn.PauseAt(getCall().Breakpoint)
	p.conn.WaitWithTimeout(getCall().Delay, isAborted)
	if getCall().Holds {
		p.conn.DiscardConsumedActions()
		p.conn.WaitForAction(p.getLocation(), isAborted)
	}
	if call := getCall(); !isAborted() {
		result.Execute = isExecuted(call)
		if !result.Execute {
			result.Result, result.IsError = p.agent.CompleteToolCall(p.getLocation(), call)
		}
	}
	return result
}
