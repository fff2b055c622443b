package provider

import (
	"slices"
	"strings"

	"github.com/pirig/pirig/internal/pi/record"
	"github.com/pirig/pirig/scenario"
	"github.com/pirig/pirig/wire"
)

// A Response is what a model streams, independent of the API.
type Response struct {
	Blocks []Block
	Stop   string // as [scenario.Reply.Stop]
	Usage  scenario.Usage
	// OmitsTextDeltas means that text arrives with the end of its block. Only the Responses APIs can encode that.
	OmitsTextDeltas bool
}

// A Block is one element of a response's content.
type Block struct {
	Type       string   // such as [record.BlockText]
	Deltas     []string // text, thinking, or the arguments of a tool call; none is empty
	IsRedacted bool     // of thinking: the provider sends it encrypted, without deltas

	// CallID is optional in a [Response]. It stays empty in a [Message] if pi generates it; see [GenerateCallID].
	CallID, ToolName string
	CallNumber       int // counts the tool calls of the pi process, from 1

	Signature string // set by [Provider.Render]
}

// GetText returns the joined deltas.
func (b Block) GetText() string {
	var text []byte
	for _, delta := range b.Deltas {
		text = wire.AppendText(text, delta)
	}
	return string(text)
}

// A Delta is one message_update.
type Delta struct {
	Kind       string // such as [wire.TextDelta]
	BlockIndex int
	Text       string // of a *_delta; of a *_end, the final text, if it is not the joined deltas
	IsInserted bool   // the API adds this *_delta, and the block's final text does not include it
}

func isStart(kind string) bool { return strings.HasSuffix(kind, "_start") }

func isEnd(kind string) bool { return strings.HasSuffix(kind, "_end") }

// isContent reports whether the delta is one of the response's own.
func (d Delta) isContent() bool { return d.Text != "" && !d.IsInserted && !isEnd(d.Kind) }

// A Message is the assistant message that pi makes of a [Response], with the deltas that build it.
type Message struct {
	Context
	Blocks     []Block // as the API represents the response's blocks; it may add or omit some
	Deltas     []Delta
	ResponseID string
	Outcome

	response   Response
	provider   Provider
	contentEnd int // the number of deltas up to the end of the response's content
}

// maxFramingDeltas bounds the deltas that an API adds for one block: starts, ends and inserted deltas.
const maxFramingDeltas = 5

// Render returns the message that pi makes of response.
func (p Provider) Render(response Response, c Context) *Message {
	m := &Message{Context: c, response: response, provider: p}
	deltaCount := 0
	for _, block := range response.Blocks {
		deltaCount += len(block.Deltas) + maxFramingDeltas
	}
	m.Deltas = make([]Delta, 0, deltaCount)
	p.render(m)
	if response.Stop == scenario.StopCut {
		m.truncate()
	}
	if p.EndsBlocksLast || response.Stop == scenario.StopCut && p.EndsBlocksOnTruncation(c.Version) {
		m.endOpenBlocks()
	}
	for i, delta := range m.Deltas {
		if response.OmitsTextDeltas && delta.Kind == wire.TextEnd {
			m.Deltas[i].Text = m.Blocks[delta.BlockIndex].GetText()
		}
	}
	ending := Ending{Stop: m.response.Stop, HasCalls: slices.ContainsFunc(m.Blocks, func(b Block) bool { return b.Type == record.BlockToolCall })}
	for _, delta := range m.Deltas {
		if !p.IsDeferred(delta.Kind, delta.Text) {
			ending.ChunkCount++
		}
	}
	m.Outcome = p.GetOutcome(ending, c)
	return m
}

// GetPauseIndex returns the number of deltas that pi has emitted once contentCount of the response's deltas have arrived.
func (m *Message) GetPauseIndex(contentCount int) int {
	index := 0
	for ; index < m.contentEnd && contentCount > 0; index++ {
		if m.Deltas[index].isContent() {
			contentCount--
		}
	}
	if !slices.ContainsFunc(m.Deltas[index:m.contentEnd], Delta.isContent) {
		return m.contentEnd
	}
	for index > 0 && m.provider.IsDeferred(m.Deltas[index-1].Kind, m.Deltas[index-1].Text) {
		index++
	}
	return index
}

// appendBlock appends block with its start and its deltas. The inserted deltas precede the block's own.
func (m *Message) appendBlock(block Block, inserted ...string) {
	m.Blocks = append(m.Blocks, block)
	m.appendDelta("start", Delta{})
	for _, text := range inserted {
		m.appendDelta("delta", Delta{Text: text, IsInserted: true})
	}
	delta := Delta{Kind: getDeltaKind(block, "delta"), BlockIndex: len(m.Blocks) - 1}
	for _, delta.Text = range block.Deltas {
		if block.Type != record.BlockText || !m.response.OmitsTextDeltas {
			m.Deltas = append(m.Deltas, delta)
		}
	}
	m.contentEnd = len(m.Deltas)
}

// appendDelta appends a delta of the last block for a phase: "start", "delta" or "end".
func (m *Message) appendDelta(phase string, delta Delta) {
	delta.BlockIndex = len(m.Blocks) - 1
	delta.Kind = getDeltaKind(m.Blocks[delta.BlockIndex], phase)
	m.Deltas = append(m.Deltas, delta)
}

func getDeltaKind(block Block, phase string) string { return strings.ToLower(block.Type) + "_" + phase }

// truncate removes the deltas and the blocks that follow the response's content.
func (m *Message) truncate() {
	m.Deltas = m.Deltas[:m.contentEnd]
	blockCount := 0
	if m.contentEnd > 0 {
		blockCount = m.Deltas[m.contentEnd-1].BlockIndex + 1
	}
	m.Blocks = m.Blocks[:blockCount]
}

func (m *Message) endOpenBlocks() {
	isOpen := make([]bool, len(m.Blocks))
	for _, delta := range m.Deltas {
		isOpen[delta.BlockIndex] = !isEnd(delta.Kind)
	}
	for i, block := range m.Blocks {
		if isOpen[i] {
			m.Deltas = append(m.Deltas, Delta{Kind: getDeltaKind(block, "end"), BlockIndex: i})
		}
	}
}
