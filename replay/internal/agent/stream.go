package agent

import (
	"cmp"
	"slices"
	"strings"

	"github.com/pirig/pirig/internal/fixture"
	"github.com/pirig/pirig/internal/pi/record"
	"github.com/pirig/pirig/internal/provider"
	"github.com/pirig/pirig/replay/internal/stamp"
	"github.com/pirig/pirig/wire"
)

// A stream is an assistant message that is being written.
//
// pi's snapshots show a message that the provider's stream continues to modify, so they can be ahead of their deltas.
// These are as little ahead as with a slow provider: a snapshot includes the provider's chunk that caused its delta.
type stream struct {
	wire.Version
	stamp      *stamp.Source
	reply      *fixture.Reply
	api        provider.Provider
	request    fixture.Request
	level      string
	startTime  int
	blocks     []streamedBlock
	deltaCount int
	usage      wire.Raw
	final      wire.Raw // the message, once the response has ended
	template   deltaTemplate
}

type streamedBlock struct {
	text                 []byte
	hasStarted, hasEnded bool
}

// newStream starts the message for a rendered reply.
func (a *Agent) newStream(reply *fixture.Reply) *stream {
	s := &stream{
		Version: a.state.Version, stamp: a.state.Stamp, reply: reply, api: provider.Lookup(reply.API), request: a.newRequest(a.state.Model),
		level: a.state.Level, startTime: a.state.Stamp.GetMillis(), blocks: make([]streamedBlock, len(reply.Blocks)),
	}
	s.setUsage(reply.GetPartialUsage(s.request, 0))
	return s
}

func (s *stream) setUsage(usage *wire.Usage) {
	s.usage = record.Encode(record.NewUsage(usage, s.reply.UsageDetails, s.Version))
}

func (s *stream) isDeferred(delta fixture.Delta) bool {
	return s.api.IsDeferred(delta.Kind, delta.Text)
}

// apply adds a delta to the message.
func (s *stream) apply(delta fixture.Delta) {
	s.blocks[delta.BlockIndex].apply(delta)
	s.deltaCount++
	if s.deltaCount == 1 && s.final == "" {
		s.setUsage(s.reply.GetPartialUsage(s.request, s.deltaCount))
	}
}

func (b *streamedBlock) apply(delta fixture.Delta) {
	b.hasStarted, b.hasEnded = true, delta.IsEnd()
	if b.hasEnded && delta.Text != "" {
		b.text = nil
	}
	b.text = wire.AppendText(b.text, delta.Text)
}

// getBlocksAfter returns the blocks as they will be after deltas.
func (s *stream) getBlocksAfter(deltas []fixture.Delta) []streamedBlock {
	blocks := slices.Clone(s.blocks)
	for _, delta := range deltas {
		blocks[delta.BlockIndex].apply(delta)
	}
	return blocks
}

// encodeUpdate returns the message_update for the delta that was applied last.
func (s *stream) encodeUpdate(delta fixture.Delta, following []fixture.Delta) string {
	block := s.blocks[delta.BlockIndex]
	update := record.MessageUpdate{Event: record.DeltaEvent{Type: delta.Kind, ContentIndex: delta.BlockIndex}}
	switch event := &update.Event; delta.Kind {
	case wire.TextDelta, wire.ThinkingDelta, wire.ToolCallDelta:
		event.Delta = new(wire.Text(delta.Text))
	case wire.TextEnd, wire.ThinkingEnd:
		event.Content = new(s.getText(delta.BlockIndex, block))
	case wire.ToolCallEnd:
		event.ToolCall = new(s.getBlock(delta.BlockIndex, block))
	case wire.ToolCallStart:
		if call := s.getBlock(delta.BlockIndex, block); s.Has(wire.NamedToolCallStart) {
			event.ID, event.ToolName = call.ID, call.Name
		}
	}
	if !s.Has(wire.LeanUpdates) {
		chunkLength := 0
		if s.isDeferred(delta) {
			chunkLength = slices.IndexFunc(following, func(d fixture.Delta) bool { return !s.isDeferred(d) }) + 1
		}
		update.Message = s.final
		if s.final == "" {
			update.Message = s.encodeSnapshot(s.getBlocksAfter(following[:chunkLength]), s.reply.ResponseID)
		}
		update.Event.Partial = update.Message
	} else if s.Has(wire.UpdateUsage) {
		update.Usage = s.usage
	}
	return record.EncodeEvent(wire.TypeMessageUpdate, update)
}

// A deltaTemplate is the part of a message_update that precedes its text.
type deltaTemplate struct {
	kind       string
	blockIndex int
	usage      wire.Raw
	prefix     string
}

