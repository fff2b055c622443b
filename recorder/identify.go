package recorder

import (
	"cmp"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/pirig/pirig/wire"
)

// identify returns the directory of pi's package and pi's version, each "" if it is not known.
func identify(ctx context.Context, o Options) (installDir, version string) {
	for _, program := range o.Command {
		if path, err := exec.LookPath(program); err == nil {
			program = path
		}
		if installDir, version = findPackage(program); installDir != "" {
			break
		}
	}
	if version = cmp.Or(o.Version, version); version != "" {
		return installDir, version
	}
	// A wrapper or a stand-in. Asking real pi would cost as much as starting it.
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	cmd := o.command(ctx, "--version")
	cmd.WaitDelay = grace
	out, _ := cmd.Output()
	for line := range strings.Lines(string(out)) {
		if _, err := wire.ParseVersion(strings.TrimSpace(line)); err == nil {
			return installDir, strings.TrimSpace(line)
		}
	}
	return installDir, ""
}

// findPackage looks for the package.json of the pi that a program file belongs to.
func findPackage(program string) (dir, version string) {
	program, err := filepath.EvalSymlinks(program)
	if err != nil {
		return "", ""
	}
	dir, _ = filepath.Abs(program)
	for range 3 { // the deepest is dist/bundle/cli.js
		dir = filepath.Dir(dir)
		if data, err := os.ReadFile(filepath.Join(dir, "package.json")); err == nil && strings.HasSuffix(gjson.GetBytes(data, "name").Str, "/pi-coding-agent") {
			return dir, gjson.GetBytes(data, "version").Str
		}
	}
	return "", ""
}
