package mcpbridge_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/pirig/pirig/client"
	"github.com/pirig/pirig/client/mcpbridge"
	"github.com/pirig/pirig/internal/bridgewire"
	"github.com/pirig/pirig/internal/testutil/mcptest"
	"github.com/pirig/pirig/wire"
)

func TestMain(m *testing.M) {
	mcptest.Main()
	os.Exit(m.Run())
}

// A rig calls a bridge as the extension does.
type rig struct {
	*mcpbridge.Bridge
	t    testing.TB
	path string // of the config
}

func start(t testing.TB, opts mcpbridge.Options, servers ...mcpbridge.Server) rig {
	t.Helper()
	if opts.OnError == nil {
		opts.OnError = func(server string, err error) { t.Errorf("%s: %v", server, err) }
	}
	b, err := mcpbridge.Start(t.Context(), servers, opts)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := b.Close(); err != nil {
			t.Error(err)
		}
	})
	return rig{b, t, strings.TrimPrefix(b.Apply(client.Options{}).ExtraEnv[0], "PI_MCP_BRIDGE_CONFIG=")}
}

func (r rig) config() bridgewire.Config {
	r.t.Helper()
	c, err := bridgewire.ReadConfig(r.path)
	if err != nil {
		r.t.Fatal(err)
	}
	return c
}

// call returns the updates and then the result, a line for each block.
func (r rig) call(ctx context.Context, tool, args string, onUpdate func()) string {
	var lines []string
	show := func(prefix string, result bridgewire.Result) {
		for _, b := range result.Content {
			if b.Text != nil {
				lines = append(lines, prefix+*b.Text)
			} else {
				lines = append(lines, fmt.Sprintf("%s%s %s, %d bytes", prefix, b.Type, b.MIMEType, len(b.Data)))
			}
		}
	}
	reply := r.config().Call(ctx, bridgewire.Tool{Name: "mcp__echo__" + tool, Label: "echo/" + tool}, wire.Raw(args), func(u bridgewire.Result) {
		show("update: ", u)
		onUpdate()
	})
	show(map[bool]string{true: "failed: "}[reply.IsError], *reply.Result)
	return strings.Join(lines, "\n")
}

func (r rig) text(tool, args string) string { return r.call(r.t.Context(), tool, args, func() {}) }

func (r rig) expect(tool, args, expected string) {
	r.t.Helper()
	if diff := cmp.Diff(expected, r.text(tool, args)); diff != "" {
		r.t.Errorf("%s (-expected +actual):\n%s", tool, diff)
	}
}

func eachTransport(t *testing.T, test func(*testing.T, mcpbridge.Server)) {
	for _, transport := range mcptest.Transports {
		t.Run(string(transport), func(t *testing.T) { test(t, mcptest.Serve(t, transport)) })
	}
}

func TestResultsTakePisForm(t *testing.T) {
	eachTransport(t, func(t *testing.T, s mcpbridge.Server) {
		r := start(t, mcpbridge.Options{}, s)
		r.expect("echo", `{"text":"a\u2028<b>"}`, "a\u2028<b>")
		r.expect("mixed", "", "a\nimage image/png, 70 bytes\n[non-text MCP content] audio (audio/wav, 3 bytes)")
		r.expect("fail", "{}", "failed: MCP tool error (echo/fail): it broke")
		if actual := r.text("echo", `{"text":1}`); !strings.HasPrefix(actual, "failed: MCP tool error (echo/echo): ") {
			t.Errorf("a failed call gave %q", actual)
		}
		for range 20 {
			r.expect("steps", "{}", "update: working (1/2)\nupdate: working (2/2)\ndone")
		}
	})
}

func TestConfigHasEveryPageAndNoCredential(t *testing.T) {
	eachTransport(t, func(t *testing.T, s mcpbridge.Server) {
		r := start(t, mcpbridge.Options{}, s)
		tools := r.config().Tools
		expected := bridgewire.Tool{Name: "mcp__echo__echo", Label: "echo/echo", Description: "Returns its text.", Parameters: mcptest.EchoSchema}
		if len(tools) != 8 || !slices.Contains(tools, expected) {
			t.Errorf("the tools are %v", tools)
		}
		files, _ := filepath.Glob(filepath.Join(filepath.Dir(r.path), "*"))
		for _, file := range files {
			if data, _ := os.ReadFile(file); strings.Contains(string(data), mcptest.Token) {
				t.Errorf("%s has the credential", file)
			}
		}
		if err := r.Close(); err != nil {
			t.Error(err)
		}
		if _, err := os.Stat(filepath.Dir(r.path)); len(files) < 2 || !errors.Is(err, os.ErrNotExist) {
			t.Errorf("of the files %v, after Close: %v", files, err)
		}
	})
}

