package realpi

import (
	"cmp"
	"context"
	"crypto/sha256"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/pirig/pirig/internal/pi/executable"
	"github.com/pirig/pirig/internal/pi/record"
	"github.com/pirig/pirig/internal/provider"
	"github.com/pirig/pirig/internal/sys/safefile"
	"github.com/pirig/pirig/internal/upstream"
	"github.com/pirig/pirig/scenario"
	"github.com/pirig/pirig/wire"
)

//go:embed proxy.mjs
var proxyExtension []byte

// placeholderURL is the base URL of every provider in use. proxy.mjs redirects its requests, and fetch refuses port 1.
const placeholderURL = "http://127.0.0.1:1/v1"

// A Proxied is a real pi that is ready to run behind the proxy. A shim stores it as JSON.
type Proxied struct {
	Argv      []string `json:"argv"`
	Version   string   `json:"version"`
	CodeCache string   `json:"codeCache"`
	Extension string   `json:"extension"` // the path of proxy.mjs
}

// PrepareProxied returns the pi that spec names, as for [Find].
func PrepareProxied(ctx context.Context, spec string, progress io.Writer) (*Proxied, error) {
	program, err := Find(ctx, spec, progress)
	if err == nil && program.Version == "" {
		program.Argv, err = executable.FindCommand(program.Argv[0])
	}
	root, cacheErr := cacheDir()
	if err := cmp.Or(err, cacheErr); err != nil {
		return nil, err
	}
	// pi caches an extension's compiled form by its path, so the path depends only on the content.
	directory := filepath.Join(filepath.Dir(root), "extension", hashText(string(proxyExtension)+string(commonModule)))
	p := &Proxied{Argv: program.Argv, Version: program.Version, CodeCache: program.codeCache, Extension: filepath.Join(directory, "pirig.ts")}
	err = ensure(ctx, directory, "the extension", io.Discard, func(into string) error {
		// pi resolves an import of its own package only in a file that it compiles.
		return errors.Join(safefile.Write(filepath.Join(into, "pirig.ts"), true, proxyExtension), safefile.Write(filepath.Join(into, "common.mjs"), true, commonModule))
	})
	if err == nil && p.Version == "" {
		p.Version, err = readVersion(ctx, p.Argv)
	}
	return p, err
}

func hashText(text string) string { return fmt.Sprintf("%.6x", sha256.Sum256([]byte(text))) }

func readVersion(ctx context.Context, argv []string) (string, error) {
	directory, err := os.MkdirTemp("", "pirig-version-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(directory)
	cmd := exec.CommandContext(ctx, argv[0], append(slices.Clone(argv[1:]), "--version")...)
	cmd.Env = append(removeCredentials(os.Environ()), "PI_OFFLINE=1", "PI_CODING_AGENT_DIR="+directory)
	output, err := cmd.Output()
	version := strings.TrimSpace(string(output))
	if _, parseErr := wire.ParseVersion(version); err != nil || parseErr != nil {
		return "", fmt.Errorf("%s is not pi: expected a version, but its output is %s: %w", cmd, record.Abbreviate(version), cmp.Or(err, parseErr))
	}
	return version, nil
}

// removeCredentials returns env without providers' credentials, HTTP proxies and the settings of the fake.
func removeCredentials(env []string) []string {
	pattern := regexp.MustCompile(`(?i)^(\w*_API_KEY|\w*_OAUTH_TOKEN|(AWS|AZURE_OPENAI|ANTHROPIC|OPENAI|CLOUDFLARE|GOOGLE_CLOUD|FAKEPI)_\w*|` +
		`GOOGLE_APPLICATION_CREDENTIALS|GCLOUD_PROJECT|COPILOT_GITHUB_TOKEN|HF_TOKEN|(HTTPS?|ALL|NO)_PROXY)=`)
	return slices.DeleteFunc(slices.Clone(env), pattern.MatchString)
}

// extensionConfig is the value of PIRIG_PROXY, which proxy.mjs reads.
type extensionConfig struct {
	Port          int      `json:"port"`
	Token         string   `json:"token"`
	PathSuffixes  []string `json:"pathSuffixes"`
	APIs          []string `json:"apis"`
	APIKey        string   `json:"apiKey"`
	BaseURL       string   `json:"baseUrl"`
	ProvidersFile string   `json:"providersFile"`
}

// CreateCommand implements [upstream.Pi.CreateCommand]. The loopback model runs until this process exits.
func (p *Proxied) CreateCommand(launch upstream.Launch) (*exec.Cmd, error) {
	commandLine := launch.Process.Args
	if !commandLine.StartsSession() && !commandLine.HasFlag("help", "list-models", "export") {
		return nil, &upstream.UnsupportedError{Feature: "pi " + launch.Argv[0], Reason: "it would use the network or credentials"}
	}
	agentDirectory, err := prepareAgentDirectory(launch)
	if err != nil {
		return nil, err
	}
	config := extensionConfig{APIs: scenario.APIs, APIKey: createAPIKey(), BaseURL: placeholderURL, ProvidersFile: filepath.Join(agentDirectory, providersFile)}
	for api := range provider.All() {
		config.PathSuffixes = append(config.PathSuffixes, api.GetPathSuffix())
	}
	if config.Port, config.Token, err = startLoopback(launch); err != nil {
		return nil, err
	}
	argv := slices.Clone(launch.Argv)
	for _, option := range commandLine.FindOptions("api-key", "agent-dir") {
		argv[option.ValueIndex] = map[string]string{"api-key": config.APIKey, "agent-dir": agentDirectory}[option.Name]
	}
	cmd := exec.Command(p.Argv[0], slices.Concat(p.Argv[1:], []string{"-e", p.Extension}, argv)...)
	cmd.Env = append(removeCredentials(launch.Process.Env),
		"PI_OFFLINE=1", "NO_PROXY=*", "PI_CODING_AGENT_DIR="+agentDirectory, "PIRIG_PROXY="+string(record.Encode(config)))
	cmd.Env = append(cmd.Env, "CLOUDFLARE_ACCOUNT_ID=none", "CLOUDFLARE_GATEWAY_ID=none") // a key is not enough for these providers
	if p.CodeCache != "" && launch.Process.Env.Get("NODE_COMPILE_CACHE") == "" {
		cmd.Env = append(cmd.Env, "NODE_COMPILE_CACHE="+p.CodeCache)
	}
	return cmd, nil
}

// replaceFile writes a file atomically, because another process of the shim may be reading it.
func replaceFile(path string, content wire.Raw) error {
	if old, err := os.ReadFile(path); err == nil && string(old) == string(content) {
		return nil
	}
	return safefile.Write(path, true, []byte(content))
}
