package mcpbridge

import (
	"bytes"
	"cmp"
	"fmt"
	"strings"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/pirig/pirig/internal/bridgewire"
)

// tap lets the client inspect each message from the server before the SDK does.
//
// The SDK runs the handlers of notifications apart from responses, so a result can
// overtake its own progress, and it decodes a schema into a map, which loses the
// order of its properties. Its logging transport is the one wrapper that keeps a
// connection's unexported methods, which streamable HTTP needs.
func (c *serverClient) tap(t mcp.Transport) mcp.Transport {
	return &mcp.LoggingTransport{Transport: t, Writer: tapWriter{c}}
}

type tapWriter struct{ *serverClient }

func (w tapWriter) Write(entry []byte) (int, error) {
	message, ok := bytes.CutPrefix(entry, []byte("read: "))
	if !ok {
		return len(entry), nil
	}
	switch gjson.GetBytes(message, "method").Str {
	case "notifications/progress":
		params := gjson.GetBytes(message, "params")
		if p, ok := w.progress.Load(params.Get("progressToken").String()); ok {
			p.(*progress).report(params)
		}
	case "notifications/tools/list_changed":
		w.toolsStale.Store(true) // the SDK's handler follows
	case "":
		for _, t := range gjson.GetBytes(message, "result.tools").Array() {
			if schema := t.Get("inputSchema"); schema.IsObject() {
				w.schemas.Store(t.Get("name").Str, schema.Raw)
			}
		}
	}
	return len(entry), nil
}

// progress passes on the progress of one call, until it has ended.
type progress struct {
	mu     sync.Mutex
	update func(bridgewire.Result)
}

func (p *progress) report(params gjson.Result) {
	text := cmp.Or(params.Get("progress").String(), "0")
	if total := params.Get("total"); total.Num > 0 {
		text += "/" + total.String()
	}
	if message := strings.TrimSpace(params.Get("message").Str); message != "" {
		text = fmt.Sprintf("%s (%s)", message, text)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.update != nil {
		p.update(bridgewire.Result{Content: []bridgewire.Block{bridgewire.Text(text)}})
	}
}

func (p *progress) end() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.update = nil
}
