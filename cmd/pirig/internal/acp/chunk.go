package acp

import (
	"encoding/json"

	sdk "github.com/coder/acp-go-sdk"
)

// A textChunkEncoder encodes the notifications for consecutive chunks of a message from one template.
// The SDK encodes and decodes each update several times, which takes longer than all other work on a delta.
type textChunkEncoder struct {
	key            textChunkKey
	prefix, suffix []byte // around the text
}

type textChunkKey struct {
	sessionID sdk.SessionId
	messageID sdk.MessageId
	kind      string
}

// appendNotification appends the line that the SDK would write for update. It returns false unless update is a chunk of plain text.
func (e *textChunkEncoder) appendNotification(dst []byte, sessionID sdk.SessionId, update sdk.SessionUpdate) ([]byte, bool) {
	chunk, kind := update.AgentMessageChunk, "agent_message_chunk"
	if thought := update.AgentThoughtChunk; thought != nil {
		chunk, kind = (*sdk.SessionUpdateAgentMessageChunk)(thought), "agent_thought_chunk"
	}
	if chunk == nil || chunk.Meta != nil || chunk.MessageId == nil {
		return dst, false
	}
	block := chunk.Content.Text
	if block == nil || block.Meta != nil || block.Annotations != nil {
		return dst, false
	}
	if key := (textChunkKey{sessionID, *chunk.MessageId, kind}); key != e.key {
		e.key = key
		e.prefix = []byte(`{"jsonrpc":"2.0","method":"session/update","params":{"sessionId":` + string(encodeString(string(sessionID))) + `,"update":{"content":{"text":`)
		e.suffix = []byte(`,"type":"text"},"messageId":` + string(encodeString(string(key.messageID))) + `,"sessionUpdate":"` + kind + `"}}}` + "\n")
	}
	return append(append(append(dst, e.prefix...), encodeString(block.Text)...), e.suffix...), true
}

// encodeString encodes text as the SDK does, with U+2028 escaped.
func encodeString(text string) []byte {
	quoted, _ := json.Marshal(text) // a string has no error
	return quoted
}
