package mcpbridge_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/pirig/pirig/client"
	"github.com/pirig/pirig/client/mcpbridge"
)

func Example() {
	server := mcp.NewServer(&mcp.Implementation{Name: "clock"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "time.now"}, func(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, any, error) {
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "noon"}}}, nil, nil
	})
	web := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil))
	defer web.Close()

	bridge, err := mcpbridge.Start(context.Background(), []mcpbridge.Server{{Name: "clock", URL: web.URL}}, mcpbridge.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer bridge.Close()

	opts := bridge.Apply(client.Options{}) // for client.Connect
	fmt.Println(bridge.Tools(), opts.Args[0])
	// Output: [mcp__clock__time_now] -e
}
