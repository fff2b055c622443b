package conform

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pirig/pirig/internal/sandbox"
	"github.com/pirig/pirig/internal/scrub"
	"github.com/pirig/pirig/internal/shim"
	"github.com/pirig/pirig/scenario"
)

// A workspace is the scratch directory of a whole run, with what its cases share.
type workspace struct {
	dir     string
	fake    string   // on the same file system as the cases, so that each gets a link to it
	env     []string // what every adapter inherits
	command []string // with the program resolved
}

func newWorkspace(opts *Options) (s *workspace, err error) {
	s = &workspace{env: inherited(os.Environ()), command: slices.Clone(opts.Command)}
	if s.command[0], err = findProgram(s.command[0], opts.Self); err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "pirig-conform-")
	if err != nil {
		return nil, err
	}
	if s.dir, err = filepath.Abs(dir); err == nil {
		s.fake = shim.Binary(s.tools())
		err = errors.Join(shim.Write(s.tools(), opts.Self, shim.Settings{}), s.writeScripts(), s.writeNpm())
	}
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	return s, nil
}

// findProgram resolves the adapter before PATH is changed. A bare pi is the fake, never the real one.
func findProgram(name, self string) (string, error) {
	if name == "pi" {
		return "{pi}", nil
	} else if strings.HasPrefix(name, "{pi") {
		return name, nil
	}
	path, err := exec.LookPath(name)
	switch {
	case err == nil:
		return path, nil
	case name == "pirig": // as under "go run"
		return self, nil
	}
	return "", fmt.Errorf("cannot run the adapter: %w; pass the program and each of its arguments as separate arguments after --", err)
}

func (s *workspace) tools() string { return filepath.Join(s.dir, "tools") }

func (s *workspace) fixture(api string, toolCount int) string {
	return filepath.Join(s.dir, fmt.Sprintf("%s-%d.json", api, toolCount))
}

func (s *workspace) writeScripts() error {
	for _, api := range scenario.APIs {
		for toolCount := range len(scriptedCalls) + 1 {
			data, err := script(api, toolCount)
			if err == nil {
				err = os.WriteFile(s.fixture(api, toolCount), data, 0o600)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// writeNpm puts a stand-in before npm, which some adapters ask for pi's latest version. Other uses reach the real npm, offline.
func (s *workspace) writeNpm() error {
	const refusal = "npm: pirig conform keeps adapters from the registry"
	sh := "#!/bin/sh\ncase $1 in view | v | info | show | outdated) ;; *) %s ;; esac\necho '" + refusal + "' >&2\nexit 1\n"
	batch := "@if not \"%%1\"==\"view\" %s\r\n@echo " + refusal + " 1>&2\r\n@exit /b 1\r\n"
	passSh, passBatch := ":", "rem"
	if npm, err := exec.LookPath("npm"); err == nil {
		passSh, passBatch = "exec "+shellQuote(npm)+` "$@"`, `"`+npm+`" %*`
	}
	return errors.Join(
		os.WriteFile(filepath.Join(s.tools(), "npm"), fmt.Appendf(nil, sh, passSh), 0o755),
		os.WriteFile(filepath.Join(s.tools(), "npm.cmd"), fmt.Appendf(nil, batch, passBatch), 0o755),
	)
}

// withheld starts the names of variables that hold settings of pi, of the fake or of a provider, or point to the real home.
var withheld = []string{"PI_", "FAKEPI_", "XDG_", "AWS_", "AZURE_", "ANTHROPIC_", "OPENAI_", "GOOGLE_", "GCLOUD_"}

// toolHomes says where toolchains keep their programs and caches under the home, which "go run" or "npx" must still find.
var toolHomes = [][2]string{
	{"GOPATH", "go"}, {"CARGO_HOME", ".cargo"}, {"RUSTUP_HOME", ".rustup"}, {"npm_config_cache", ".npm"}, {"PYTHONUSERBASE", ".local"},
	{"PYENV_ROOT", ".pyenv"}, {"ASDF_DATA_DIR", ".asdf"}, {"VOLTA_HOME", ".volta"}, {"MISE_DATA_DIR", ".local/share/mise"},
}

// inherited returns the environment without keys, and with toolchains pointed at their usual directories.
func inherited(environ []string) []string {
	var env []string
	keep := func(name, path string) {
		if _, err := os.Stat(path); err == nil {
			env = append(env, name+"="+path)
		}
	}
	if home, err := os.UserHomeDir(); err == nil {
		for _, tool := range toolHomes {
			keep(tool[0], filepath.Join(home, tool[1]))
		}
	}
	if cache, err := os.UserCacheDir(); err == nil {
		keep("GOCACHE", filepath.Join(cache, "go-build"))
		keep("UV_CACHE_DIR", filepath.Join(cache, "uv"))
	}
	if config, err := os.UserConfigDir(); err == nil {
		keep("GOENV", filepath.Join(config, "go", "env"))
	}
	for _, entry := range environ {
		name, _, _ := strings.Cut(entry, "=")
		if !scrub.IsSecretName(name) && !slices.ContainsFunc(withheld, func(prefix string) bool { return strings.HasPrefix(name, prefix) }) {
			env = append(env, entry)
		}
	}
	return append(env, "PI_OFFLINE=1", "npm_config_offline=true", "npm_config_update_notifier=false")
}

// adapterCommand returns the adapter for one case. It runs in the caller's working directory.
func (s *workspace) adapterCommand(c Case, home string, piSandbox *sandbox.Sandbox) (*exec.Cmd, error) {
	path, pathErr := sandbox.PrependPath(s.tools(), os.Getenv("PATH"))
	pi, path, err := locatePi(c, piSandbox, path)
	if err = cmp.Or(pathErr, err); err != nil {
		return nil, err
	}
	fill := strings.NewReplacer(promptField, firstPrompt, "{pi}", pi, "{pi.js}", piSandbox.Script())
	var argv []string
	for _, arg := range s.command {
		argv = append(argv, fill.Replace(arg))
	}
	cmd := exec.Command(argv[0], argv[1:]...)
	piVariables, err := piSandbox.GetEnvWithPi(pi, path)
	cmd.Env = slices.Concat(s.env, []string{"HOME=" + home, "USERPROFILE=" + home}, piVariables)
	return cmd, err
}

const promptField = "{prompt}"

// shellQuote makes text one word of a POSIX shell.
func shellQuote(text string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./:,@%+"
	if text != "" && strings.Trim(text, plain) == "" {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
