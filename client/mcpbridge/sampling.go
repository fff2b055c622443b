package mcpbridge

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/pirig/pirig/internal/bridgewire"
	"github.com/pirig/pirig/wire"
)

// A sampler is a connection on which the extension waits for one sampling request.
type sampler struct {
	conn     io.WriteCloser
	response chan bridgewire.SamplingResponse // closed if the extension disconnects first
}

// Sample sends a server's request to the current model of the pi that loaded this
// bridge. Call it from [Options.OnSample] once the user has agreed. The model gets
// no tools and no part of pi's conversation, and pi does not store the exchange.
// The fake has no model, so there Sample fails after [Options.ListTimeout].
func (b *Bridge) Sample(ctx context.Context, request *mcp.CreateMessageParams) (*mcp.CreateMessageResult, error) {
	converted, err := convertSamplingRequest(request)
	if err != nil {
		return nil, err
	}
	var s sampler
	select {
	case s = <-b.samplers:
	case <-time.After(b.opts.ListTimeout):
		return nil, fmt.Errorf("timed out after %v waiting for pi to accept the sampling request", b.opts.ListTimeout)
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	defer s.conn.Close() // cancels the model request if it is still running
	if err := bridgewire.Write(s.conn, converted); err != nil {
		return nil, err
	}
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case response, ok := <-s.response:
		if !ok {
			return nil, errors.New("pi disconnected during the sampling request")
		}
		return convertSamplingResponse(response, request.StopSequences)
	}
}

// serveSampler offers conn to [Bridge.Sample], and returns when conn is closed.
func (b *Bridge) serveSampler(conn io.WriteCloser, lines *wire.Reader) {
	s := sampler{conn, make(chan bridgewire.SamplingResponse, 1)}
	disconnected := make(chan struct{})
	defer close(disconnected)
	b.tasks.Go(func() {
		select {
		case b.samplers <- s:
		case <-disconnected:
		}
	})
	defer close(s.response)
	var response bridgewire.SamplingResponse
	if bridgewire.Read(lines, &response) == nil {
		s.response <- response
	}
}

func convertSamplingRequest(request *mcp.CreateMessageParams) (bridgewire.SamplingRequest, error) {
	converted := bridgewire.SamplingRequest{SystemPrompt: request.SystemPrompt, MaxTokens: request.MaxTokens, Temperature: request.Temperature}
	for i, message := range request.Messages {
		var block bridgewire.Block
		switch c := message.Content.(type) {
		case *mcp.TextContent:
			block = bridgewire.Text(c.Text)
		case *mcp.ImageContent:
			block = bridgewire.Image(c.MIMEType, c.Data)
		default:
			return converted, fmt.Errorf("messages[%d] has unsupported content: expected text or an image", i)
		}
		converted.Messages = append(converted.Messages, bridgewire.Message{Role: string(message.Role), Content: []bridgewire.Block{block}})
	}
	return converted, nil
}

// convertSamplingResponse applies stopSequences itself, because pi cannot pass them to a provider.
func convertSamplingResponse(response bridgewire.SamplingResponse, stopSequences []string) (*mcp.CreateMessageResult, error) {
	if response.Error != "" {
		return nil, errors.New(response.Error)
	}
	content := &mcp.TextContent{Text: response.Text}
	result := &mcp.CreateMessageResult{Role: "assistant", Model: response.Model, Content: content, StopReason: "endTurn"}
	if response.StopReason == wire.StopLength {
		result.StopReason = "maxTokens"
	}
	for _, sequence := range stopSequences {
		if before, _, found := strings.Cut(content.Text, sequence); found && sequence != "" {
			content.Text = before
			result.StopReason = "stopSequence"
		}
	}
	return result, nil
}
