//go:build live

package acp

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/pirig/pirig/internal/realpi"
	"github.com/pirig/pirig/internal/sys/localsocket/listener"
	"github.com/pirig/pirig/internal/testutil/programs"
	"github.com/pirig/pirig/wire"
)

const featuresScenario = "testdata/features.yaml"

// installSDKs returns a directory with the official TypeScript SDKs of ACP and MCP.
var installSDKs = sync.OnceValues(func() (string, error) {
	return realpi.InstallPackages(context.Background(), os.Stderr, "@agentclientprotocol/sdk@2.16.1", "@modelcontextprotocol/server@2.6.0", "zod@4.7.3")
})

func init() {
	findSchemaDirectory = func() (string, error) {
		sdks, err := installSDKs()
		return filepath.Join(sdks, "node_modules/@agentclientprotocol/sdk/schema/v1"), err
	}
}

func getTestdataPath(t *testing.T, name string) string {
	path, err := filepath.Abs(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	return path
}

func TestExtensionsAndRefusalsOnRealPi(t *testing.T) {
	for _, version := range []wire.Version{wire.Oldest, wire.Newest} {
		t.Run(version.String(), func(t *testing.T) {
			t.Parallel()
			opts := Options{Pi: startRealPi(t, version, featuresScenario, realpi.Options{})}
			opts.Pi.Args = []string{"-e", getTestdataPath(t, "extension.mjs")}
			p := serve(t, opts)
			session := p.newSession()
			p.turn(session, "refuse", "agent_message I cannot", "notice Provider finish_reason: content_filter", "refusal")
			testCustomMessages(t, p, session)
			testReplacedConversation(t, p, session, opts)
		})
	}
}

func testCustomMessages(t *testing.T, p *peer, session string) {
	p.call("session/prompt", prompt(session, "/show"))
	p.assertEqual(p.takeUpdates("agent_message_chunk", "content.text"), `"Shown."`)

	trigger, err := listener.Listen("pirig-test")
	if err != nil {
		t.Fatal(err)
	}
	defer trigger.Close()
	p.call("session/prompt", prompt(session, "/later "+trigger.Path()))
	for conn := range trigger.Connections() {
		_ = conn.Close()
		break
	}
	p.waitForMessage("params.update.content.text", "Later.")
}

func testReplacedConversation(t *testing.T, p *peer, session string, opts Options) {
	loadPrompts := func(p *peer) []string {
		p.open("session/load", session+","+p.formatOpenParams())
		return p.takeUpdates("user_message_chunk", "content.text")
	}
	p.call("session/prompt", prompt(session, "/reset"))
	p.assertEqual(loadPrompts(p)) // pi has not stored the new conversation yet
	p.call("session/prompt", prompt(session, "hello 1"))
	p.assertEqual(loadPrompts(p), `"hello 1"`)
	p.call("session/prompt", prompt(session, "/reset"))
	p.call("session/prompt", prompt(session, "hello 2"))
	newest := p.call("session/list", `"cwd":`+wire.Quote(p.cwd)).Get(`sessions.#(title=="hello 2").sessionId`).Raw
	p.fails("session/load", `"sessionId":`+newest+","+p.formatOpenParams(), codeInvalidParams, kindBusy)
	if err := p.stop(); err != nil {
		t.Fatal(err)
	}
	restarted := serve(t, opts)
	restarted.cwd = p.cwd
	restarted.assertEqual(loadPrompts(restarted), `"hello 2"`)
}

func TestRunPrintsVisibleCustomMessages(t *testing.T) {
	pirig := filepath.Join(programs.GetDirectory(t), "pirig")
	actual := output(t, exec.Command(pirig, "run", "--pi", wire.Newest.String(), "--fixture", featuresScenario, "/show", "--", "-e", getTestdataPath(t, "extension.mjs")))
	if expected := "Shown.\n[turn-end: completed]\n"; actual != expected {
		t.Errorf("the output is %q, expected %q", actual, expected)
	}
}

func TestATypeScriptServerReachesTheClientAndTheModel(t *testing.T) {
	t.Parallel()
	sdks, err := installSDKs()
	if err != nil {
		t.Fatal(err)
	}
	logReader, logWriter := io.Pipe()
	defer logReader.Close()
	p := serve(t, Options{Pi: startRealPi(t, wire.Newest, featuresScenario, realpi.Options{}), ServerLog: logWriter})
	newSession := fmt.Sprintf(`"cwd":%q,"mcpServers":[{"name":"sdk","command":"node","args":[%q,%q],"env":[]}]`, p.cwd, getTestdataPath(t, "server.mjs"), sdks)
	assertToolResult := func(session, text, expected string) {
		t.Helper()
		p.seen = nil
		p.call("session/prompt", prompt(session, text))
		index := slices.IndexFunc(p.seen, func(m gjson.Result) bool { return m.Get("params.update.rawOutput").Exists() })
		if actual := p.seen[max(index, 0)].Get("params.update.rawOutput.content.0.text").Str; actual != expected {
			t.Fatalf("%s: the tool returned %s, expected %s", text, actual, expected)
		}
	}
	logLines := make(chan string, 2)
	go func() {
		for scanner := bufio.NewScanner(logReader); scanner.Scan(); {
			logLines <- scanner.Text()
		}
	}()

	assertToolResult(p.open("session/new", newSession), "capabilities", `{"sampling":{}}`)
	p.assertEqual([]string{<-logLines}, `MCP server sdk: info db: ready\x1b[2J`)

	var requests []string
	p.enableElicitation(`"form":{},"url":{}`, func(request gjson.Result) string {
		requests = append(requests, request.Get("[message,url,requestedSchema.required,requestedSchema.properties.tags.items.enum]").Raw)
		if request.Get("mode").Str == "url" {
			return `{"action":"accept"}`
		}
		return `{"action":"accept","content":{"size":3,"tags":["b"]}}`
	})
	session := p.open("session/new", newSession)
	assertToolResult(session, "capabilities", `{"sampling":{},"elicitation":{"form":{},"url":{}}}`)
	assertToolResult(session, "elicit", `[{"action":"accept","content":{"size":3,"tags":["b"]}},{"action":"accept"}]`)
	p.assertEqual(requests, `["MCP server sdk: Configure",["size"],["a","b"]]`, `["MCP server sdk: Log in","http://localhost/login"]`)
	completedID := p.waitForMessage("method", "elicitation/complete").Get("params.elicitationId").Str
	p.assertEqual([]string{completedID}, p.waitForMessage("params.mode", "url").Get("params.elicitationId").Str)

	assertToolResult(session, "sample allowed", `["lab/thinker","Sampled text."]`)
	if request := p.waitForMessage("method", "session/request_permission").Raw; !strings.Contains(request, "user: Say something.") {
		t.Errorf("the permission request %s does not show the prompt", request)
	}
	p.permit = func(gjson.Result) string { return `{"outcome":"selected","optionId":"reject"}` }
	assertToolResult(session, "sample rejected", "-1")
}
