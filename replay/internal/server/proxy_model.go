package server

import (
	"cmp"
	"time"

	"github.com/pirig/pirig/internal/control"
	"github.com/pirig/pirig/internal/fixture"
	"github.com/pirig/pirig/internal/pi/args"
	"github.com/pirig/pirig/internal/pi/record"
	"github.com/pirig/pirig/internal/upstream"
	"github.com/pirig/pirig/wire"
)

// model is the position of the loopback model in the fixture.
type model struct {
	nextTurn      *fixture.Turn // for the next user message, if it is already selected
	expectsPrompt bool          // the next user message is a prompt that found pi idle
	turn          *fixture.Turn // nil before the first user message
	progress      fixture.Progress
	request       fixture.Request // the last one of a run
	expectsReply  bool            // the extension has announced a request of the run
	shownCount    int             // the message_start and message_update records of the current response
	callCount     int
}

func (m *model) getReply() *fixture.Reply {
	if m.turn == nil {
		return new(fixture.Reply)
	}
	return m.turn.GetReply(max(m.progress.RequestCount-1, 0))
}

// Defer implements [inject.Run].
func (p *proxy) Defer(run func()) { p.conn.Defer(run) }

// EditTurn implements [inject.Run].
func (p *proxy) EditTurn(edit func(*fixture.Turn, fixture.Progress) *fixture.Turn) {
	if p.nextTurn != nil {
		p.nextTurn = edit(p.nextTurn, fixture.Progress{})
	} else if p.turn != nil {
		progress := p.progress
		if reply := p.getReply(); progress.IsStreaming {
			progress.DeltaCount = reply.CountSourceDeltas(reply.Render(p.request), max(p.shownCount-1, 0))
		}
		p.turn = edit(p.turn, progress)
		p.sendToExtension(extensionRequest{Type: "set_overrides", Overrides: p.getOverrides()})
	}
}

// applyToModel updates the progress by a record, and returns the scenario's records that follow it.
func (p *proxy) applyToModel(recordType, line string) (rawRecords []string) {
	switch {
	case recordType == wire.TypeToolEnd:
		p.progress.EndedCallCount++
	case recordType == wire.TypeMessageUpdate, recordType == wire.TypeMessageStart && record.GetRole(line) == wire.RoleAssistant:
		p.shownCount++
	case recordType == wire.TypeMessageEnd && p.progress.IsStreaming && record.GetRole(line) == wire.RoleAssistant:
		p.progress.IsStreaming = false
		return p.getReply().RawRecords
	}
	return nil
}

// beginRequest selects the reply to the request that pi is about to send. userTexts are the user messages since the last one.
func (p *proxy) beginRequest(userTexts []wire.Text, model *record.Model) {
	p.conn.RunDeferred()
	if len(userTexts) > 0 || p.turn == nil {
		text := string(cmp.Or(userTexts...))
		turn := p.nextTurn
		if turn == nil && p.expectsPrompt {
			prompt := record.ParseCommand(record.EncodePrompt(text))
			if turn = p.selector.SelectForPrompt(prompt); turn == nil {
				p.reportUnexpected(prompt.String(), true)
			}
			turn = p.conn.Injector.BeginQueuedTurn(turn)
		} else if turn == nil {
			turn = p.selectTurn(p.state.NewUserMessage(text))
		}
		p.selector.MarkUsed(turn)
		p.turn, p.nextTurn, p.expectsPrompt, p.progress = turn, nil, false, fixture.Progress{}
	}
	p.progress = fixture.Progress{RequestCount: p.progress.RequestCount + 1, IsStreaming: true}
	p.request = fixture.Request{Model: model, Version: p.fixture.Version, FirstCallNumber: p.callCount + 1}
	p.callCount += len(p.getReply().Calls)
	p.expectsReply, p.shownCount = true, 0
}

