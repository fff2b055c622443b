package acp

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	sdk "github.com/coder/acp-go-sdk"
	"github.com/tidwall/gjson"

	"github.com/pirig/pirig/wire"
)

// The roles of messages that neither the user's prompt nor the model has made.
const (
	roleCustom = "custom"        // an extension's
	roleBash   = "bashExecution" // a command that the user ran
)

// A storedMessage is a message that pi has stored.
type storedMessage struct {
	id, role string
	gjson.Result
}

// history returns the messages of the active branch, oldest first, also those that have been compacted.
func (s *session) history(ctx context.Context) ([]storedMessage, error) {
	data, err := s.pi.Call(ctx, wire.CmdGetEntries, nil)
	if err != nil {
		return nil, err
	}
	entries := map[string]gjson.Result{}
	for _, e := range gjson.Get(string(data), "entries").ForEach {
		entries[e.Get("id").Str] = e
	}
	var messages []storedMessage
	for id := gjson.Get(string(data), "leafId").Str; entries[id].Exists(); {
		e := entries[id]
		switch m := e.Get("message"); e.Get("type").Str {
		case "message":
			if role := m.Get("role").Str; role != wire.RoleSystem {
				messages = append(messages, storedMessage{id, role, m})
			}
		case "custom_message":
			messages = append(messages, storedMessage{id, roleCustom, e})
		}
		delete(entries, id) // a damaged file may have a cycle
		id = e.Get("parentId").Str
	}
	slices.Reverse(messages)
	return messages, nil
}

// reserveToolCallIDs prepares a session whose history the client already has.
func (s *session) reserveToolCallIDs(ctx context.Context) error {
	messages, err := s.history(ctx)
	if isCommandError(err) {
		return nil
	}
	s.toolCallIDs.reserve(messages)
	return err
}

// replay tells the client the history.
func (s *session) replay(ctx context.Context) error {
	messages, err := s.history(ctx)
	s.toolCallIDs.reserve(messages)
	calls := s.newToolCalls(&toolCallIDs{}) // numbers the calls from the start
	for i, m := range messages {
		switch m.role {
		case wire.RoleUser:
			calls.abandon()
			sendChunks(s.send, userChunk, m.id, convertPiContent(m.Get("content"))...)
		case wire.RoleAssistant:
			retried := m.Get("stopReason").Str == wire.StopError && i+1 < len(messages) && messages[i+1].role == wire.RoleAssistant
			if !retried {
				s.replayAssistantMessage(m, calls)
			}
		case wire.RoleToolResult:
			result := fmt.Sprintf(`{"content":%s,"details":%s}`, cmp.Or(m.Get("content").Raw, "[]"), cmp.Or(m.Get("details").Raw, "{}"))
			calls.end(m.Get("toolCallId").Str, result, m.Get("isError").Bool())
		case roleBash:
			calls.start(m.id, "bash", `{"command":`+wire.Quote(m.Get("command").Str)+`}`)
			calls.end(m.id, `{"content":`+wire.Quote(m.Get("output").Str)+`}`, m.Get("exitCode").Raw != "0")
		case roleCustom:
			if m.Get("display").Bool() {
				sendChunks(s.send, agentChunk, m.id, convertPiContent(m.Get("content"))...)
			}
		}
	}
	if s.running() == nil {
		calls.abandon()
	}
	return err
}

func (s *session) replayAssistantMessage(m storedMessage, calls *toolCalls) {
	for _, b := range m.Get("content").Array() {
		switch b.Get("type").Str {
		case "text":
			sendChunks(s.send, agentChunk, m.id, sdk.TextBlock(b.Get("text").Str))
		case "thinking":
			sendChunks(s.send, thoughtChunk, m.id, sdk.TextBlock(b.Get("thinking").Str))
		case "toolCall":
			calls.start(b.Get("id").Str, b.Get("name").Str, b.Get("arguments").Raw)
		}
	}
}
