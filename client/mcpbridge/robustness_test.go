package mcpbridge_test

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"unicode/utf8"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/pirig/pirig/client/mcpbridge"
	"github.com/pirig/pirig/internal/testutil/mcptest"
)

// serveBehindFilter serves s over streamable HTTP, except for the requests that filter handles.
func serveBehindFilter(t *testing.T, s *mcp.Server, filter func(http.ResponseWriter, *http.Request) (handled bool)) mcpbridge.Server {
	handler := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return s }, nil)
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !filter(w, r) {
			handler.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(web.Close)
	return mcpbridge.Server{Name: "echo", URL: web.URL}
}

func TestAnExpiredSessionIsRenewedAndEachCallRunsOnce(t *testing.T) {
	for name, body := range map[string]string{
		"text body":     "session not found",
		"JSON-RPC body": `{"jsonrpc":"2.0","id":1,"error":{"code":-32001,"message":"Session not found"}}`,
	} {
		t.Run(name, func(t *testing.T) {
			var expired sync.Map
			var callCount atomic.Int64
			s := mcptest.New(nil)
			mcptest.Add(s, "count", func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
				callCount.Add(1)
				return mcptest.Text("counted"), nil
			})
			r := start(t, mcpbridge.Options{}, serveBehindFilter(t, s, func(w http.ResponseWriter, r *http.Request) bool {
				_, isExpired := expired.Load(r.Header.Get("Mcp-Session-Id"))
				if isExpired {
					http.Error(w, body, http.StatusNotFound)
				}
				return isExpired
			}))
			for range 3 {
				for session := range s.Sessions() {
					expired.Store(session.ID(), true)
				}
				var calls sync.WaitGroup
				for range 4 {
					calls.Go(func() { r.expect("count", "{}", "counted") })
				}
				calls.Wait()
			}
			if sessionCount := len(slices.Collect(s.Sessions())); callCount.Load() != 12 || sessionCount != 4 {
				t.Errorf("the server had %d calls and %d sessions, expected 12 and 4", callCount.Load(), sessionCount)
			}
		})
	}
}

func TestARestartedServersToolsAreListedAgain(t *testing.T) {
	s := mcptest.New(nil)
	r := start(t, mcpbridge.Options{}, mcptest.Host(t, mcpbridge.HTTP, s, nil))
	for session := range s.Sessions() {
		_ = session.Close()
	}
	mcptest.Fixed(s, "extra", mcptest.Text("new"))
	r.expect("echo", `{"text":"hi"}`, "hi")
	r.expect("extra", "{}", "new")
}

