//go:build live && unix

package client_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/pirig/pirig/client"
	"github.com/pirig/pirig/internal/realpi"
	"github.com/pirig/pirig/mapper"
	"github.com/pirig/pirig/wire"
)

// serveInitialContent is an Anthropic Messages endpoint whose blocks have content in content_block_start, for which pi emits no delta.
func serveInitialContent(shared http.ResponseWriter, request *http.Request) {
	_, _ = io.Copy(io.Discard, request.Body)
	shared.Header().Set("Content-Type", "text/event-stream")
	for _, event := range []string{
		`{"type":"message_start","message":{"id":"m","usage":{"input_tokens":1,"output_tokens":1}}}`,
		`{"type":"content_block_start","index":0,"content_block":{"type":"thinking","thinking":"Hmm."}}`,
		`{"type":"content_block_stop","index":0}`,
		`{"type":"content_block_start","index":1,"content_block":{"type":"text","text":"No deltas. "}}`,
		`{"type":"content_block_stop","index":1}`,
		`{"type":"content_block_start","index":2,"content_block":{"type":"text","text":"Head "}}`,
		`{"type":"content_block_delta","index":2,"delta":{"type":"text_delta","text":"tail."}}`,
		`{"type":"content_block_stop","index":2}`,
		`{"type":"message_delta","delta":{"stop_reason":"end_turn"},"usage":{"output_tokens":2}}`,
		`{"type":"message_stop"}`,
	} {
		fmt.Fprintf(shared, "event: %s\ndata: %s\n\n", wire.TypeOf(event), event)
	}
}

func TestContentWithoutDeltasFromRealPiIsComplete(t *testing.T) {
	t.Parallel()
	model := httptest.NewServer(http.HandlerFunc(serveInitialContent))
	defer model.Close()
	home := t.TempDir()
	models := fmt.Sprintf(`{"providers":{"lab":{"baseUrl":%q,"api":"anthropic-messages","apiKey":"none","models":[{"id":"m"}]}}}`, model.URL)
	if err := os.WriteFile(filepath.Join(home, "models.json"), []byte(models), 0o600); err != nil {
		t.Fatal(err)
	}
	pi := must(realpi.Install(t.Context(), wire.Newest.String(), t.Output()))
	c := must(client.Connect(t.Context(), client.Options{
		Bin: pi.Argv[0], BinArgs: pi.Argv[1:], Dir: home, Model: "lab/m",
		Env: []string{"PI_OFFLINE=1", "HOME=" + home, "PI_CODING_AGENT_DIR=" + home},
	}))
	defer c.Close()
	actual := readTurn(t, c.Send(t.Context(), hello))
	if first := actual.events[0]; actual.text != "No deltas. Head tail." || first.Kind != mapper.Thought || first.Text != "Hmm." {
		t.Errorf("the events are %+v", actual.events)
	}
}
