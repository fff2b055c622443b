package realpi

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pirig/pirig/internal/sys/lazyregexp"
	"github.com/pirig/pirig/internal/sys/safefile"
)

// registrySetting matches the npm settings that say how to reach a registry and
// which releases to trust. All others describe a project or the parent command.
var registrySetting = lazyregexp.New(`^(//.*|@.*|-auth.*|registry|replace-registry-host|(https-|no)?proxy|ca|cafile|cert|key|strict-ssl|` +
	`local-address|maxsockets|fetch-.*|cache|(prefer-)?offline|prefer-online|(user|global)config|prefix|before|min-release-age.*)$`)

// runNPM runs npm in directory, which must contain a package.json, and returns its stdout.
// No setting of the caller's project applies.
func runNPM(ctx context.Context, directory string, args ...string) ([]byte, error) {
	var stderr bytes.Buffer
	// --workspaces=false stops the search for a project in the parent directories.
	cmd := exec.CommandContext(ctx, "npm", append(args, "--workspaces=false", "--loglevel=error")...)
	cmd.Dir = directory
	cmd.Env = removeProjectSettings(cmd.Environ())
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("npm %s: %w\n%s", args[0], err, bytes.TrimSpace(stderr.Bytes()))
	}
	return out, err
}

// removeProjectSettings removes the npm_config_* variables that `npm test` exports
// from its flags and from the project's .npmrc.
func removeProjectSettings(env []string) []string {
	var projectSettings []npmSetting
	if project := os.Getenv("npm_config_local_prefix"); project != "" {
		npmrc, _ := os.ReadFile(filepath.Join(project, ".npmrc")) // the file is optional
		for line := range strings.Lines(os.ExpandEnv(string(npmrc))) {
			projectSettings = append(projectSettings, parseNPMSetting(line))
		}
	}
	return slices.DeleteFunc(env, func(variable string) bool {
		setting := parseNPMSetting(variable)
		key, isNPM := strings.CutPrefix(setting.key, "npm-config-")
		setting.key = key
		return isNPM && (!registrySetting().MatchString(key) || slices.Contains(projectSettings, setting))
	})
}

// An npmSetting is normalized, so that a variable equals the .npmrc line that it came from.
type npmSetting struct{ key, value string }

func parseNPMSetting(assignment string) npmSetting {
	key, value, _ := strings.Cut(assignment, "=")
	return npmSetting{strings.ReplaceAll(strings.ToLower(strings.TrimSpace(key)), "_", "-"), strings.Trim(value, " \t\r\n\"'/")}
}

func createEmptyProject(directory string) error {
	return safefile.Write(filepath.Join(directory, "package.json"), true, []byte(`{"private":true}`))
}
