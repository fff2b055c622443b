// Package bridgewire is what the MCP bridge says to pi's extension, or to the fake.
//
// The bridge writes a [Config] file and listens on a private socket. A caller
// connects, writes one [Request] as a line of JSON, and reads [Reply] lines until
// one has a result. Closing the connection cancels the call.
//
// The fake imports this package, so it must not import net, which slows its start.
package bridgewire

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/pirig/pirig/internal/sys/localsocket"
	"github.com/pirig/pirig/wire"
)

// EnvConfig is the variable that names the [Config] file.
const EnvConfig = "PI_MCP_BRIDGE_CONFIG"

// A Config lists the bridge's tools. It holds no credential.
type Config struct {
	Socket   string `json:"socket"`
	Revision int    `json:"revision"` // grows each time the file is replaced
	Tools    []Tool `json:"tools"`
	Sampling bool   `json:"sampling,omitzero"` // the extension should serve sampling requests
}

// A Tool is what pi is told of one tool.
type Tool struct {
	Name        string   `json:"name"`
	Label       string   `json:"label"` // <server>/<tool>
	Description string   `json:"description"`
	Parameters  wire.Raw `json:"parameters"`
}

// A Request calls a tool. One without a name gets a [Reply] for each revision instead.
type Request struct {
	Name      string   `json:"name,omitzero"`
	Arguments wire.Raw `json:"arguments,omitzero"`

	// Sampler reverses the roles: the bridge may write one [SamplingRequest], and
	// reads its [SamplingResponse]. Closing the connection cancels the model request.
	Sampler bool `json:"sampler,omitzero"`
}

// A SamplingRequest is a request to pi's current model, outside pi's conversation.
type SamplingRequest struct {
	SystemPrompt string    `json:"systemPrompt,omitzero"`
	Messages     []Message `json:"messages"`
	MaxTokens    int64     `json:"maxTokens,omitzero"`
	Temperature  float64   `json:"temperature,omitzero"`
}

// A Message has the role user or assistant.
type Message struct {
	Role    string  `json:"role"`
	Content []Block `json:"content"`
}

// A SamplingResponse is the model's response, or an error.
type SamplingResponse struct {
	Model      string `json:"model"` // <provider>/<id>
	Text       string `json:"text"`
	StopReason string `json:"stopReason"` // pi's
	Error      string `json:"error"`
}

// A Reply reports progress, the end of a call, or a new list of tools.
type Reply struct {
	Update   *Result `json:"update,omitzero"`
	Result   *Result `json:"result,omitzero"`
	IsError  bool    `json:"isError,omitzero"`
	Revision int     `json:"revision,omitzero"`
}

// A Result is a tool's result in pi's own form.
type Result struct {
	Content []Block `json:"content"`
	Details Details `json:"details"`
}

// Details is the part of a [Result] that the model does not see.
type Details struct {
	StructuredContent wire.Raw `json:"structuredContent,omitzero"`
}

// A Block is text or an image.
type Block struct {
	Type     string  `json:"type"`
	Text     *string `json:"text,omitzero"`
	Data     []byte  `json:"data,omitzero"`
	MIMEType string  `json:"mimeType,omitzero"`
}

// Text returns a block of text.
func Text(text string) Block { return Block{Type: "text", Text: &text} }

// Image returns a block with an image.
func Image(mimeType string, data []byte) Block {
	return Block{Type: "image", Data: append([]byte{}, data...), MIMEType: mimeType} // a nil slice would be omitted
}

// Failure returns the end of a call that failed. The extension words its own failures alike.
func Failure(label, message string) Reply {
	text := "MCP tool error (" + label + "): " + message
	return Reply{Result: &Result{Content: []Block{Text(text)}}, IsError: true}
}

// Cancelled returns the end of a call that its caller gave up.
func Cancelled(tool Tool) Reply { return Failure(tool.Label, "the call was cancelled") }

// ReadConfig reads the file that [EnvConfig] names.
func ReadConfig(path string) (Config, error) {
	var c Config
	data, err := os.ReadFile(path)
	if err != nil {
		return c, err
	}
	if err := wire.Unmarshal(data, &c); err != nil || c.Socket == "" {
		return c, fmt.Errorf("%s was not written by pirig's MCP bridge", path)
	}
	return c, nil
}

// Call calls a tool as the extension does, and returns the reply that has its
// result. It gives each partial result to update. The end of ctx cancels the call.
func (c Config) Call(ctx context.Context, tool Tool, arguments wire.Raw, update func(Result)) Reply {
	reply, err := c.call(ctx, Request{Name: tool.Name, Arguments: arguments}, update)
	switch {
	case err == nil:
		return reply
	case ctx.Err() != nil:
		return Cancelled(tool)
	case errors.Is(err, io.EOF):
		return Failure(tool.Label, "the bridge closed the connection")
	}
	return Failure(tool.Label, err.Error())
}

func (c Config) call(ctx context.Context, request Request, update func(Result)) (Reply, error) {
	conn, err := localsocket.Dial(c.Socket)
	if err != nil {
		return Reply{}, err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	if err := Write(conn, request); err != nil {
		return Reply{}, err
	}
	for lines := wire.NewReader(conn, 0); ; {
		var reply Reply
		if err := Read(lines, &reply); err != nil || reply.Result != nil {
			return reply, err
		}
		if reply.Update != nil {
			update(*reply.Update)
		}
	}
}

// Write sends one message.
func Write(w io.Writer, v any) error {
	line, err := wire.Marshal(v)
	if err == nil {
		_, err = w.Write(append(line, '\n'))
	}
	return err
}

// Read receives one message.
func Read(lines *wire.Reader, v any) error {
	line, err := lines.Next()
	if err != nil {
		return err
	}
	return wire.Unmarshal(line, v)
}
