package provider

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/pirig/pirig/wire"
)

// A Request is what pi sent to a model, in the same shape for every API.
type Request struct {
	API      string           `json:"api"`
	Model    string           `json:"model"`
	System   wire.Text        `json:"system"` // every system message, joined by empty lines
	Tools    []Tool           `json:"tools"`
	Messages []RequestMessage `json:"messages"`
}

// A Tool is the declaration of a tool.
type Tool struct {
	Name        string    `json:"name"`
	Description wire.Text `json:"description"`
	Parameters  wire.Raw  `json:"parameters,omitzero"` // a JSON Schema
}

// A RequestMessage is one message of the conversation. Each tool result is a message of its own.
type RequestMessage struct {
	Role       string     `json:"role"` // user, assistant or toolResult, as in pi
	Text       wire.Text  `json:"text"` // the text blocks, joined by line feeds; thinking is omitted
	Images     []Image    `json:"images,omitzero"`
	ToolCalls  []ToolCall `json:"toolCalls,omitzero"`
	ToolCallID string     `json:"toolCallId,omitzero"` // of a tool result; pi sends no ids to most Google models
	ToolName   string     `json:"toolName,omitzero"`   // of a tool result
}

// An Image is an image in a message.
type Image struct {
	MimeType string `json:"mimeType"`
	Data     string `json:"data"` // base64
}

// A ToolCall is a tool call in an assistant message.
type ToolCall struct {
	ID        string   `json:"id,omitzero"`
	Name      string   `json:"name"`
	Arguments wire.Raw `json:"arguments"`
}

// ParseRequest parses an HTTP request with the URL path and the uncompressed body.
func (p Provider) ParseRequest(path string, body []byte) Request {
	root := gjson.ParseBytes(body)
	r := Request{API: p.API, Model: root.Get("model").Str}
	if _, model, ok := strings.Cut(strings.TrimSuffix(path, googleMethod), "/models/"); ok {
		r.Model = model
	}
	p.parseRequest(&r, root)
	return r
}

func getText(value gjson.Result) wire.Text { return wire.Text(wire.Unquote(value.Raw)) }

func appendLine(text *wire.Text, separator, line wire.Text) {
	if *text != "" && line != "" {
		*text += separator
	}
	*text += line
}

// addContent adds content to m. It is a string, or a list of the text and image blocks of any API.
func (m *RequestMessage) addContent(content gjson.Result) {
	for _, block := range content.Array() {
		dataURL := block.Get("image_url")
		if dataURL.IsObject() {
			dataURL = dataURL.Get("url")
		}
		switch {
		case block.Type == gjson.String:
			appendLine(&m.Text, "\n", getText(block))
		case dataURL.Exists():
			mimeType, data, _ := strings.Cut(strings.TrimPrefix(dataURL.Str, "data:"), ";base64,")
			m.Images = append(m.Images, Image{mimeType, data})
		case block.Get("source").Exists():
			m.Images = append(m.Images, Image{block.Get("source.media_type").Str, block.Get("source.data").Str})
		case block.Get("inlineData").Exists():
			m.Images = append(m.Images, Image{block.Get("inlineData.mimeType").Str, block.Get("inlineData.data").Str})
		case !block.Get("thought").Bool():
			appendLine(&m.Text, "\n", getText(block.Get("text")))
		}
	}
}

// addContent adds a message of a role, unless content has neither text nor images.
// Adjacent assistant content is one message, because some APIs send each block as an item of its own.
func (r *Request) addContent(role string, content gjson.Result) {
	m := RequestMessage{Role: role}
	m.addContent(content)
	switch {
	case role == wire.RoleSystem || role == "developer":
		appendLine(&r.System, "\n\n", m.Text)
	case m.Text == "" && m.Images == nil:
	case role == wire.RoleAssistant:
		appendLine(&r.getAssistantMessage().Text, "\n", m.Text)
	default:
		r.Messages = append(r.Messages, m)
	}
}

// getAssistantMessage returns the last message, after adding an assistant message if the last has another role.
func (r *Request) getAssistantMessage() *RequestMessage {
	if len(r.Messages) == 0 || r.Messages[len(r.Messages)-1].Role != wire.RoleAssistant {
		r.Messages = append(r.Messages, RequestMessage{Role: wire.RoleAssistant})
	}
	return &r.Messages[len(r.Messages)-1]
}

// addToolCall adds a call to the assistant message. arguments is an object, or a string that holds one.
func (r *Request) addToolCall(id, name string, arguments gjson.Result) {
	if arguments.Type == gjson.String {
		arguments.Raw = wire.Unquote(arguments.Raw)
	}
	m := r.getAssistantMessage()
	m.ToolCalls = append(m.ToolCalls, ToolCall{id, name, wire.Raw(arguments.Raw)})
}

// addToolResult adds the result of the call with callID, and returns it.
func (r *Request) addToolResult(callID string, content gjson.Result) *RequestMessage {
	result := RequestMessage{Role: wire.RoleToolResult, ToolCallID: callID}
	result.addContent(content)
	for _, m := range r.Messages {
		for _, call := range m.ToolCalls {
			if call.ID == callID {
				result.ToolName = call.Name
			}
		}
	}
	r.Messages = append(r.Messages, result)
	return &r.Messages[len(r.Messages)-1]
}

// addTools adds tool declarations, whose JSON Schema is under schemaKey.
func (r *Request) addTools(declarations gjson.Result, schemaKey string) {
	for _, tool := range declarations.Array() {
		r.Tools = append(r.Tools, Tool{tool.Get("name").Str, getText(tool.Get("description")), wire.Raw(tool.Get(schemaKey).Raw)})
	}
}