// encodeUpdateFromTemplate equals encodeUpdate. It is faster for consecutive deltas that differ only in their text.
func (s *stream) encodeUpdateFromTemplate(delta fixture.Delta, following []fixture.Delta) string {
	const suffix = "}}"
	if !s.Has(wire.LeanUpdates) || delta.Kind != wire.TextDelta && delta.Kind != wire.ThinkingDelta {
		return s.encodeUpdate(delta, following)
	}
	if t := &s.template; t.kind != delta.Kind || t.blockIndex != delta.BlockIndex || t.usage != s.usage {
		empty := s.encodeUpdate(fixture.Delta{Kind: delta.Kind, BlockIndex: delta.BlockIndex}, nil)
		*t = deltaTemplate{delta.Kind, delta.BlockIndex, s.usage, strings.TrimSuffix(empty, `""`+suffix)}
	}
	return s.template.prefix + wire.Quote(delta.Text) + suffix
}

// encodeStart returns the message of message_start.
func (s *stream) encodeStart() wire.Raw {
	if s.api.HasEarlyResponseID && s.Has(wire.EarlyResponseID) {
		return s.encodeSnapshot(nil, s.reply.ResponseID)
	}
	return s.encodeSnapshot(nil, "")
}

// encodeSnapshot returns the open message.
func (s *stream) encodeSnapshot(blocks []streamedBlock, responseID string) wire.Raw {
	message := s.getMessage(blocks, provider.Outcome{StopReason: wire.StopDone}, responseID)
	if s.Has(wire.PendingStop) {
		message.StopReason = "pending"
	}
	return record.Encode(message)
}

// finish ends the response as its reply specifies, and returns the message.
func (s *stream) finish() wire.Raw {
	reply := s.reply
	s.setUsage(reply.Usage)
	s.final = s.end(s.getMessage(s.getBlocksAfter(s.getRemainingDeltas()), reply.Outcome, reply.ResponseID))
	s.final = record.Merge(s.final, cmp.Or(reply.ProviderFields, "{}"))
	return s.final
}

// abort ends the response by an abort, and returns the message.
func (s *stream) abort(stage provider.Stage) wire.Raw {
	outcome, responseID := provider.Outcome{StopReason: wire.StopAborted, ErrorMessage: s.api.FormatAbort(stage, s.Version)}, ""
	if stage == provider.RequestNotSent && s.Has(wire.EarlyAbortFromSetup) {
		outcome.ErrorMessage = fixture.RequestNotStarted
		if s.Has(wire.EarlyAbortIsError) {
			outcome.StopReason = wire.StopError
		}
	}
	if stage != provider.ResponseStarted {
		s.setUsage(nil)
	} else if s.deltaCount > 0 || s.api.HasEarlyResponseID {
		responseID = s.reply.ResponseID
	}
	blocks := s.blocks
	if s.api.EndsBlocksLast {
		blocks = s.getBlocksAfter(s.reply.GetClosingDeltas(s.deltaCount))
	}
	s.final = s.end(s.getMessage(blocks, outcome, responseID))
	return s.final
}

func (s *stream) end(message record.AssistantMessage) wire.Raw {
	for i := range message.Content {
		message.Content[i].StreamingFields = record.StreamingFields{}
	}
	if s.Has(wire.Durations) {
		message.DurationMs = new(s.stamp.GetMillis() - s.startTime)
	}
	if s.Has(wire.MessageThinkingLevel) {
		message.ThinkingLevel = s.level
	}
	return record.Encode(message)
}

func (s *stream) getMessage(blocks []streamedBlock, outcome provider.Outcome, responseID string) record.AssistantMessage {
	model := s.request.Model
	message := record.AssistantMessage{
		Role: wire.RoleAssistant, API: model.API, Provider: model.Provider, Model: model.ID, Usage: s.usage, Timestamp: s.startTime,
		ResponseID: responseID, StopReason: outcome.StopReason, ErrorMessage: wire.Text(outcome.ErrorMessage),
	}
	if s.Has(wire.RawStopReason) {
		message.RawStopReason = outcome.RawStopReason
	}
	for i, block := range blocks {
		if block.hasStarted {
			message.Content = append(message.Content, s.getBlock(i, block))
		}
	}
	return message
}

func (s *stream) getText(index int, streamed streamedBlock) wire.Text {
	if s.reply.Blocks[index].IsRedacted {
		return provider.RedactedThinking
	}
	return wire.Text(streamed.text)
}

func (s *stream) getBlock(index int, streamed streamedBlock) record.Block {
	source, text := s.reply.Blocks[index], s.getText(index, streamed)
	block, signature := record.Block{Type: source.Type, Redacted: source.IsRedacted}, source.Signature
	switch source.Type {
	case record.BlockText:
		block.Text, block.TextSignature = &text, signature
	case record.BlockThinking:
		block.Thinking, block.ThinkingSignature = &text, signature
	default:
		call := s.reply.Calls[source.CallIndex]
		block.ID, block.Name, block.Namespace, block.ThoughtSignature = new(wire.Text(call.ID)), new(wire.Text(call.Name)), wire.Text(call.Namespace), signature
		block.Arguments = call.Args
		if !streamed.hasEnded {
			block.Arguments = provider.ParsePartialArguments(string(text))
		} else if s.Has(wire.ArgumentsErrors) {
			block.ArgumentsError = wire.Text(call.ArgumentsError)
		}
	}
	if !streamed.hasEnded {
		s.api.SetOpenBlock(&block, index, source.CallIndex, text)
	}
	return block
}
