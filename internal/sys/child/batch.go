package child

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/pirig/pirig/internal/sys/lazyregexp"
)

// batchTarget matches the executable that a batch file starts, or the script that it passes to node: in a shim
// written by npm, pnpm or Yarn, and in Node's own npx.cmd and npm.cmd.
var batchTarget = lazyregexp.New(`"%~?dp0%?\\([^"%]+\.(?:[cm]?js|exe))"\s+%\*|SET "NP[MX]_CLI_JS=%~dp0\\([^"%]+)"`)

// isBatch reports whether path names a file that Windows runs with cmd.exe.
func isBatch(path string) bool {
	extension := filepath.Ext(path)
	return strings.EqualFold(extension, ".cmd") || strings.EqualFold(extension, ".bat")
}

// ResolveNodeShim returns an executable, or node and a script, if path is a batch file that only starts
// that, so that cmd.exe does not interpret the arguments. Otherwise it returns path alone.
func ResolveNodeShim(path string) ([]string, error) {
	if !isBatch(path) {
		return []string{path}, nil
	}
	text, err := os.ReadFile(path)
	match := batchTarget().FindStringSubmatch(string(text))
	if match == nil {
		return []string{path}, err
	}
	directory := filepath.Dir(path)
	target := filepath.Join(directory, strings.ReplaceAll(match[1]+match[2], `\`, "/"))
	if filepath.Ext(target) == ".exe" {
		return []string{target}, nil
	}
	node, err := exec.LookPath(filepath.Join(directory, "node"))
	if err != nil {
		node, err = exec.LookPath("node")
	}
	if err != nil {
		return nil, fmt.Errorf("%s needs Node: %w", path, err)
	}
	return []string{node, target}, nil
}

// bypassShell makes cmd start the target directly if it names a batch file and has an
// argument that cmd.exe would interpret. It fails if the file is not a Node shim.
func bypassShell(cmd *exec.Cmd) error {
	if cmd.Err != nil || !strings.ContainsAny(strings.Join(cmd.Args[1:], ""), "\"%!^&|<>()\r\n") {
		return nil
	}
	path := cmd.Path
	if !filepath.IsAbs(path) {
		path = filepath.Join(cmd.Dir, path)
	}
	path, err := filepath.Abs(path)
	if err == nil {
		path, err = exec.LookPath(path) // cmd.Path lacks the extension if the caller's path did
	}
	if err != nil || !isBatch(path) {
		return err
	}
	argv, err := ResolveNodeShim(path)
	if err != nil {
		return err
	}
	if argv[0] == path {
		return fmt.Errorf("cmd.exe would interpret an argument of the batch file %s: name the program that it starts instead", path)
	}
	cmd.Path = argv[0]
	cmd.Args = append(argv, cmd.Args[1:]...)
	return nil
}
