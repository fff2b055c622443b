//go:build live

package extension

import (
	"slices"
	"strings"
	"testing"

	"github.com/pirig/pirig/client"
	"github.com/pirig/pirig/mapper"
	"github.com/pirig/pirig/pitest"
)

func TestExtension(t *testing.T) {
	shared := pitest.New(t, "", pitest.RealPi("1.12.0"), pitest.Extensions("extension.ts"))

	t.Run("the model receives the tool and its result", func(t *testing.T) {
		pi := shared.Reset(t, "testdata/count.yaml")
		pi.RunPrompt("count the words")
		requests := pi.GetModelRequests()
		if !slices.ContainsFunc(requests[0].Tools, func(tool pitest.ModelTool) bool { return tool.Name == "count_words" }) {
			t.Errorf("count_words is not among the tools %v", requests[0].Tools)
		}
		if actual := requests[1].Messages[2].Text; actual != "3 words" {
			t.Errorf(`expected the result "3 words", actual %q`, actual)
		}
	})

	t.Run("the guard blocks a declined command", func(t *testing.T) {
		pi := shared.Reset(t, "testdata/delete.yaml")
		result := pi.RunPrompt("clean up", client.Confirm(false)).Filter(mapper.ToolResult)[0].Tool
		if !result.IsError || !strings.Contains(string(result.Result), "The user declined.") {
			t.Errorf("expected a blocked call, actual %s", result.Result)
		}
	})

	t.Run("the command turns the guard off", func(t *testing.T) {
		pi := shared.Reset(t, "testdata/delete.yaml")
		pi.RunPrompt("/guard", client.Value("off"))
		if result := pi.RunPrompt("clean up").Filter(mapper.ToolResult)[0].Tool; result.IsError {
			t.Errorf("expected the scenario's result, actual %s", result.Result)
		}
	})
}
