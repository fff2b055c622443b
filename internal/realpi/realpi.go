// Package realpi runs real pi without a key.
//
// [Install] fetches a release. [Start] gives it a scratch home whose only
// provider is a model on loopback that plays a scenario.
package realpi

import (
	"cmp"
	"context"
	_ "embed"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"

	"github.com/pirig/pirig/internal/provider"
	"github.com/pirig/pirig/internal/sys/safefile"
	"github.com/pirig/pirig/scenario"
	"github.com/pirig/pirig/wire"
)

//go:embed scenario.mjs
var scenarioExtension []byte

//go:embed common.mjs
var commonModule []byte

// inherited lists the only variables that a live pi gets from the caller, so no key can reach it.
var inherited = []string{"PATH", "LANG", "LC_ALL", "SystemRoot", "ComSpec", "PATHEXT", "ProgramFiles", "ProgramFiles(x86)"}

// Options adjusts [Start]. The zero value is the default.
type Options struct {
	Cwd       string // pi's working directory. Default: a scratch one
	Extension string // the source of a further extension to load
	NoModels  bool   // pi gets no provider, as for a user who has no key
	// OnRequest is called with each request to the model, before the response. Calls can be concurrent.
	OnRequest func(provider.Request)
}

// A Pi says how to start a pi that plays a scenario. Processes may be started
// one after another; they share the home and the scenario's turns.
type Pi struct {
	Argv    []string // the program and its first arguments; add "--mode", "rpc" and any others
	Env     []string // the whole environment
	Dir     string   // the working directory
	Home    string   // the scratch home
	Version string   // as in [Program]

	root   string
	model  *model
	server *http.Server
	served chan struct{}
}

// Start serves the scenario as a model and prepares a scratch home for prog. It
// starts no process. Close the result once pi has ended.
func Start(prog Program, s *scenario.Scenario, opts Options) (*Pi, error) {
	if key := findFakeOnlyKey(s); key != "" {
		return nil, fmt.Errorf("%s: real pi cannot play %q, which is for the fake only; remove it, or leave out --pi", cmp.Or(s.Path, "scenario"), key)
	}
	root, err := os.MkdirTemp("", "pirig-live-")
	if err != nil {
		return nil, err
	}
	p := &Pi{Version: prog.Version, root: root}
	if err := p.prepare(prog, s, opts); err != nil {
		return nil, errors.Join(err, p.Close())
	}
	return p, nil
}

// Close stops the model and removes the scratch directories.
func (p *Pi) Close() error {
	var err error
	if p.server != nil {
		err = p.server.Close()
		<-p.served
	}
	return errors.Join(err, os.RemoveAll(p.root))
}

func (p *Pi) prepare(prog Program, s *scenario.Scenario, opts Options) error {
	root, err := filepath.EvalSymlinks(p.root) // pi reports real paths
	if err != nil {
		return err
	}
	p.Home = filepath.Join(root, "home")
	work, tmp := filepath.Join(root, "work"), filepath.Join(p.Home, "tmp")
	agent, rig := filepath.Join(p.Home, ".pi", "agent"), filepath.Join(p.Home, "pirig")
	if err := errors.Join(os.MkdirAll(work, 0o700), os.MkdirAll(tmp, 0o700)); err != nil {
		return err
	}
	if p.Dir, err = filepath.Abs(cmp.Or(opts.Cwd, work)); err != nil {
		return err
	}
	if info, err := os.Stat(p.Dir); err != nil || !info.IsDir() {
		return fmt.Errorf("the working directory %s is not an existing directory", p.Dir)
	}

	p.Env = []string{
		"PI_OFFLINE=1", "PI_CODING_AGENT_DIR=" + agent, "HOME=" + p.Home, "USERPROFILE=" + p.Home,
		"TMPDIR=" + tmp, "TEMP=" + tmp, "TMP=" + tmp,
	}
	for _, name := range inherited {
		if value, ok := os.LookupEnv(name); ok {
			p.Env = append(p.Env, name+"="+value)
		}
	}
	if prog.codeCache != "" {
		p.Env = append(p.Env, "NODE_COMPILE_CACHE="+prog.codeCache)
	}

	p.Argv = slices.Clone(prog.Argv)
	load := func(name string, source []byte) error {
		path := filepath.Join(rig, name)
		p.Argv = slices.Clip(append(p.Argv, "-e", path))
		return safefile.Write(path, true, source)
	}
	err = errors.Join(
		load("scenario.mjs", scenarioExtension),
		safefile.Write(filepath.Join(rig, "common.mjs"), true, commonModule),
		writeJSON(filepath.Join(rig, commandsFile), s.Commands),
		writeJSON(filepath.Join(rig, callersFile), listCallers(s)),
		safefile.Write(filepath.Join(agent, "SYSTEM.md"), true, []byte(scenario.SystemPrompt)),
	)
	if err == nil && opts.Extension != "" {
		err = load("extra.mjs", []byte(opts.Extension))
	}
	if err != nil || opts.NoModels {
		return err
	}

	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	version, err := wire.ParseVersion(prog.Version)
	if err != nil { // a program that was given by its path
		version = wire.Newest
	}
	p.model = newModel(s, version, rig)
	p.model.onRequest = opts.OnRequest
	p.server, p.served = &http.Server{Handler: p.model}, make(chan struct{})
	go func() {
		defer close(p.served)
		_ = p.server.Serve(listener) // it always ends in an error, and pi reports a model that is gone
	}()
	origin := "http://" + listener.Addr().String()
	return errors.Join(writeMessagesFile(rig, s, origin), writeConfig(agent, s, origin+"/v1"))
}

