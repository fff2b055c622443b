// Package executable finds the command that starts pi.
package executable

import (
	"fmt"
	"os/exec"
	"path/filepath"

	"github.com/pirig/pirig/internal/sys/child"
)

// EnvVariable is the environment variable that names pi's executable.
const EnvVariable = "AGENTPROTO_PI_BIN"

// FindCommand returns the command that starts the pi named by a path or by a name on PATH.
//
// On Windows npm installs pi.cmd, whose arguments cmd.exe would interpret. The
// result is then what the batch file starts: node and a script, or an executable.
func FindCommand(name string) ([]string, error) {
	path, err := exec.LookPath(name)
	if err == nil {
		path, err = filepath.Abs(path) // the child may have another working directory
	}
	if err != nil {
		return nil, fmt.Errorf("cannot find pi (install it, or name it in %s): %w", EnvVariable, err)
	}
	return child.ResolveNodeShim(path)
}
