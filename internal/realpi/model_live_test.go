//go:build live

package realpi

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/tidwall/gjson"

	"github.com/pirig/pirig/internal/provider"
	"github.com/pirig/pirig/scenario"
	"github.com/pirig/pirig/wire"
)

func TestRequestsHaveOneShapeOnEveryAPI(t *testing.T) {
	const pixel = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
	expected := []provider.RequestMessage{
		{Role: wire.RoleUser, Text: "go", Images: []provider.Image{{MimeType: "image/png", Data: pixel}}},
		{Role: wire.RoleAssistant, Text: "Running.", ToolCalls: []provider.ToolCall{{Name: "bash", Arguments: `{"command":"echo hi"}`}}},
		{Role: wire.RoleToolResult, Text: "hi\n", ToolName: "bash"},
	}
	ignoreIDs := cmp.Options{cmpopts.IgnoreFields(provider.ToolCall{}, "ID"), cmpopts.IgnoreFields(provider.RequestMessage{}, "ToolCallID")}
	for _, api := range scenario.APIs {
		t.Run(api, func(t *testing.T) {
			t.Parallel()
			program, err := Install(t.Context(), wire.Newest.String(), os.Stderr)
			if err != nil {
				t.Fatal(err)
			}
			requests := make(chan provider.Request, 2)
			_, err = Conversation{
				Scenario: parse(t, fmt.Sprintf(`models: [{id: m, api: %s, reasoning: true, images: true}]
turns: [{replies: [{think: Hm., say: Running., tools: [{name: bash, args: {command: echo hi}, result: "hi\n"}]}, {say: Done.}]}]`, api)),
				Options: Options{OnRequest: func(r provider.Request) { requests <- r }},
				Steps:   []Step{Post(wire.CmdPrompt, Field("message", "go"), `"images":[{"type":"image","mimeType":"image/png","data":"`+pixel+`"}]`), Idle()},
			}.Run(t.Context(), program)
			if err != nil || len(requests) != 2 {
				t.Fatalf("%d requests; error: %v", len(requests), err)
			}
			<-requests
			actual := <-requests
			if diff := cmp.Diff(expected, actual.Messages, ignoreIDs); diff != "" {
				t.Errorf("messages (-expected +actual):\n%s", diff)
			}
			if actual.API != api || actual.Model != "m" || !strings.HasPrefix(string(actual.System), scenario.SystemPrompt) {
				t.Errorf("api %q, model %q, system prompt %q", actual.API, actual.Model, actual.System)
			}
			if len(actual.Tools) == 0 || actual.Tools[0].Name != "read" || !gjson.Get(string(actual.Tools[0].Parameters), "properties.path").Exists() {
				t.Errorf("expected the read tool first, actual %+v", actual.Tools)
			}
		})
	}
}
