//go:build live

package acp

import (
	"bytes"
	"encoding/json"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/tidwall/gjson"

	"github.com/pirig/pirig/client/mcpbridge"
	"github.com/pirig/pirig/internal/testutil/mcptest"
	"github.com/pirig/pirig/internal/testutil/programs"
	"github.com/pirig/pirig/wire"
)

func TestTheBuiltCommand(t *testing.T) {
	bin := programs.GetDirectory(t)
	pirig := filepath.Join(bin, "pirig")
	fixture, err := filepath.Abs(talk)
	if err != nil {
		t.Fatal(err)
	}
	t.Run("passes conform", func(t *testing.T) {
		report := output(t, exec.Command(pirig, "conform", "--acp", "--json", "--", pirig, "acp"))
		if passes := gjson.Get(report, `cases.#(verdict=="pass")#|#`).Int(); passes < 40 {
			t.Errorf("only %d cases pass: %s", passes, report)
		}
	})
	for name, pi := range map[string][]string{"fake": {"--home", t.TempDir()}, "real": {"--pi", wire.Newest.String()}} {
		flags := append([]string{"--fixture", fixture}, pi...)
		t.Run("serves the TypeScript SDK/"+name, func(t *testing.T) { testTypeScriptClient(t, append([]string{pirig, "acp"}, flags...)) })
		t.Run("reads an MCP config/"+name, func(t *testing.T) { testMCPConfig(t, pirig, flags) })
	}
}

func output(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", cmd, err, out, &stderr)
	}
	return string(out)
}

func testTypeScriptClient(t *testing.T, agent []string) {
	sdk, err := installSDKs()
	if err != nil {
		t.Fatal(err)
	}
	script, err := filepath.Abs("testdata/client.mjs")
	if err != nil {
		t.Fatal(err)
	}
	cmd := exec.Command("node", append([]string{script, t.TempDir()}, agent...)...)
	cmd.Dir = sdk
	const expected = "version 1 with lab/thinker\nhello: end_turn [Hi there.]\nasked: May I\nask: end_turn [Done.]\nform: Your name\n/name: end_turn []\ndiff: a.txt\ndiff: a.txt\ndiff: a.txt\nedit: end_turn [Done.]\nrefuse: -32603 []\ndiff: a.txt\ndiff: a.txt\ndiff: a.txt\nloaded: [Hi there.Done.Done.]\nexit 0\n"
	if diff := cmp.Diff(expected, output(t, cmd)); diff != "" {
		t.Errorf("(-expected +actual):\n%s", diff)
	}
}

func testMCPConfig(t *testing.T, pirig string, flags []string) {
	for _, transport := range mcptest.Transports {
		config, err := json.Marshal(map[string]map[string]mcpbridge.Server{"mcpServers": {"echo": mcptest.Serve(t, transport)}})
		if err != nil {
			t.Fatal(err)
		}
		path := filepath.Join(t.TempDir(), "mcp.json")
		writeFile(t, path, string(config))
		events := output(t, exec.Command(pirig, append([]string{"run", "--json", "--mcp-config", path, "mcp"}, flags...)...))
		for _, expected := range []string{`"toolName":"mcp__echo__echo"`, `"text":"ping"}],"details":{}},"isError":false`, `"reason":"completed"`} {
			if !strings.Contains(events, expected) {
				t.Errorf("%s: there is no %s in\n%s", transport, expected, events)
			}
		}
	}
}