func TestTransientErrorsAreRetriedOnlyWhileConnecting(t *testing.T) {
	var failNext atomic.Bool
	failNext.Store(true)
	r := start(t, mcpbridge.Options{}, serveBehindFilter(t, mcptest.New(nil), func(w http.ResponseWriter, r *http.Request) bool {
		fail := r.Method == http.MethodPost && failNext.Swap(false)
		if fail {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		return fail
	}))
	failNext.Store(true)
	if actual := r.text("echo", `{"text":"hi"}`); !strings.Contains(actual, "Service Unavailable") {
		t.Errorf("the result is %q, expected the 503: the server may have run the call", actual)
	}
	r.expect("echo", `{"text":"hi"}`, "hi")
}

func TestALargeResultIsTruncatedAndSaved(t *testing.T) {
	large := "start" + strings.Repeat("€", 700_000) + "end"
	s := mcptest.New(nil)
	mcptest.Fixed(s, "large", &mcp.CallToolResult{Content: []mcp.Content{
		&mcp.TextContent{Text: large}, &mcp.ImageContent{Data: []byte(mcptest.Pixel), MIMEType: "image/png"}, &mcp.TextContent{Text: "last"},
	}})
	r := start(t, mcpbridge.Options{}, mcptest.Host(t, mcpbridge.HTTP, s, nil))
	actual := r.text("large", "{}")
	excerpt, path, _ := strings.Cut(strings.TrimSuffix(actual, "]\nimage image/png, 70 bytes"), "\n\n[The complete output is saved in ")
	if len(excerpt) > 21<<10 || !strings.HasPrefix(excerpt, "start€") || !strings.HasSuffix(excerpt, "€end\nlast") || strings.ContainsRune(excerpt, utf8.RuneError) {
		t.Errorf("the result has %d bytes, expected 20 KiB from both ends: %.100q", len(actual), actual)
	}
	if saved, err := os.ReadFile(path); string(saved) != large+"\nlast" {
		t.Errorf("%q has %d bytes (%v), expected the complete text", path, len(saved), err)
	}
	atLimit := strings.Repeat("x", 20<<10)
	r.expect("echo", `{"text":"`+atLimit+`"}`, atLimit)
}

func TestOnlySchemasThatProvidersAcceptAreDeclared(t *testing.T) {
	s := mcp.NewServer(&mcp.Implementation{Name: "schemas"}, nil)
	const valid = `{"type":"object","properties":{"properties":{"$ref":"#/$defs/a"},"a.b":{"default":{"properties":{"$x":1}}}},"$defs":{"a":{"type":"string"}}}`
	for name, schema := range map[string]string{
		"bare":   `{"type":"object"}`,
		"valid":  valid,
		"top":    `{"type":"object","properties":{"$filter":{}}}`,
		"nested": `{"type":"object","properties":{"default":{"anyOf":[{"properties":{"a b":{}}}]}}}`,
	} {
		s.AddTool(&mcp.Tool{Name: name, InputSchema: json.RawMessage(schema)}, nil)
	}
	var reports []string
	r := start(t, mcpbridge.Options{OnError: func(_ string, err error) { reports = append(reports, err.Error()) }}, mcptest.Host(t, mcpbridge.HTTP, s, nil))
	if tools := r.config().Tools; len(tools) != 2 || tools[0].Parameters != `{"type":"object","properties":{}}` || tools[1].Parameters != valid {
		t.Errorf("the tools are %v, expected bare and valid", tools)
	}
	if len(reports) != 2 || !strings.Contains(reports[0], `"a b"`) || !strings.Contains(reports[1], `tool "top" is omitted`) {
		t.Errorf("the reports are %q, expected nested and top", reports)
	}
}

func TestAnUnimplementedTemplateListIsEmpty(t *testing.T) {
	s := mcptest.New(&mcp.ServerOptions{Capabilities: &mcp.ServerCapabilities{Resources: &mcp.ResourceCapabilities{}}})
	s.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
			if method == "resources/templates/list" {
				return nil, &jsonrpc.Error{Code: jsonrpc.CodeMethodNotFound}
			}
			return next(ctx, method, request)
		}
	})
	start(t, mcpbridge.Options{}, mcptest.Host(t, mcpbridge.HTTP, s, nil)).expect("list_resource_templates", "{}", "[]")
}

func TestARequiredURLElicitationReachesAHostThatSupportsIt(t *testing.T) {
	s := mcptest.New(nil)
	mcptest.Add(s, "login", func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return nil, mcp.URLElicitationRequiredError([]*mcp.ElicitParams{{Mode: "url", URL: "http://localhost/login", ElicitationID: "1"}})
	})
	for mode, expected := range map[mcpbridge.ElicitationMode]string{
		mcpbridge.ElicitURL:  "call the tool again",
		mcpbridge.ElicitForm: `does not support elicitation mode "url"`,
	} {
		r := start(t, mcpbridge.Options{
			ElicitationModes: []mcpbridge.ElicitationMode{mode},
			OnElicit: func(context.Context, string, *mcp.ElicitParams) (*mcp.ElicitResult, error) {
				return &mcp.ElicitResult{Action: "accept"}, nil
			},
		}, mcptest.Host(t, mcpbridge.HTTP, s, nil))
		if actual := r.text("login", "{}"); !strings.Contains(actual, expected) {
			t.Errorf("mode %s: the result is %q, expected %q", mode, actual, expected)
		}
	}
}