func TestCancelReachesTheServer(t *testing.T) {
	eachTransport(t, func(t *testing.T, s mcpbridge.Server) {
		r := start(t, mcpbridge.Options{}, s)
		ctx, cancel := context.WithCancel(t.Context())
		if actual := r.call(ctx, "wait", "{}", cancel); !strings.HasSuffix(actual, "MCP tool error (echo/wait): the call was cancelled") {
			t.Errorf("actual %q", actual)
		}
		r.expect("cancelled", "{}", "yes")
	})
}

func TestCloseEndsACallInProgress(t *testing.T) {
	r := start(t, mcpbridge.Options{}, mcptest.Serve(t, mcpbridge.Stdio))
	var closing sync.WaitGroup
	actual := r.call(t.Context(), "wait", "{}", func() { closing.Go(func() { _ = r.Close() }) })
	if closing.Wait(); !strings.Contains(actual, "failed: MCP tool error (echo/wait): ") {
		t.Errorf("actual %q", actual)
	}
}

// await calls the server until the bridge has one tool and lacks another.
func (r rig) await(added, removed string) {
	for !slices.Contains(r.Tools(), added) || slices.Contains(r.Tools(), removed) {
		r.text("pid", "{}")
	}
}

func TestChangesOfTheToolListAreFollowed(t *testing.T) {
	eachTransport(t, func(t *testing.T, s mcpbridge.Server) {
		r := start(t, mcpbridge.Options{}, s)
		r.expect("grow", "{}", "grown")
		r.await("mcp__echo__extra", "mcp__echo__fail")
		r.expect("extra", "{}", "new")
		r.expect("fail", "{}", "failed: MCP tool error (echo/fail): the server no longer has this tool")
	})
}

func TestResourcesPromptsAndCompletionAreTools(t *testing.T) {
	s := mcptest.New(&mcp.ServerOptions{CompletionHandler: func(_ context.Context, r *mcp.CompleteRequest) (*mcp.CompleteResult, error) {
		return &mcp.CompleteResult{Completion: mcp.CompletionResultDetails{Values: []string{r.Params.Ref.Name + ":" + r.Params.Argument.Value}}}, nil
	}})
	read := func(context.Context, *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
		return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{
			{Text: "hello"}, {MIMEType: "image/png", Blob: []byte(mcptest.Pixel)},
			{MIMEType: "application/json", Blob: []byte("{}")}, {MIMEType: "application/zip", Blob: []byte("PK")},
		}}, nil
	}
	for _, name := range []string{"a", "b", "c"} {
		s.AddResource(&mcp.Resource{Name: name, URI: "x:" + name}, read)
	}
	s.AddResourceTemplate(&mcp.ResourceTemplate{Name: "t", URITemplate: "x:/{id}"}, read)
	s.AddPrompt(&mcp.Prompt{Name: "greet"}, func(_ context.Context, r *mcp.GetPromptRequest) (*mcp.GetPromptResult, error) {
		return &mcp.GetPromptResult{Messages: []*mcp.PromptMessage{{Role: "user", Content: &mcp.TextContent{Text: "hi " + r.Params.Arguments["who"]}}}}, nil
	})
	mcptest.Add(s, "complete", func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return &mcp.CallToolResult{StructuredContent: json.RawMessage(`{"own":true}`), Content: []mcp.Content{}}, nil
	})
	r := start(t, mcpbridge.Options{}, mcptest.Host(t, mcpbridge.HTTP, s, nil))
	r.expect("list_resources", "{}", `[{"name":"a","uri":"x:a"},{"name":"b","uri":"x:b"},{"name":"c","uri":"x:c"}]`)
	r.expect("list_resource_templates", "{}", `[{"name":"t","uriTemplate":"x:/{id}"}]`)
	description, path, _ := strings.Cut(r.text("read_resource", `{"uri":"x:a"}`), " is saved in ")
	const expected = "hello\nimage image/png, 70 bytes\n[non-text MCP content] resource x:a\n{}\n[non-text MCP content] resource x:a (application/zip, 2 bytes)"
	if saved, err := os.ReadFile(path); description != expected || string(saved) != "PK" {
		t.Errorf("read_resource returned %q and saved %q (%v), expected %q and PK", description, saved, err, expected)
	}
	r.expect("list_prompts", "{}", `[{"name":"greet"}]`)
	r.expect("get_prompt", `{"name":"greet","arguments":{"who":"you"}}`, "user: hi you")
	r.expect("complete", "{}", `{"own":true}`)
	r.expect("complete_2", `{"ref":{"type":"ref/prompt","name":"greet"},"argument":{"name":"who","value":"y"}}`, `{"values":["greet:y"]}`)
}

