package cli_test

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

const goldenTool = "../../../../golden/1.11.0/tool.jsonl"

func newPirigCommand(t *testing.T, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), "pirig", args...)
	cmd.Env = append(os.Environ(), "HOME="+t.TempDir())
	return cmd
}

func writeShellScript(t *testing.T, script string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "pi")
	// A file that this process has open for writing is inherited by concurrent forks, and exec then fails with ETXTBSY.
	if err := exec.Command("sh", "-c", `printf '#!/bin/sh\n%s\n' "$1" > "$0" && chmod +x "$0"`, path, script).Run(); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestFailedStdoutWriteIsReported(t *testing.T) {
	full, err := os.OpenFile("/dev/full", os.O_WRONLY, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer full.Close()
	directory, pi := t.TempDir(), writeShellScript(t, "echo '{}'")
	for _, args := range [][]string{
		{"record", "-o", filepath.Join(directory, "1.jsonl"), "--pi", pi, "--", "--mode", "rpc"},
		{"record", "-o", filepath.Join(directory, "2.jsonl"), "--pi", pi, "--", "--version"},
		{"run", "--seed", "1", "hello"},
		{"acp", "--seed", "1"},
		{"shim", filepath.Join(directory, "bin")},
		{"show", goldenTool},
		{"diff", goldenTool, goldenTool},
		{"check", "--json", goldenTool},
		{"conform", "--only", "plain", "--", "pirig", "run", "{prompt}"},
		{"faults"},
		{"--help"},
	} {
		var stderr strings.Builder
		cmd := newPirigCommand(t, args...)
		cmd.Stdin = strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":1}}` + "\n")
		cmd.Stdout, cmd.Stderr = full, &stderr
		if err := cmd.Run(); err == nil || !strings.Contains(stderr.String(), "no space left on device") {
			t.Errorf("pirig %q: error %v, stderr %q", args, err, &stderr)
		}
	}
}

// closesStdin is a pi that answers the handshake and makes the next write to it fail with EPIPE.
const closesStdin = `printf 'a\033[2J\rb' >&2; read -r command; exec 0<&-
echo '{"id":"pirig-1","type":"response","command":"get_state","success":true,"data":{"sessionId":"s"}}'
exec sleep 100`

func TestRunReportsAPiThatClosedStdin(t *testing.T) {
	t.Parallel()
	output, _ := newPirigCommand(t, "run", "--pi", writeShellScript(t, closesStdin), "hello").CombinedOutput()
	const expected = "[turn-end: error]\npirig: pi closed its stdin, so it was terminated; stderr: " + `a\x1b[2J\rb` + "\n"
	if string(output) != expected {
		t.Errorf("the output is %q, expected %q", output, expected)
	}
}

func TestACPOutlivesAPiThatClosedStdin(t *testing.T) {
	t.Parallel()
	cmd := newPirigCommand(t, "acp", "--pi", writeShellScript(t, closesStdin))
	stdin, _ := cmd.StdinPipe()
	stdout, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	responses := bufio.NewReader(stdout)
	newSession := fmt.Sprintf(`"method":"session/new","params":{"cwd":%q,"mcpServers":[]}`, t.TempDir())
	for id, request := range []string{`"method":"initialize","params":{"protocolVersion":1}`, newSession, newSession} {
		fmt.Fprintf(stdin, `{"jsonrpc":"2.0","id":%d,%s}`+"\n", id, request)
		if response, err := responses.ReadString('\n'); err != nil || id > 0 && !strings.Contains(response, "pi closed its stdin") {
			t.Errorf("request %d: response %q, error %v", id, response, err)
		}
	}
	_ = stdin.Close()
	_, _ = io.Copy(io.Discard, responses)
	if err := cmd.Wait(); err != nil {
		t.Error(err)
	}
}

func TestListSeparatorInTMPDIRIsReportedAsTheCause(t *testing.T) {
	t.Parallel()
	directory := filepath.Join(t.TempDir(), "a:b")
	script := filepath.Join(directory, "fake.txtar")
	if err := os.Mkdir(directory, 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(script, []byte("pi-fake\nexec pi --version\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, args := range [][]string{{"conform", "--only", "plain", "--", "sh", "-c", "pi -p hello"}, {"test", script}} {
		cmd := newPirigCommand(t, args...)
		cmd.Env = append(cmd.Env, "TMPDIR="+directory)
		if output, err := cmd.CombinedOutput(); err == nil || !strings.Contains(string(output), "set TMPDIR") {
			t.Errorf("pirig %q: error %v, output %q", args, err, output)
		}
	}
}
