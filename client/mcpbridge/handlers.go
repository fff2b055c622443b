package mcpbridge

import (
	"context"
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// An ElicitationMode is a way in which a server requests input from the user.
type ElicitationMode string

// The elicitation modes of MCP.
const (
	ElicitForm ElicitationMode = "form" // the user fills in a form
	ElicitURL  ElicitationMode = "url"  // the user visits a URL
)

// newSDKClient returns an MCP client that offers the root, and the features that the host has handlers for.
func (c *serverClient) newSDKClient() *mcp.Client {
	opts := &mcp.ClientOptions{
		Capabilities:           &mcp.ClientCapabilities{RootsV2: &mcp.RootCapabilities{}},
		ToolListChangedHandler: func(context.Context, *mcp.ToolListChangedRequest) { c.signalToolsChanged() },
	}
	if c.opts.OnLog != nil {
		opts.LoggingMessageHandler = c.forwardLog
	}
	if c.opts.OnSample != nil {
		opts.CreateMessageHandler = wrapHandler(c, c.opts.OnSample)
	}
	if c.opts.OnElicit != nil {
		opts.ElicitationHandler = wrapHandler(c, c.elicit)
		opts.Capabilities.Elicitation = &mcp.ElicitationCapabilities{}
		if c.offersElicitation(ElicitForm) {
			opts.Capabilities.Elicitation.Form = &mcp.FormElicitationCapabilities{}
		}
		if c.offersElicitation(ElicitURL) {
			opts.Capabilities.Elicitation.URL = &mcp.URLElicitationCapabilities{}
		}
	}
	if c.opts.OnElicitComplete != nil {
		opts.ElicitationCompleteHandler = func(_ context.Context, r *mcp.ElicitationCompleteNotificationRequest) {
			c.opts.OnElicitComplete(c.server.Name, r.Params.ElicitationID)
		}
	}
	sdkClient := mcp.NewClient(&mcp.Implementation{Name: "pirig", Version: "1"}, opts)
	root := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(c.opts.Dir), "/")}
	sdkClient.AddRoots(&mcp.Root{URI: root.String(), Name: filepath.Base(c.opts.Dir)})
	return sdkClient
}

// wrapHandler also cancels a handler's context when the bridge is closed, since the SDK waits for handlers.
func wrapHandler[P mcp.Params, R any](c *serverClient, handle func(context.Context, string, P) (R, error)) func(context.Context, *mcp.ClientRequest[P]) (R, error) {
	return func(ctx context.Context, r *mcp.ClientRequest[P]) (R, error) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(c.ctx, cancel)()
		return handle(ctx, c.server.Name, r.Params)
	}
}

func (c *serverClient) forwardLog(_ context.Context, r *mcp.LoggingMessageRequest) {
	text, isText := r.Params.Data.(string)
	if !isText {
		text = encode(r.Params.Data)
	}
	if redacted := c.redact(text); redacted != text {
		r.Params.Data = redacted
	}
	c.opts.OnLog(c.server.Name, r.Params)
}

func (c *serverClient) offersElicitation(mode ElicitationMode) bool {
	return c.opts.OnElicit != nil && slices.Contains(c.opts.ElicitationModes, mode)
}

func (c *serverClient) elicit(ctx context.Context, server string, request *mcp.ElicitParams) (*mcp.ElicitResult, error) {
	if request.Mode == "" {
		request.Mode = string(ElicitForm)
	}
	if !c.offersElicitation(ElicitationMode(request.Mode)) {
		return nil, &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: fmt.Sprintf("the client does not support elicitation mode %q", request.Mode)}
	}
	return c.opts.OnElicit(ctx, server, request)
}

// forwardRequiredElicitations shows the user the URLs of a "URL elicitation required"
// error, and adds the outcome to callErr. Other errors are returned unchanged.
func (c *serverClient) forwardRequiredElicitations(ctx context.Context, callErr error) error {
	requests, _, _ := mcp.ParseURLElicitationRequiredError(callErr) // malformed data leaves callErr as it is
	for _, request := range requests {
		result, err := c.elicit(ctx, c.server.Name, request)
		if err != nil {
			return fmt.Errorf("%w; %w", callErr, err)
		}
		if result.Action != "accept" {
			return fmt.Errorf("%w; the user did not open the server's URL", callErr)
		}
	}
	if len(requests) > 0 {
		return fmt.Errorf("%w; the user opened the server's URL, so call the tool again when they have finished there", callErr)
	}
	return callErr
}
