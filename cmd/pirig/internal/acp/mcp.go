package acp

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"strings"

	sdk "github.com/coder/acp-go-sdk"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/pirig/pirig/client/mcpbridge"
	"github.com/pirig/pirig/internal/sys/terminal"
)

// codeSamplingRejected is the error code that MCP recommends when the user rejects sampling.
const codeSamplingRejected = -1

func convertServers(servers []sdk.McpServer) ([]mcpbridge.Server, error) {
	var all []mcpbridge.Server
	remote := func(transport mcpbridge.Transport, name, url string, headers []sdk.HttpHeader) {
		s := mcpbridge.Server{Name: name, Transport: transport, URL: url, Headers: map[string]string{}}
		for _, h := range headers {
			if earlier, ok := s.Headers[h.Name]; ok {
				h.Value = earlier + ", " + h.Value
			}
			s.Headers[h.Name] = h.Value
		}
		all = append(all, s)
	}
	for _, s := range servers {
		switch {
		case s.Http != nil:
			remote(mcpbridge.HTTP, s.Http.Name, s.Http.Url, s.Http.Headers)
		case s.Sse != nil:
			remote(mcpbridge.SSE, s.Sse.Name, s.Sse.Url, s.Sse.Headers)
		case s.Stdio != nil:
			env := map[string]string{}
			for _, v := range s.Stdio.Env {
				env[v.Name] = v.Value
			}
			all = append(all, mcpbridge.Server{Name: s.Stdio.Name, Command: s.Stdio.Command, Args: s.Stdio.Args, Env: env})
		default:
			return nil, newInvalidParamsError(kindMCPServer, "an MCP server has a transport that is not supported: use stdio, http or sse")
		}
	}
	return all, nil
}

// getBridgeOptions offers MCP servers the features that pi and the client support.
func (s *session) getBridgeOptions() mcpbridge.Options {
	opts := mcpbridge.Options{Dir: s.home.Cwd, OnError: s.reportServerError}
	if s.agent.opts.ServerLog != nil {
		opts.OnLog = s.agent.writeServerLog
	}
	if !s.agent.opts.DisableSampling {
		opts.OnSample = s.handleSampling
	}
	support := s.agent.getElicitationSupport()
	if support.Form != nil {
		opts.ElicitationModes = append(opts.ElicitationModes, mcpbridge.ElicitForm)
	}
	if support.Url != nil {
		opts.ElicitationModes = append(opts.ElicitationModes, mcpbridge.ElicitURL)
		opts.OnElicitComplete = s.completeElicitation
	}
	if len(opts.ElicitationModes) > 0 {
		opts.OnElicit = s.handleElicitation
	}
	return opts
}

func (s *session) reportServerError(server string, err error) {
	s.agent.opts.Logger.Warn("an MCP server failed", "server", server, "error", err)
	s.notice(s.sendDeferred, sdk.NoticeSeverityWarning, fmt.Sprintf("MCP server %s: %v", server, err))
}

func (a *agent) writeServerLog(server string, message *mcp.LoggingMessageParams) {
	text, isText := message.Data.(string)
	if !isText {
		encoded, _ := json.Marshal(message.Data) // it was decoded from JSON
		text = string(encoded)
	}
	source := strings.TrimSpace(string(message.Level) + " " + message.Logger)
	fmt.Fprintln(a.opts.ServerLog, terminal.EscapeControls(fmt.Sprintf("MCP server %s: %s: %s", server, source, text)))
}

// waitUntilAnnounced blocks until the client knows the session. A server may send requests earlier.
func (s *session) waitUntilAnnounced(ctx context.Context) error {
	select {
	case <-s.announced:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// handleSampling shows the user the server's prompt, and sends it to the session's model if they allow it.
func (s *session) handleSampling(ctx context.Context, server string, request *mcp.CreateMessageParams) (*mcp.CreateMessageResult, error) {
	if err := s.waitUntilAnnounced(ctx); err != nil {
		return nil, err
	}
	var prompt []string
	if request.SystemPrompt != "" {
		prompt = append(prompt, "system: "+request.SystemPrompt)
	}
	for i, message := range request.Messages {
		if message == nil {
			return nil, &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: fmt.Sprintf("messages[%d] is null", i)}
		}
		text := "[non-text content]"
		if content, ok := message.Content.(*mcp.TextContent); ok {
			text = content.Text
		}
		prompt = append(prompt, string(message.Role)+": "+text)
	}
	options := []sdk.PermissionOption{
		{OptionId: "allow", Name: "Allow", Kind: sdk.PermissionOptionKindAllowOnce},
		{OptionId: "reject", Name: "Reject", Kind: sdk.PermissionOptionKindRejectOnce},
	}
	title := oneLine(fmt.Sprintf("MCP server %s requests a model response of up to %d tokens", server, request.MaxTokens))
	if s.requestPermission(ctx, title, options, strings.Join(prompt, "\n\n")) != "allow" {
		return nil, &jsonrpc.Error{Code: codeSamplingRejected, Message: "the user rejected the sampling request"}
	}
	return s.bridge.Sample(ctx, request)
}

// handleElicitation forwards a form or a URL to the client. The two protocols have the same JSON for schemas and results.
func (s *session) handleElicitation(ctx context.Context, server string, request *mcp.ElicitParams) (*mcp.ElicitResult, error) {
	if err := s.waitUntilAnnounced(ctx); err != nil {
		return nil, err
	}
	message := fmt.Sprintf("MCP server %s: %s", server, request.Message)
	var forwarded sdk.CreateElicitationRequest
	if request.Mode == string(mcpbridge.ElicitURL) {
		forwarded.Url = &sdk.CreateElicitationUrl{
			Mode: request.Mode, Message: message, Url: request.URL, Session: &sdk.ElicitationSessionScope{SessionId: s.id},
			ElicitationId: s.formatElicitationID(server, cmp.Or(request.ElicitationID, s.newID("elicitation"))), // stateless servers send no ID
		}
	} else {
		schema := sdk.ElicitationSchema{Type: "object"}
		if err := convertJSON(request.RequestedSchema, &schema); err != nil {
			return nil, &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: "requestedSchema: " + err.Error()}
		}
		forwarded = s.newFormRequest(message, schema)
	}
	response, err := s.agent.conn.CreateElicitation(ctx, forwarded)
	if err != nil {
		return nil, err
	}
	result := &mcp.ElicitResult{Action: "cancel"}
	if response.Other != nil { // an action that MCP does not have
		return result, nil
	}
	return result, convertJSON(response, result)
}

func (s *session) completeElicitation(server, id string) {
	// A client that has disconnected shows as the end of its input.
	_ = s.agent.conn.CompleteElicitation(context.Background(), sdk.CompleteElicitationNotification{ElicitationId: s.formatElicitationID(server, id)})
}

// formatElicitationID makes a server's ID unique among all servers and sessions.
func (s *session) formatElicitationID(server, id string) sdk.ElicitationId {
	return sdk.ElicitationId(s.nonce + "-" + url.QueryEscape(server) + ":" + id)
}

func convertJSON(source, destination any) error {
	encoded, err := json.Marshal(source)
	if err != nil {
		return err
	}
	return json.Unmarshal(encoded, destination)
}
