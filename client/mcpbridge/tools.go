package mcpbridge

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/pirig/pirig/internal/bridgewire"
	"github.com/pirig/pirig/wire"
)

// A tool is something that pi can call on a server.
type tool struct {
	toolKey
	client      *serverClient
	description string
	schema      wire.Raw
	call        caller
}

// A caller makes the MCP request behind a tool.
type caller func(ctx context.Context, s *mcp.ClientSession, meta mcp.Meta, arguments wire.Raw) (*mcp.CallToolResult, error)

func newToolCaller(name string) caller {
	return func(ctx context.Context, s *mcp.ClientSession, meta mcp.Meta, arguments wire.Raw) (*mcp.CallToolResult, error) {
		return s.CallTool(ctx, &mcp.CallToolParams{Meta: meta, Name: name, Arguments: arguments})
	}
}

// callTool returns the server's result. A failed request becomes a result with IsError.
func (c *serverClient) callTool(ctx context.Context, t tool, arguments wire.Raw, update func(bridgewire.Result)) (result *mcp.CallToolResult) {
	token := "pirig-" + strconv.FormatInt(c.callCount.Add(1), 10)
	p := &progress{update: update}
	c.progress.Store(token, p)
	defer c.progress.Delete(token)
	defer p.end()
	err := c.runRequest(ctx, func(ctx context.Context, session *mcp.ClientSession) (err error) {
		meta := mcp.Meta{"progressToken": token}
		if c.opts.OnLog != nil && isStateless(session) {
			meta[mcp.MetaKeyLogLevel] = "debug"
		}
		result, err = t.call(ctx, session, meta, cmp.Or(arguments, "{}"))
		return c.forwardRequiredElicitations(ctx, err)
	})
	if err != nil {
		result = &mcp.CallToolResult{}
		result.SetError(err)
	}
	return result
}

func (c *serverClient) signalToolsChanged() {
	c.toolsStale.Store(true)
	select {
	case c.toolsChanged <- struct{}{}:
	default:
	}
}

// listTools returns the server's own tools, from all pages, followed by those of [features].
func (c *serverClient) listTools(ctx context.Context) ([]tool, error) {
	ctx, cancel := context.WithTimeout(ctx, c.opts.ListTimeout)
	defer cancel()
	var listed []*mcp.Tool
	var capabilities *mcp.ServerCapabilities
	err := c.runRequest(ctx, func(ctx context.Context, session *mcp.ClientSession) (err error) {
		c.toolsStale.Store(false)
		capabilities = getCapabilities(session)
		if capabilities.Tools != nil {
			listed, err = collect(session.Tools(ctx, nil))
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	var tools []tool
	for _, t := range listed {
		schema := c.getInputSchema(t.Name)
		description := cmp.Or(strings.TrimSpace(t.Description), t.Title, t.Name)
		if name, found := findInvalidPropertyName(gjson.Parse(string(schema))); !found {
			tools = append(tools, tool{toolKey{c.server.Name, t.Name, false}, c, description, schema, newToolCaller(t.Name)})
		} else if _, reported := c.omittedTools.LoadOrStore(t.Name, true); !reported {
			c.reportError(fmt.Errorf("tool %q is omitted: providers reject the parameter name %q, which does not match %s", t.Name, name, validPropertyName))
		}
	}
	for _, f := range features {
		if f.offered(capabilities) {
			tools = append(tools, tool{toolKey{c.server.Name, f.name, true}, c, fmt.Sprintf(f.description, c.server.Name), f.schema, f.call})
		}
	}
	return tools, nil
}

// getInputSchema returns a tool's schema as the server wrote it, plus the keywords that providers require.
func (c *serverClient) getInputSchema(toolName string) wire.Raw {
	stored, ok := c.schemas.Load(toolName)
	if !ok {
		return noArguments
	}
	schema := stored.(string)
	for keyword, defaultValue := range gjson.Parse(noArguments).ForEach {
		if gjson.Get(schema, keyword.Str).Type == gjson.Null {
			schema, _ = sjson.SetRaw(schema, keyword.Str, defaultValue.Raw) // the schema is an object
		}
	}
	return wire.Raw(schema)
}

// validPropertyName is what all providers accept. Anthropic rejects the entire request if one tool has another name.
var validPropertyName = regexp.MustCompile(`^[a-zA-Z0-9_.-]{1,64}$`)

// findInvalidPropertyName searches a schema at any depth.
func findInvalidPropertyName(schema gjson.Result) (name string, found bool) {
	if schema.Type != gjson.JSON {
		return "", false
	}
	for keyword, value := range schema.ForEach {
		subschemas := []gjson.Result{value}
		switch keyword.Str {
		case "const", "enum", "default", "examples": // these hold data
			continue
		case "properties":
			subschemas = nil
			for property, subschema := range value.Map() {
				if !validPropertyName.MatchString(property) {
					return property, true
				}
				subschemas = append(subschemas, subschema)
			}
		}
		for _, subschema := range subschemas {
			if name, found := findInvalidPropertyName(subschema); found {
				return name, true
			}
		}
	}
	return "", false
}
