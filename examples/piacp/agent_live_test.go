//go:build live && unix

package piacp

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/pirig/pirig/internal/realpi"
	"github.com/pirig/pirig/pitest"
	"github.com/pirig/pirig/wire"
)

// An acpAgent is a pi-acp process with one session, and a minimal ACP client for it.
type acpAgent struct {
	t                    *testing.T
	stdin                io.Writer
	stdout               *bufio.Reader
	messages             []gjson.Result // all that have been read
	lastID               int
	directory, sessionID string
}

// installAdapter returns the script of a pi-acp that supports the pi under test, which PIRIG_PI may select.
func installAdapter(t *testing.T, pi *pitest.Pi) string {
	piVersion, err := pi.Command("pi", "--version").Output()
	if err != nil {
		t.Fatal(err)
	}
	spec := "pi-acp@0.0.34"
	if strings.HasPrefix(string(piVersion), "0.80.") {
		spec = "pi-acp@0.0.24" // 0.0.34 needs pi 0.81, and 0.0.33 needs 0.80.4
	}
	packages, err := realpi.InstallPackages(t.Context(), os.Stderr, spec)
	if err != nil {
		t.Fatal(err)
	}
	return filepath.Join(packages, "node_modules", ".bin", "pi-acp")
}

func startAgent(t *testing.T, pi *pitest.Pi, directory string) *acpAgent {
	cmd, home := pi.Command("node", installAdapter(t, pi)), t.TempDir()
	// pi-acp keeps files in the home directory, and runs npm to look for a newer pi.
	if err := os.WriteFile(filepath.Join(filepath.Dir(pi.Path), "npm"), []byte("#!/bin/sh\nexit 1\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	cmd.Env, cmd.Stderr = append(cmd.Env, "HOME="+home, "PI_CODING_AGENT_DIR="+filepath.Join(home, "agent")), t.Output()
	cmd.Env = append(cmd.Env, "OPENAI_API_KEY=placeholder") // pi-acp 0.0.24 starts pi only if some key is set
	stdin, _ := cmd.StdinPipe()
	stdout, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Wait() }) // the end of the test kills it
	a := &acpAgent{t: t, stdin: stdin, stdout: bufio.NewReader(stdout), directory: directory}
	a.waitForResult(a.sendRequest("initialize", `"protocolVersion":1,"clientCapabilities":{}`))
	a.sessionID = a.waitForResult(a.sendRequest("session/new", `"mcpServers":[],"cwd":%s`, wire.Quote(directory))).Get("sessionId").Raw
	// pi-acp sends more queries after its response, and dies of EPIPE if pi has crashed by then.
	a.waitForUpdate("sessionUpdate", "available_commands_update")
	return a
}

func (a *acpAgent) sendRequest(method, paramsFormat string, args ...any) (id int) {
	a.lastID++
	fmt.Fprintf(a.stdin, `{"jsonrpc":"2.0","id":%d,"method":%q,"params":{%s}}`+"\n", a.lastID, method, fmt.Sprintf(paramsFormat, args...))
	return a.lastID
}

func (a *acpAgent) sendPrompt(text string) (id int) {
	return a.sendRequest("session/prompt", `"sessionId":%s,"prompt":[{"type":"text","text":%s}]`, a.sessionID, wire.Quote(text))
}

func (a *acpAgent) sendCancel() {
	fmt.Fprintf(a.stdin, `{"jsonrpc":"2.0","method":"session/cancel","params":{"sessionId":%s}}`+"\n", a.sessionID)
}

func (a *acpAgent) loadSession() {
	a.waitForResult(a.sendRequest("session/load", `"sessionId":%s,"mcpServers":[],"cwd":%s`, a.sessionID, wire.Quote(a.directory)))
}

// waitForMessage returns the first message, already read or not, that has value at path.
func (a *acpAgent) waitForMessage(path, value string) gjson.Result {
	a.t.Helper()
	for i := 0; ; i++ {
		if i == len(a.messages) {
			line, err := a.stdout.ReadString('\n')
			if err != nil {
				a.t.Fatalf("pi-acp exited before a message with %s=%s", path, value)
			}
			a.messages = append(a.messages, gjson.Parse(strings.TrimSpace(line)))
		}
		if a.messages[i].Get(path).String() == value {
			return a.messages[i]
		}
	}
}

func (a *acpAgent) waitForUpdate(field, value string) gjson.Result {
	a.t.Helper()
	return a.waitForMessage("params.update."+field, value).Get("params.update")
}

func (a *acpAgent) waitForResult(id int) gjson.Result {
	a.t.Helper()
	response := a.waitForMessage("id", fmt.Sprint(id))
	if response.Get("error").Exists() {
		a.t.Fatalf("request %d failed: %s", id, response.Get("error").Raw)
	}
	return response.Get("result")
}