func TestServersReachTheHost(t *testing.T) {
	s := mcptest.New(nil)
	mcptest.Add(s, "ask", func(ctx context.Context, r *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		roots, err1 := r.Session.ListRoots(ctx, nil)
		sample, err2 := r.Session.CreateMessage(ctx, &mcp.CreateMessageParams{SystemPrompt: "sample"})
		answer, err3 := r.Session.Elicit(ctx, &mcp.ElicitParams{Message: "decline"})
		if err := errors.Join(err1, err2, err3, r.Session.Log(ctx, &mcp.LoggingMessageParams{Level: "debug", Data: "logged " + mcptest.Token})); err != nil {
			return nil, err
		}
		return mcptest.Text(roots.Roots[0].URI + " " + sample.Content.(*mcp.TextContent).Text + " " + answer.Action), nil
	})
	logs, dir := make(chan string, 1), t.TempDir()
	r := start(t, mcpbridge.Options{
		Dir:   filepath.Join(dir, "a b"),
		OnLog: func(server string, m *mcp.LoggingMessageParams) { logs <- fmt.Sprint(server, " ", m.Data) },
		OnSample: func(_ context.Context, server string, p *mcp.CreateMessageParams) (*mcp.CreateMessageResult, error) {
			return &mcp.CreateMessageResult{Role: "assistant", Content: &mcp.TextContent{Text: server + "/" + p.SystemPrompt}}, nil
		},
		OnElicit: func(_ context.Context, _ string, p *mcp.ElicitParams) (*mcp.ElicitResult, error) {
			return &mcp.ElicitResult{Action: p.Message}, nil
		},
	}, mcptest.Host(t, mcpbridge.HTTP, s, nil))
	r.expect("ask", "{}", "file:///"+strings.TrimPrefix(filepath.ToSlash(dir), "/")+"/a%20b echo/sample decline")
	if actual := <-logs; actual != "echo logged [__SECRET__]" {
		t.Errorf("the log has %q", actual)
	}
}

func TestAServerWithoutTheHandshakeIsReached(t *testing.T) {
	s := mcptest.New(&mcp.ServerOptions{SupportedProtocolVersions: []string{"2026-07-28"}})
	r := start(t, mcpbridge.Options{}, mcptest.Host(t, mcpbridge.HTTP, s, &mcp.StreamableHTTPOptions{Stateless: true}))
	r.expect("steps", "{}", "update: working (1/2)\nupdate: working (2/2)\ndone")
}

func TestServersThatAreDownAreReportedAndTheRestGoOn(t *testing.T) {
	aborting := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	defer aborting.Close()
	locked := mcptest.Serve(t, mcpbridge.HTTP)
	locked.Name, locked.Headers = "locked", nil
	reports := map[string]string{}
	r := start(t, mcpbridge.Options{OnError: func(server string, err error) { reports[server] = err.Error() }},
		mcpbridge.Server{Name: "missing", Command: "pirig-no-such-program"},
		mcpbridge.Server{Name: "rude", URL: aborting.URL + "/hush-in-path?key=hush-in-query"},
		locked, mcptest.Serve(t, mcpbridge.SSE))
	r.expect("echo", `{"text":"hi"}`, "hi")
	for server, expected := range map[string]string{"missing": "pirig-no-such-program", "rude": aborting.URL, "locked": "Unauthorized"} {
		if actual := reports[server]; !strings.Contains(actual, expected) || strings.Contains(actual, "hush") {
			t.Errorf("%s: actual %q, expected %q and no secret", server, actual, expected)
		}
	}
}

func TestWithNoServersNothingChanges(t *testing.T) {
	b, err := mcpbridge.Start(t.Context(), nil, mcpbridge.Options{})
	if err != nil {
		t.Fatal(err)
	}
	opts := b.Apply(client.Options{Args: []string{"--no-tools"}})
	if err := b.Close(); err != nil || !slices.Equal(opts.Args, []string{"--no-tools"}) || opts.ExtraEnv != nil {
		t.Errorf("args %q, env %q, error %v", opts.Args, opts.ExtraEnv, err)
	}
}

func BenchmarkEcho(b *testing.B) {
	r := start(b, mcpbridge.Options{}, mcptest.Serve(b, mcpbridge.Stdio))
	for _, size := range []int{10, 1e6, 1e7} {
		args := `{"text":"` + strings.Repeat("x", size) + `"}`
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			for b.Loop() {
				if actual := r.text("echo", args); len(actual) < min(size, 20_000) {
					b.Fatalf("actual %.200q", actual)
				}
			}
		})
	}
}

func BenchmarkStart(b *testing.B) {
	for _, tools := range []int{10, 1000, 10_000} {
		s := mcp.NewServer(&mcp.Implementation{Name: "many"}, nil)
		for i := range tools {
			mcptest.Add(s, fmt.Sprint(strings.Repeat("x", 70), i), nil)
		}
		server := mcptest.Host(b, mcpbridge.HTTP, s, nil)
		b.Run(fmt.Sprint(tools), func(b *testing.B) {
			for b.Loop() {
				if r := start(b, mcpbridge.Options{}, server); len(r.Tools()) != tools || r.Close() != nil {
					b.Fatal("a tool is missing, or Close failed")
				}
			}
		})
	}
}
