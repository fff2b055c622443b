package child

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
)

func TestArgumentsOfABatchFileNeverReachTheShellAsSyntax(t *testing.T) {
	directory := t.TempDir()
	node := filepath.Join(directory, "node")
	npx := "./npx.cmd"
	if runtime.GOOS == "windows" {
		node += ".exe"
		npx = "./npx"
	}
	for path, content := range map[string]string{
		node:                                  "",
		filepath.Join(directory, "other.cmd"): "python server.py %*",
		filepath.Join(directory, "npx.cmd"):   `SET "NPX_CLI_JS=%~dp0\npm\npx-cli.js"` + "\r\n" + `"%NODE_EXE%" "%NPX_CLI_JS%" %*`,
	} {
		if err := os.WriteFile(path, []byte(content), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	for _, argument := range []string{"%PATH%", "http://localhost/?a=1&b=2", `C:\Program Files (x86)`, "\"a\"\n"} {
		cmd := exec.Command(npx, "-y", argument)
		cmd.Dir = directory
		expected := []string{node, filepath.Join(directory, "npm", "npx-cli.js"), "-y", argument}
		if err := bypassShell(cmd); err != nil || cmd.Path != node || !slices.Equal(cmd.Args, expected) {
			t.Errorf("the command is %q (%v), expected %q", cmd.Args, err, expected)
		}
		if err := bypassShell(exec.Command(filepath.Join(directory, "other.cmd"), argument)); err == nil || !strings.Contains(err.Error(), "would interpret") {
			t.Errorf("other.cmd with %q returned %v, expected a rejection", argument, err)
		}
	}
	if err := bypassShell(exec.Command(filepath.Join(directory, "other.cmd"), "plain text")); err != nil {
		t.Errorf("other.cmd with a plain argument returned %v", err)
	}
}

func TestBatchFileThatStartsAnExecutableResolvesWithoutNode(t *testing.T) {
	t.Setenv("PATH", "")
	directory := t.TempDir()
	path := filepath.Join(directory, "pi.cmd")
	if err := os.WriteFile(path, []byte(`"%dp0%\libexec\pi.exe" %*`+"\r\n"+`REM node "%dp0%\pi.js" %*`), 0o700); err != nil {
		t.Fatal(err)
	}
	cmd := exec.Command(path, "100%")
	expected := []string{filepath.Join(directory, "libexec", "pi.exe"), "100%"}
	if err := bypassShell(cmd); err != nil || !slices.Equal(cmd.Args, expected) {
		t.Errorf("the command is %q (%v), expected %q", cmd.Args, err, expected)
	}
}
