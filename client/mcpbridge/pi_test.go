package mcpbridge_test

import (
	"encoding/base64"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pirig/pirig/client"
	"github.com/pirig/pirig/client/mcpbridge"
	"github.com/pirig/pirig/internal/testutil/mcptest"
	"github.com/pirig/pirig/mapper"
	"github.com/pirig/pirig/wire"
)

// connect starts a pi, real or fake, on a bridge.
func connect(t *testing.T, opts client.Options, r rig) *client.Client {
	t.Helper()
	opts.Forward = []string{wire.TypeToolUpdate}
	c, err := client.Connect(t.Context(), r.Apply(opts))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := c.Close(); err != nil {
			t.Error(err)
		}
	})
	return c
}

// expectTurn compares a turn's tool events and its end. The prompt "wait" is cancelled at its first update.
func expectTurn(t *testing.T, c *client.Client, prompt string, expected ...string) {
	t.Helper()
	var actual []string
	turn := c.Send(t.Context(), client.Message{Text: prompt})
	for e := range turn.Events() {
		switch e.Kind {
		case mapper.ToolCall:
			actual = append(actual, "call "+e.Tool.Name)
		case mapper.Forwarded:
			actual = append(actual, "update "+wire.StringAt(e.Text, "partialResult.content.0.text"))
			if prompt == "wait" {
				if _, err := c.Call(t.Context(), wire.CmdGetState, nil); err != nil {
					t.Error(err)
				}
				turn.Cancel()
			}
		case mapper.ToolResult:
			actual = append(actual, map[bool]string{false: "result ", true: "error "}[e.Tool.IsError]+string(e.Tool.Result))
		case mapper.Error, mapper.TurnEnd:
			actual = append(actual, string(e.Reason)+e.Message)
		}
	}
	if diff := cmp.Diff(expected, actual); diff != "" {
		t.Errorf("%s (-expected +actual):\n%s", prompt, diff)
	}
}

func textResult(text string) string {
	return `{"content":[{"type":"text","text":"` + text + `"}],"details":{}}`
}

const toolsScenario = "testdata/tools.yaml"

// testTools holds real pi and the fake to the same events for toolsScenario.
func testTools(t *testing.T, pi func(*testing.T) client.Options) {
	eachTransport(t, func(t *testing.T, s mcpbridge.Server) {
		c := connect(t, pi(t), start(t, mcpbridge.Options{}, s))
		expectTurn(t, c, "echo", "call mcp__echo__echo", "result "+textResult("a\u2028b"), "completed")
		expectTurn(t, c, "fail", "call mcp__echo__fail", "error "+textResult("MCP tool error (echo/fail): it broke"), "completed")
		expectTurn(t, c, "mixed", "call mcp__echo__mixed", strings.Join([]string{
			`result {"content":[{"type":"text","text":"a"}`,
			`{"type":"image","data":"` + base64.StdEncoding.EncodeToString([]byte(mcptest.Pixel)) + `","mimeType":"image/png"}`,
			`{"type":"text","text":"[non-text MCP content] audio (audio/wav, 3 bytes)"}],"details":{}}`,
		}, ","), "completed")
		expectTurn(t, c, "steps", "call mcp__echo__steps", "update working (1/2)", "update working (2/2)", "result "+textResult("done"), "completed")
		expectTurn(t, c, "extra", "call mcp__echo__extra", "error "+textResult("Tool mcp__echo__extra not found"), "completed")
		expectTurn(t, c, "wait", "call mcp__echo__wait", "update working (1/2)",
			"error "+textResult("MCP tool error (echo/wait): the call was cancelled"), "cancelled")
		if _, err := c.Call(t.Context(), wire.CmdNewSession, nil); err != nil {
			t.Fatal(err)
		}
		expectTurn(t, c, "cancelled", "call mcp__echo__cancelled", "result "+textResult("yes"), "completed")
	})
}

func testChangedTools(t *testing.T, pi client.Options) {
	s := mcptest.New(nil)
	r := start(t, mcpbridge.Options{}, mcptest.Host(t, mcpbridge.HTTP, s, nil))
	c := connect(t, pi, r)
	echo := func() { // a result names the newest list, should pi not have heard of it yet
		expectTurn(t, c, "echo", "call mcp__echo__echo", "result "+textResult("a\u2028b"), "completed")
	}
	r.expect("grow", "{}", "grown")
	r.await("mcp__echo__extra", "mcp__echo__fail")
	echo()
	expectTurn(t, c, "extra", "call mcp__echo__extra", "result "+textResult("new"), "completed")
	expectTurn(t, c, "fail", "call mcp__echo__fail", "error "+textResult("Tool mcp__echo__fail not found"), "completed")

	s.RemoveTools("extra")
	mcptest.Fixed(s, "fail", mcptest.Text("back"))
	r.await("mcp__echo__fail", "mcp__echo__extra")
	echo()
	expectTurn(t, c, "fail", "call mcp__echo__fail", "result "+textResult("back"), "completed")
}
