//go:build live

package mcpbridge_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/pirig/pirig/client/mcpbridge"
	"github.com/pirig/pirig/internal/testutil/mcptest"
	"github.com/pirig/pirig/wire"
)

func TestSampleUsesPisCurrentModel(t *testing.T) {
	for _, version := range []wire.Version{wire.Oldest, wire.Newest} {
		t.Run(version.String(), func(t *testing.T) { testSampling(t, version) })
	}
}

func testSampling(t *testing.T, version wire.Version) {
	cancellable, cancel := context.WithCancel(t.Context())
	defer cancel()
	aborted := make(chan struct{})
	// The model's text is a summary of the request.
	model := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		request, _ := io.ReadAll(r.Body)
		switch gjson.GetBytes(request, "messages.0.content").Str {
		case "fail":
			http.Error(w, `{"error":{"message":"Not today"}}`, http.StatusBadRequest)
		case "hang":
			cancel()
			<-r.Context().Done()
			close(aborted)
		default:
			summary := gjson.GetBytes(request, `[messages.0.content,messages.2.content,messages.#,max_completion_tokens,max_tokens,temperature,tools]`).Raw
			w.Header().Set("Content-Type", "text/event-stream")
			fmt.Fprintf(w, `data: {"choices":[{"delta":{"content":%s},"finish_reason":"length"}]}`+"\n\n", wire.Quote(summary))
		}
	}))
	defer model.Close()
	opts, pi := realPi(t, version, toolsScenario)
	modelsPath := filepath.Join(pi.Home, ".pi", "agent", "models.json")
	models, err := os.ReadFile(modelsPath)
	if err == nil {
		err = os.WriteFile(modelsPath, regexp.MustCompile(`http://[\d.:]+`).ReplaceAll(models, []byte(model.URL)), 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
	unusedHandler := func(context.Context, string, *mcp.CreateMessageParams) (*mcp.CreateMessageResult, error) {
		return nil, errors.ErrUnsupported
	}
	r := start(t, mcpbridge.Options{OnSample: unusedHandler}, mcptest.Serve(t, mcpbridge.HTTP))
	c := connect(t, opts, r)

	sample := func(ctx context.Context, systemPrompt string, stopSequences ...string) string {
		request := &mcp.CreateMessageParams{SystemPrompt: systemPrompt, MaxTokens: 50, Temperature: 0.5, StopSequences: stopSequences}
		for _, role := range []mcp.Role{"user", "assistant", "user"} {
			request.Messages = append(request.Messages, &mcp.SamplingMessage{Role: role, Content: &mcp.TextContent{Text: "by " + string(role)}})
		}
		result, err := r.Sample(ctx, request)
		if err != nil {
			return err.Error()
		}
		return result.Model + " " + result.StopReason + " " + result.Content.(*mcp.TextContent).Text
	}
	assertSuffix := func(actual, expected string) {
		t.Helper()
		if !strings.HasSuffix(actual, expected) {
			t.Fatalf("Sample returned %q, expected the suffix %q", actual, expected)
		}
	}
	assertSuffix(sample(t.Context(), "Be brief."), `lab/thinker maxTokens ["Be brief.","by assistant",4,50,0.5]`)
	assertSuffix(sample(t.Context(), "fail"), `Not today"}`)
	assertSuffix(sample(cancellable, "hang"), "context canceled")
	<-aborted
	if _, err := c.Call(t.Context(), wire.CmdNewSession, nil); err != nil { // loads the extension again
		t.Fatal(err)
	}
	assertSuffix(sample(t.Context(), "Be brief.", ",", "."), `stopSequence ["Be brief`)
}
