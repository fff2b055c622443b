//go:build live

package mcpbridge_test

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/pirig/pirig/client"
	"github.com/pirig/pirig/client/mcpbridge"
	"github.com/pirig/pirig/internal/realpi"
	"github.com/pirig/pirig/internal/testutil/launcher"
	"github.com/pirig/pirig/internal/testutil/mcptest"
	"github.com/pirig/pirig/mapper"
	"github.com/pirig/pirig/scenario"
	"github.com/pirig/pirig/wire"
)

// showTools answers /tools with a notice that has the schema of each active tool.
const showTools = `export default (pi) => pi.registerCommand("tools", { async handler(_, ctx) {
	const active = pi.getAllTools().filter((tool) => pi.getActiveTools().includes(tool.name));
	ctx.ui.notify(JSON.stringify(Object.fromEntries(active.map((tool) => [tool.name, tool.parameters]))));
} });`

func realPi(t *testing.T, version wire.Version, path string) (client.Options, *realpi.Pi) {
	t.Helper()
	s, err := scenario.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	pi := launcher.Start(t, version, s, realpi.Options{Extension: showTools})
	return client.Options{Bin: pi.Argv[0], BinArgs: pi.Argv[1:], Env: pi.Env, Dir: pi.Dir}, pi
}

func TestRealPiCallsTools(t *testing.T) {
	for _, version := range []wire.Version{wire.Oldest, wire.Newest} {
		t.Run(version.String(), func(t *testing.T) {
			pi := func(t *testing.T) client.Options {
				opts, _ := realPi(t, version, toolsScenario)
				return opts
			}
			testTools(t, pi)
			t.Run("changes", func(t *testing.T) { testChangedTools(t, pi(t)) })
			t.Run("schemas", func(t *testing.T) { testSchemas(t, pi(t)) })
		})
	}
}

// testSchemas also has a server change its tools while pi is idle, and return a large result.
func testSchemas(t *testing.T, opts client.Options) {
	const schema = `{"$schema":"http://json-schema.org/draft-07/schema#","type":"object","properties":{"z":{"$ref":"#/definitions/z"},` +
		`"text":{"anyOf":[{"type":"string"},{"type":"null"}]}},"definitions":{"z":{"type":"integer"}},"additionalProperties":false}`
	s, notices := mcptest.New(nil), make(chan string, 1)
	opts.OnRecord = func(r mapper.Record) {
		if r.Type == wire.TypeUIRequest {
			notices <- r.Text("message")
		}
	}
	c := connect(t, opts, start(t, mcpbridge.Options{}, mcptest.Host(t, mcpbridge.HTTP, s, nil)))
	inPi := func() string {
		if _, err := c.Send(t.Context(), client.Message{Text: "/tools"}).Wait(); err != nil {
			t.Fatal(err)
		}
		return gjson.Get(<-notices, "mcp__echo__echo").Raw
	}
	actual := inPi()
	if actual != mcptest.EchoSchema {
		t.Fatalf("pi has the schema %s", actual)
	}
	large := strings.Repeat("é", 10_000) // just below the size limit
	s.AddTool(&mcp.Tool{Name: "echo", InputSchema: json.RawMessage(schema)}, func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return mcptest.Text(large), nil
	})
	for actual == mcptest.EchoSchema {
		actual = inPi()
	}
	if actual != schema {
		t.Errorf("after the change, pi has the schema %s", actual)
	}
	expectTurn(t, c, "echo", "call mcp__echo__echo", "result "+textResult(large), "completed")
}

// pi's own MCP has the servers "own" and "echo". The bridge has another "echo".
func TestTheBridgeWorksBesidePisOwnMCP(t *testing.T) {
	opts, pi := realPi(t, wire.Newest, "testdata/beside.yaml")
	type entry struct {
		URL      string            `json:"url"`
		Headers  map[string]string `json:"headers"`
		Exposure string            `json:"exposure"`
	}
	s := mcptest.New(nil)
	mcptest.Fixed(s, "echo", mcptest.Text("through pi"))
	own := mcptest.Host(t, mcpbridge.HTTP, s, nil)
	e := entry{own.URL, own.Headers, "direct"}
	config, _ := json.Marshal(map[string]map[string]entry{"mcpServers": {"own": e, "echo": e}})
	if err := os.WriteFile(filepath.Join(pi.Home, ".pi", "agent", "mcp.json"), config, 0o600); err != nil {
		t.Fatal(err)
	}
	c := connect(t, opts, start(t, mcpbridge.Options{}, mcptest.Serve(t, mcpbridge.Stdio)))
	var results []string
	for e := range c.Send(t.Context(), client.Message{Text: "go"}).Events() {
		if e.Kind == mapper.ToolResult {
			results = append(results, wire.StringAt(string(e.Tool.Result), "content.0.text"))
		}
	}
	if expected := []string{"through pi", "through the bridge"}; !slices.Equal(results, expected) {
		t.Errorf("actual %q, expected %q", results, expected)
	}
}