// listCallers returns the names of the tools that have nested calls in s.
func listCallers(s *scenario.Scenario) (names []string) {
	var addCallers func([]scenario.Tool)
	addCallers = func(tools []scenario.Tool) {
		for _, tool := range tools {
			if len(tool.Calls) > 0 && !slices.Contains(names, tool.Name) {
				names = append(names, tool.Name)
			}
			addCallers(tool.Calls)
		}
	}
	for _, turn := range s.Turns {
		for _, reply := range turn.Replies {
			addCallers(reply.Tools)
		}
	}
	return names
}

// writeConfig writes pi's models.json and settings.json. Each provider gets baseURL,
// which for a built-in provider also redirects the models that pi itself lists.
func writeConfig(agent string, s *scenario.Scenario, baseURL string) error {
	type model struct {
		ID            string         `json:"id"`
		Name          string         `json:"name"`
		API           string         `json:"api"`
		Reasoning     bool           `json:"reasoning"`
		Input         []string       `json:"input"`
		ContextWindow int            `json:"contextWindow"`
		MaxTokens     int            `json:"maxTokens"`
		Cost          scenario.Price `json:"cost"`
	}
	type providerConfig struct {
		BaseURL string  `json:"baseUrl"`
		APIKey  string  `json:"apiKey"`
		Models  []model `json:"models"`
	}
	var names []string // pi lists models in the order of the file
	providers, models := map[string][]model{}, s.AllModels()
	for _, m := range models {
		input := []string{"text"}
		if m.Images {
			input = append(input, "image")
		}
		if providers[m.Provider] == nil {
			names = append(names, m.Provider)
		}
		providers[m.Provider] = append(providers[m.Provider], model{m.ID, m.Name, m.API, m.Reasoning, input, m.ContextWindow, m.MaxTokens, m.Cost})
	}
	file := []byte(`{"providers":{`)
	for _, name := range names {
		entry, err := wire.Marshal(providerConfig{baseURL, createAPIKey(), providers[name]})
		if err != nil {
			return err
		}
		file = fmt.Appendf(file, "%s:%s,", wire.Quote(name), entry)
	}
	settings := struct {
		scenario.Settings
		Provider  string `json:"defaultProvider"`
		Model     string `json:"defaultModel"`
		Transport string `json:"transport"` // the Codex API tries a WebSocket first by default
	}{s.AllSettings(), models[0].Provider, models[0].ID, "sse"}
	return errors.Join(
		safefile.Write(filepath.Join(agent, "models.json"), true, append(file[:len(file)-1], "}}"...)),
		writeJSON(filepath.Join(agent, "settings.json"), settings),
	)
}

// createAPIKey returns a placeholder that every API accepts. For the Codex API, pi reads an account id from it as from a JWT.
func createAPIKey() string {
	return "none." + base64.StdEncoding.EncodeToString([]byte(`{"https://api.openai.com/auth":{"chatgpt_account_id":"none"}}`)) + ".none"
}

func writeJSON(path string, v any) error {
	data, err := wire.Marshal(v)
	if err != nil {
		return err
	}
	return safefile.Write(path, true, data)
}

// WaitForHolds waits until count responses of the model have reached their hold, which no record shows.
// Only one goroutine may wait at a time.
func (p *Pi) WaitForHolds(ctx context.Context, count int) error {
	for int(p.model.holds.Load()) < count {
		select {
		case <-p.model.onHold:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return nil
}