// serveExchange responds to a request. One that no run has announced, such as a compaction's, gets the summary.
func (p *proxy) serveExchange(exchange *upstream.Exchange) {
	if link := p.conn.Control; link != nil {
		link.Send(control.Event{Type: control.EventModelRequest, Request: &exchange.Request})
	}
	r := &response{proxy: p, exchange: exchange, isOfRun: p.expectsReply, reply: p.getReply()}
	go func() { // ends with the response
		<-exchange.Done
		p.post(func() { r.isAborted = true })
	}()
	p.expectsReply = false
	request := p.request
	if !r.isOfRun {
		compaction := cmp.Or(r.reply.Compaction, new(fixture.Compaction))
		p.conn.WaitWithTimeout(compaction.Delay, r.isInterrupted)
		r.reply = cmp.Or(compaction.Summary, p.fixture.Summary)
		request = fixture.Request{Model: &record.Model{ID: exchange.Request.Model}, Version: p.fixture.Version}
	}
	if r.reply.HTTPError == nil {
		r.stream(request)
		return
	}
	p.conn.PauseAt(r.reply.Breakpoint)
	if r.reply.HoldIndex == nil && r.continues() || r.reply.HoldIndex != nil && r.waitForAction() {
		exchange.Fail(r.reply.HTTPError)
	}
}

// A response is one that the loopback model is sending.
type response struct {
	*proxy
	exchange  *upstream.Exchange
	reply     *fixture.Reply
	isOfRun   bool
	isAborted bool
}

func (r *response) isInterrupted() bool { return r.isAborted }

// continues reports whether pi still reads the response. After an abort, it waits until pi has closed the request.
func (r *response) continues() bool {
	if r.isOfRun && r.state.Run.Abort.IsSignalled {
		r.conn.WaitWithTimeout(recordTimeout, r.isInterrupted)
	}
	return !r.isAborted
}

func (r *response) waitForAction() (continues bool) {
	r.conn.WaitForAction(r.getLocation(), r.isInterrupted)
	return r.continues()
}

func (p *proxy) getLocation() string {
	if p.turn == nil {
		return p.fixture.Path
	}
	return p.turn.Location
}

// recordTimeout bounds the wait for pi's reaction to a chunk, which an unknown version may not show.
const recordTimeout = 30 * time.Second

// stream sends each chunk once pi's records for the previous one have been forwarded, so a fault or a breakpoint at a record pauses the model.
func (r *response) stream(request fixture.Request) {
	api, turn := r.exchange.API, r.turn
	message, holdIndex := r.reply.RenderMessage(api, request)
	stream, pauseIndex := api.Encode(message), message.GetPauseIndex(countTextDeltas(r.reply))
	isPaced := r.isOfRun && r.conn.Mode != args.ModeText
	r.exchange.Write(stream.Start)
	for index, deltaCount := 0, 0; ; index++ {
		isPaced = isPaced && r.conn.WaitWithTimeout(recordTimeout, func() bool { return r.shownCount > deltaCount || r.isSuspended || r.isAborted })
		if r.isOfRun {
			r.waitForOutput(0)
			r.conn.RunDeferred()
		}
		if pauseIndex >= 0 && deltaCount >= pauseIndex {
			pauseIndex = -1
			r.conn.PauseAt(r.reply.Breakpoint)
		}
		if r.isOfRun && turn != r.turn { // a fault has edited the remainder
			turn, r.reply = r.turn, r.getReply()
			message, holdIndex = r.reply.RenderMessage(api, request)
			stream = api.Encode(message)
		}
		if holdIndex != nil && deltaCount == *holdIndex {
			holdIndex = nil
			r.waitForAction()
		}
		if !r.continues() {
			return
		} else if index >= len(stream.Chunks) {
			break
		}
		r.exchange.Write(stream.Chunks[index].Data)
		deltaCount = stream.Chunks[index].DeltaCount
	}
	if !stream.ResetsConnection {
		r.exchange.Write(stream.End)
	}
	r.exchange.End(stream.ResetsConnection)
}

// countTextDeltas returns how many of the reply's deltas precede its breakpoint: those with thinking or text.
func countTextDeltas(reply *fixture.Reply) (count int) {
	for _, delta := range reply.Deltas {
		if delta.IsContent() && reply.Blocks[delta.BlockIndex].Type != record.BlockToolCall {
			count++
		}
	}
	return count
}
