package mcpbridge

import (
	"context"
	"encoding/json"
	"errors"
	"iter"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/pirig/pirig/wire"
)

const noArguments = `{"type":"object","properties":{}}`

// features are the tools that stand for the parts of MCP which pi has no notion of.
var features = []struct {
	name        string
	offered     func(*mcp.ServerCapabilities) bool
	description string // of the server's name
	schema      wire.Raw
	call        caller
}{
	{"list_resources", hasResources, "List the resources of the MCP server %s.", noArguments, listAll((*mcp.ClientSession).Resources)},
	{
		"list_resource_templates", hasResources, "List the URI templates of the resources of the MCP server %s.",
		noArguments, listAll((*mcp.ClientSession).ResourceTemplates),
	},
	{
		"read_resource", hasResources, "Read a resource of the MCP server %s.",
		`{"type":"object","properties":{"uri":{"type":"string"}},"required":["uri"]}`, typed(readResource),
	},
	{"list_prompts", hasPrompts, "List the prompts of the MCP server %s, with their arguments.", noArguments, listAll((*mcp.ClientSession).Prompts)},
	{
		"get_prompt", hasPrompts, "Get the messages of a prompt of the MCP server %s.",
		`{"type":"object","properties":{"name":{"type":"string"},"arguments":{"type":"object","additionalProperties":{"type":"string"}}},"required":["name"]}`,
		typed(getPrompt),
	},
	{
		"complete", func(c *mcp.ServerCapabilities) bool { return c.Completions != nil },
		"Ask the MCP server %s for the possible values of an argument of a prompt or of a resource template.",
		`{"type":"object","properties":{` +
			`"ref":{"type":"object","properties":{"type":{"type":"string","enum":["ref/prompt","ref/resource"]},` +
			`"name":{"type":"string","description":"of the prompt"},"uri":{"type":"string","description":"of the template"}},"required":["type"]},` +
			`"argument":{"type":"object","properties":{"name":{"type":"string"},"value":{"type":"string","description":"how it begins"}},"required":["name","value"]},` +
			`"context":{"type":"object","properties":{"arguments":{"type":"object","additionalProperties":{"type":"string"}}}}` +
			`},"required":["ref","argument"]}`,
		typed(complete),
	},
}

func hasResources(c *mcp.ServerCapabilities) bool { return c.Resources != nil }

func hasPrompts(c *mcp.ServerCapabilities) bool { return c.Prompts != nil }

// typed makes a caller of a function whose parameters are the tool's arguments.
func typed[T any, P interface {
	*T
	mcp.Params
}](call func(context.Context, *mcp.ClientSession, P) ([]mcp.Content, error)) caller {
	return func(ctx context.Context, s *mcp.ClientSession, meta mcp.Meta, arguments wire.Raw) (*mcp.CallToolResult, error) {
		params := P(new(T))
		if err := json.Unmarshal([]byte(arguments), params); err != nil {
			return nil, err
		}
		params.SetMeta(meta)
		content, err := call(ctx, s, params)
		return &mcp.CallToolResult{Content: content}, err
	}
}

func listAll[P, T any](list func(*mcp.ClientSession, context.Context, *P) iter.Seq2[*T, error]) caller {
	return func(ctx context.Context, s *mcp.ClientSession, _ mcp.Meta, _ wire.Raw) (*mcp.CallToolResult, error) {
		all, err := collect(list(s, ctx, nil))
		if rpcErr, ok := errors.AsType[*jsonrpc.Error](err); ok && rpcErr.Code == jsonrpc.CodeMethodNotFound {
			all, err = []*T{}, nil // many servers with resources do not implement templates
		}
		return &mcp.CallToolResult{Content: asJSON(all)}, err
	}
}

// maxListLength ends the listing of a server whose pages never end.
const maxListLength = 100_000

func collect[T any](items iter.Seq2[*T, error]) ([]*T, error) {
	all := []*T{}
	for item, err := range items {
		switch {
		case err != nil:
			return nil, err
		case len(all) == maxListLength:
			return nil, errors.New("the server's list has more than 100,000 entries")
		case item != nil:
			all = append(all, item)
		}
	}
	return all, nil
}

func readResource(ctx context.Context, s *mcp.ClientSession, params *mcp.ReadResourceParams) (content []mcp.Content, _ error) {
	result, err := s.ReadResource(ctx, params)
	if err != nil {
		return nil, err
	}
	for _, r := range result.Contents {
		switch {
		case r == nil:
		case r.Blob == nil:
			content = append(content, &mcp.TextContent{Text: r.Text})
		default:
			content = append(content, &mcp.EmbeddedResource{Resource: r})
		}
	}
	return content, nil
}

func getPrompt(ctx context.Context, s *mcp.ClientSession, params *mcp.GetPromptParams) (content []mcp.Content, _ error) {
	result, err := s.GetPrompt(ctx, params)
	if err != nil {
		return nil, err
	}
	for _, m := range result.Messages {
		if m == nil {
			continue
		}
		if text, ok := m.Content.(*mcp.TextContent); ok {
			content = append(content, &mcp.TextContent{Text: string(m.Role) + ": " + text.Text})
		} else {
			content = append(content, &mcp.TextContent{Text: string(m.Role) + ":"}, m.Content)
		}
	}
	return content, nil
}

func complete(ctx context.Context, s *mcp.ClientSession, params *mcp.CompleteParams) ([]mcp.Content, error) {
	result, err := s.Complete(ctx, params)
	if err != nil {
		return nil, err
	}
	return asJSON(result.Completion), nil
}

func asJSON(v any) []mcp.Content { return []mcp.Content{&mcp.TextContent{Text: encode(v)}} }

// encode uses encoding/json, which the SDK's types are written for.
func encode(v any) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(v) // it was decoded from JSON
	return strings.TrimSuffix(text.String(), "\n")
}
