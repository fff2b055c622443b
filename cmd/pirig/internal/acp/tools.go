package acp

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"sync"

	sdk "github.com/coder/acp-go-sdk"
	"github.com/tidwall/gjson"
)

// builtIn describes pi's own tools: their kind, and the argument that a title shows.
var builtIn = map[string]struct {
	kind    sdk.ToolKind
	subject string
}{
	"bash":  {sdk.ToolKindExecute, "command"},
	"read":  {sdk.ToolKindRead, "path"},
	"edit":  {sdk.ToolKindEdit, "path"},
	"write": {sdk.ToolKindEdit, "path"},
	"ls":    {sdk.ToolKindRead, "path"},
	"grep":  {sdk.ToolKindSearch, "pattern"},
	"find":  {sdk.ToolKindSearch, "pattern"},
}

// toolCallIDs makes IDs unique within a session, as ACP requires. Some providers use "call_0" in every response.
type toolCallIDs struct {
	mu        sync.Mutex
	useCounts map[string]int // by pi's ID
}

// assign returns piID at its first use, and "<piID>#<n>" at use n.
func (ids *toolCallIDs) assign(piID string) sdk.ToolCallId {
	ids.mu.Lock()
	defer ids.mu.Unlock()
	if ids.useCounts == nil {
		ids.useCounts = map[string]int{}
	}
	ids.useCounts[piID]++
	if count := ids.useCounts[piID]; count > 1 {
		piID += "#" + strconv.Itoa(count)
	}
	return sdk.ToolCallId(piID)
}

// reserve prevents the IDs of the calls in a history from being assigned again.
func (ids *toolCallIDs) reserve(messages []storedMessage) {
	counts := map[string]int{}
	for _, m := range messages {
		for _, id := range m.Get(`content.#(type=="toolCall")#.id`).Array() {
			counts[id.Str]++
		}
	}
	ids.mu.Lock()
	defer ids.mu.Unlock()
	if ids.useCounts == nil { // otherwise the session is open, and has counted the calls itself
		ids.useCounts = counts
	}
}

// toolCalls reports the tool calls of one turn, or of a history, to the client.
type toolCalls struct {
	*session
	ids     *toolCallIDs
	running []runningCall
}

type runningCall struct {
	piID  string
	id    sdk.ToolCallId
	diffs []sdk.ToolCallContent
}

func (s *session) newToolCalls(ids *toolCallIDs) *toolCalls { return &toolCalls{session: s, ids: ids} }

// findRunning returns the index of the oldest running call with piID, or -1.
func (c *toolCalls) findRunning(piID string) int {
	return slices.IndexFunc(c.running, func(call runningCall) bool { return call.piID == piID })
}

func (c *toolCalls) start(piID, name, arguments string) {
	call := &sdk.SessionUpdateToolCall{
		ToolCallId: c.ids.assign(piID), Name: &name, Title: name, Kind: cmp.Or(builtIn[name].kind, sdk.ToolKindOther),
		Status: sdk.ToolCallStatusInProgress, RawInput: raw(arguments),
	}
	if tool, ok := builtIn[name]; ok {
		call.Title = oneLine(name + " " + gjson.Get(arguments, tool.subject).Str)
		if path := gjson.Get(arguments, "path").Str; path != "" && len(path) < maxTextBytes {
			path = c.home.ResolvePath(strings.TrimPrefix(path, "@")) // pi ignores the @ of a file mention
			call.Locations = []sdk.ToolCallLocation{{Path: path}}
			call.Content = createDiffs(name, path, gjson.ParseBytes(call.RawInput))
		}
	}
	c.running = append(c.running, runningCall{piID, call.ToolCallId, call.Content})
	c.send(sdk.SessionUpdate{ToolCall: call})
}

// createDiffs describes the changes that the arguments of edit or write request.
func createDiffs(toolName, path string, arguments gjson.Result) (diffs []sdk.ToolCallContent) {
	if content := arguments.Get("content"); toolName == "write" && content.Type == gjson.String {
		return []sdk.ToolCallContent{sdk.ToolDiffContent(path, content.Str)}
	}
	if toolName != "edit" {
		return nil
	}
	// pi also accepts edits as one object or as a string of JSON, and one more edit at the top level.
	for _, edit := range append(gjson.Parse(arguments.Get("edits").String()).Array(), arguments) {
		if oldText, newText := edit.Get("oldText"), edit.Get("newText"); oldText.Type == gjson.String && newText.Type == gjson.String {
			diffs = append(diffs, sdk.ToolDiffContent(path, newText.Str, oldText.Str))
		}
	}
	return diffs
}

func (c *toolCalls) progress(piID, partial string) {
	if index, content := c.findRunning(piID), toolContent(partial); index >= 0 && len(content) > 0 {
		call := c.running[index]
		c.send(sdk.UpdateToolCall(call.id, sdk.WithUpdateStatus(sdk.ToolCallStatusInProgress), sdk.WithUpdateContent(slices.Concat(call.diffs, content))))
	}
}

func (c *toolCalls) end(piID, result string, isError bool) {
	index := c.findRunning(piID)
	if index < 0 {
		return
	}
	call := c.running[index]
	c.running = slices.Delete(c.running, index, index+1)
	status := sdk.ToolCallStatusFailed
	content := toolContent(result) // it replaces the earlier content, so a failed edit loses its diffs
	if !isError {
		status = sdk.ToolCallStatusCompleted
		content = slices.Concat(call.diffs, content)
	}
	u := sdk.UpdateToolCall(call.id, sdk.WithUpdateStatus(status))
	if len(content) > 0 {
		u.ToolCallUpdate.Content = sdk.PatchSet(content)
	}
	if output := raw(result); output != nil {
		u.ToolCallUpdate.RawOutput = sdk.PatchSet(output)
	}
	c.send(u)
}

// abandon fails the calls that will get no result, as when pi has exited.
func (c *toolCalls) abandon() {
	for len(c.running) > 0 {
		c.end(c.running[0].piID, "", true)
	}
}

// raw returns JSON that is small enough to be sent as it is, or nil.
func raw(text string) json.RawMessage {
	if text == "" || len(text) > maxTextBytes {
		return nil
	}
	return json.RawMessage(text)
}

func toolContent(result string) (content []sdk.ToolCallContent) {
	remaining := maxTextBytes
	for _, b := range convertPiContent(gjson.Get(result, "content")) {
		if b.Text != nil {
			b, remaining = sdk.TextBlock(truncateText(b.Text.Text, remaining)), max(remaining-len(b.Text.Text), 0)
		}
		content = append(content, sdk.ToolContent(b))
	}
	return content
}
