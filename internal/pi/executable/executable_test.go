package executable_test

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pirig/pirig/internal/pi/executable"
)

func TestNpmBatchFileIsResolvedToNodeAndItsScript(t *testing.T) {
	for _, launch := range []string{
		`title %COMSPEC% & "%_prog%"  "%dp0%\node_modules\pi\dist\cli.js" %*`,
		`"%~dp0\node.exe"  "%~dp0\node_modules\pi\dist\cli.js" %*`,
	} {
		dir := t.TempDir()
		batch, node := filepath.Join(dir, "pi.cmd"), filepath.Join(dir, "node")
		if runtime.GOOS == "windows" {
			node += ".exe"
		}
		for _, path := range []string{batch, node} {
			if err := os.WriteFile(path, []byte("@ECHO off\r\n"+launch+"\r\n"), 0o700); err != nil {
				t.Fatal(err)
			}
		}
		actual, err := executable.FindCommand(batch)
		if diff := cmp.Diff([]string{node, filepath.Join(dir, "node_modules", "pi", "dist", "cli.js")}, actual); diff != "" {
			t.Error(err, diff)
		}
	}
}
