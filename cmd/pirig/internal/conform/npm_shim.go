package conform

import (
	"path/filepath"
	"runtime"

	"github.com/pirig/pirig/internal/sandbox"
	"github.com/pirig/pirig/internal/shim"
	"github.com/pirig/pirig/replay/fault"
)

// npmShimCase is the plain turn on a pi that has only npm's launchers.
var npmShimCase = Case{Name: "npm-shim", Group: fault.Process, About: "is installed by npm on Windows: pi.cmd, and no pi.exe"}

const rightNpmShim = `On Windows npm installs pi.cmd and no pi.exe. Node's spawn("pi") fails with ENOENT, and spawn("pi.cmd") with EINVAL: ` +
	"start pi.cmd through cmd.exe, as cross-spawn does, or run the script that it names with node."

// getNpmShimSkipReason returns the reason why [npmShimCase] cannot run on this machine, or "".
func getNpmShimSkipReason() string {
	if runtime.GOOS != "windows" {
		return "npm installs pi as a batch file only on Windows"
	}
	if shim.FindStandaloneExecutable("") != "" {
		return "PATH has a pi.exe, which an npm install lacks"
	}
	return ""
}

// locatePi returns the path of pi that the adapter is given in c, and its PATH after the shim directory.
// On Windows every other case has pi.exe on PATH, so that an adapter that needs it fails [npmShimCase] alone.
func locatePi(c Case, piSandbox *sandbox.Sandbox, inheritedPath string) (pi, path string, err error) {
	switch {
	case runtime.GOOS != "windows":
		return piSandbox.Pi(), inheritedPath, nil
	case c.Name == npmShimCase.Name:
		return shim.BatchFile(piSandbox.Bin), inheritedPath, nil
	}
	path, err = sandbox.PrependPath(filepath.Dir(piSandbox.Pi()), inheritedPath)
	return piSandbox.Pi(), path, err
}
