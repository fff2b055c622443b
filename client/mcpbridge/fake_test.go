package mcpbridge_test

import (
	"context"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/pirig/pirig/client"
	"github.com/pirig/pirig/client/mcpbridge"
	"github.com/pirig/pirig/internal/testutil/mcptest"
	"github.com/pirig/pirig/wire"
)

func fakePi(t *testing.T, fixture string, version wire.Version) client.Options {
	return mcptest.Fake(t, "FAKEPI_FIXTURE="+fixture, "FAKEPI_VERSION="+version.String())
}

func TestTheFakeCallsToolsAsRealPiDoes(t *testing.T) {
	for _, version := range []wire.Version{wire.Oldest, wire.Newest} {
		t.Run(version.String(), func(t *testing.T) {
			pi := func(t *testing.T) client.Options { return fakePi(t, toolsScenario, version) }
			testTools(t, pi)
			t.Run("changes", func(t *testing.T) { testChangedTools(t, pi(t)) })
		})
	}
}

func TestTheFakeCallsNothingWithoutBridgeTrue(t *testing.T) {
	s := mcptest.New(nil)
	mcptest.Add(s, "echo", func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		t.Error("the server was called")
		return mcptest.Text(""), nil
	})
	c := connect(t, fakePi(t, "testdata/beside.yaml", wire.Newest), start(t, mcpbridge.Options{}, mcptest.Host(t, mcpbridge.HTTP, s, nil)))
	if reason, err := c.Send(t.Context(), client.Message{Text: "go"}).Wait(); reason != "completed" {
		t.Errorf("the turn ended as %s: %v", reason, err)
	}
}

func TestTheFakeSaysThatTheBridgeIsMissing(t *testing.T) {
	c, err := client.Connect(t.Context(), fakePi(t, toolsScenario, wire.Newest))
	if err != nil {
		t.Fatal(err)
	}
	defer c.Close()
	_, err = c.Send(t.Context(), client.Message{Text: "echo"}).Wait()
	if expected := "tools.yaml:2: the tool mcp__echo__echo has bridge: true, but there is no MCP bridge"; err == nil || !strings.Contains(err.Error(), expected) {
		t.Errorf("actual %v, expected %q", err, expected)
	}
}
