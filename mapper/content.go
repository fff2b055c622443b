package mapper

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/pirig/pirig/wire"
)

// A contentStream tracks the text, or the thinking, that a turn has emitted for the current
// assistant message. Deltas can lack part of a block, so each block is compared with the
// authoritative content in text_end, thinking_end and message_end.
type contentStream struct {
	kind          Kind // TextDelta or Thought
	blocks        []contentBlock
	highSurrogate string // the end of the last delta, held until the next one completes the pair
}

type contentBlock struct {
	contentIndex int64
	emitted      []byte
}

// unknownIndex is the contentIndex of a block whose deltas came without a start event.
const unknownIndex = -1

// joinBlocks returns the emitted text of the blocks from position start on.
func (s *contentStream) joinBlocks(start int) string {
	var text strings.Builder
	for _, block := range s.blocks[start:] {
		text.Write(block.emitted)
	}
	return text.String()
}

// findBlock returns the position of the block with contentIndex, which it adds if necessary.
func (s *contentStream) findBlock(contentIndex int64) int {
	position := slices.IndexFunc(s.blocks, func(block contentBlock) bool {
		return block.contentIndex == contentIndex || block.contentIndex == unknownIndex
	})
	if position < 0 {
		position = len(s.blocks)
		s.blocks = append(s.blocks, contentBlock{})
	}
	s.blocks[position].contentIndex = contentIndex
	return position
}

func (t *Turn) startBlock(s *contentStream, contentIndex int64) {
	t.flushSurrogates()
	s.blocks = append(s.blocks, contentBlock{contentIndex: contentIndex})
}

// appendDelta adds a delta to the block that started last.
func (t *Turn) appendDelta(s *contentStream, delta string) {
	if s.highSurrogate != "" {
		delta = string(wire.AppendText([]byte(s.highSurrogate), delta))
	}
	delta, s.highSurrogate = wire.CutHighSurrogate(delta)
	t.emitText(s, delta)
}

func (t *Turn) emitText(s *contentStream, text string) {
	if text == "" {
		return
	}
	if len(s.blocks) == 0 {
		s.findBlock(unknownIndex)
	}
	last := &s.blocks[len(s.blocks)-1]
	last.emitted = append(last.emitted, text...)
	t.sendEvent(Event{Kind: s.kind, Text: text})
}

// flushSurrogates emits the held first halves of surrogate pairs.
func (t *Turn) flushSurrogates() {
	for _, s := range []*contentStream{&t.thinking, &t.text} {
		t.emitText(s, s.highSurrogate)
		s.highSurrogate = ""
	}
}

// endBlock emits what the deltas of a block lacked, given its final content.
func (t *Turn) endBlock(s *contentStream, contentIndex int64, content gjson.Result) {
	if content.Type == gjson.String {
		t.reconcileBlock(s, s.findBlock(contentIndex), wire.Unquote(content.Raw))
	}
}

func (t *Turn) reconcileBlock(s *contentStream, position int, content string) {
	if position == len(s.blocks)-1 {
		s.highSurrogate = "" // content includes it
	}
	emitted, following := string(s.blocks[position].emitted), s.joinBlocks(position+1)
	s.blocks[position].emitted = []byte(content)
	switch missing, isPrefix := strings.CutPrefix(content, emitted); {
	case content == emitted:
	case isPrefix && (following == "" || s.kind == Thought):
		t.sendEvent(Event{Kind: s.kind, Text: missing})
	case s.kind == TextDelta:
		t.sendEvent(Event{Kind: TextDelta, Text: content + following, Discard: emitted + following})
	case !strings.Contains(emitted, content): // some providers stream separators that the content lacks
		t.sendEvent(Event{Kind: Thought, Text: "\n\n" + content}) // Discard applies only to the answer
	}
}

// reconcileMessage emits what the updates lacked, given the content array of message_end.
func (t *Turn) reconcileMessage(content gjson.Result) {
	var text strings.Builder
	for index, block := range content.Array() {
		switch block.Get("type").Str {
		case "thinking":
			t.endBlock(&t.thinking, int64(index), block.Get("thinking"))
		case "text":
			text.WriteString(wire.Unquote(block.Get("text").Raw))
		}
	}
	emitted := t.text.joinBlocks(0)
	// The message of a failed request can lack text that was streamed before the failure.
	if interrupted := t.stopReason == wire.StopError || t.stopReason == wire.StopAborted; interrupted && strings.HasPrefix(emitted, text.String()) {
		return
	}
	t.text.blocks = []contentBlock{{unknownIndex, []byte(emitted)}}
	t.reconcileBlock(&t.text, 0, text.String())
}

// discardText returns the text of the current assistant message, which pi is about to request again.
func (t *Turn) discardText() string {
	t.flushSurrogates()
	text := t.text.joinBlocks(0)
	t.text.blocks = nil
	return text
}
