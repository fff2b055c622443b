package realpi

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/pirig/pirig/internal/fixture"
	"github.com/pirig/pirig/internal/pi/args"
	"github.com/pirig/pirig/internal/pi/record"
	"github.com/pirig/pirig/internal/sys/textfile"
	"github.com/pirig/pirig/internal/upstream"
	"github.com/pirig/pirig/wire"
)

// providersFile lists the providers that proxy.mjs enables at start-up, one a line.
const providersFile = "pirig-providers.txt"

// prepareAgentDirectory returns the agent directory of a proxied pi, which is always in the shim's home.
// If the client names its own, this one has links to its entries, except for the files that can hold credentials.
func prepareAgentDirectory(launch upstream.Launch) (string, error) {
	directory := filepath.Join(launch.Process.DefaultAgentDirectory, "real-pi")
	settings, models := encodeSettings(launch.Fixture), encodeModels(launch.Fixture.Models)
	if launch.Process.NamesAgentDirectory() {
		source := launch.Process.GetAgentDirectory()
		directory += "-" + hashText(source)
		if err := linkEntries(source, directory); err != nil {
			return "", err
		}
		settings = record.ApplyPatch(settings, readObject(filepath.Join(source, "settings.json")))
		models = record.ApplyPatch(copyModels(readObject(filepath.Join(source, "models.json"))), models)
	}
	if err := os.MkdirAll(directory, 0o700); err != nil {
		return "", err
	}
	// The Codex API tries a WebSocket first by default. pi migrates apiKeys to auth.json.
	settings = record.ApplyPatch(settings, `{"transport":"sse","apiKeys":null,"httpProxy":null}`)
	providers, err := os.OpenFile(filepath.Join(directory, providersFile), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return "", err
	}
	names := slices.DeleteFunc(listSelectedProviders(settings, launch.Process.Args), func(name string) bool {
		return gjson.Get(string(models), "providers."+gjson.Escape(name)).Exists()
	})
	_, err = providers.WriteString(strings.Join(append(names, ""), "\n"))
	return directory, errors.Join(err, providers.Close(),
		replaceFile(filepath.Join(directory, "settings.json"), settings), replaceFile(filepath.Join(directory, "models.json"), models))
}

// listSelectedProviders returns the providers that need a key when pi starts: the default one, and those that
// the patterns of --models and enabledModels name, which match only the models that have a key.
func listSelectedProviders(settings wire.Raw, commandLine args.CommandLine) []string {
	names := []string{wire.StringAt(string(settings), "defaultProvider")}
	patterns := strings.Split(commandLine.GetValue("models"), ",")
	for _, pattern := range gjson.Get(string(settings), "enabledModels").Array() {
		patterns = append(patterns, pattern.Str)
	}
	for _, pattern := range patterns {
		if name, _, hasProvider := strings.Cut(strings.TrimSpace(pattern), "/"); hasProvider {
			names = append(names, name)
		}
	}
	return names
}

// readObject returns the JSON object in a file, or an empty one if it is missing or malformed, which pi also ignores.
func readObject(path string) wire.Raw {
	if text, err := textfile.Read(path); err == nil && wire.IsRecord(strings.TrimSpace(text)) {
		return wire.Raw(strings.TrimSpace(text))
	}
	return "{}"
}

func linkEntries(source, directory string) error {
	if err := errors.Join(os.MkdirAll(filepath.Join(source, "sessions"), 0o700), os.MkdirAll(directory, 0o700)); err != nil {
		return err
	}
	entries, err := os.ReadDir(source)
	for _, entry := range entries {
		name := entry.Name()
		if strings.Contains(name, "auth") || strings.HasPrefix(name, "settings.json") || strings.HasPrefix(name, "models") || name == providersFile {
			continue
		}
		if linkErr := os.Symlink(filepath.Join(source, name), filepath.Join(directory, name)); !errors.Is(linkErr, fs.ErrExist) {
			err = errors.Join(err, linkErr)
		}
	}
	return err
}

func encodeSettings(f *fixture.Fixture) wire.Raw {
	return record.Merge(record.Encode(f.Settings), record.EncodeMember("defaultProvider", f.Model.Provider), record.EncodeMember("defaultModel", f.Model.ID))
}

// encodeProvider returns an entry of models.json with the placeholder URL and key.
func encodeProvider(name string, models []wire.Raw) wire.Raw {
	return record.EncodeMember(name, struct {
		BaseURL string     `json:"baseUrl"`
		APIKey  string     `json:"apiKey"`
		Models  []wire.Raw `json:"models,omitzero"`
	}{placeholderURL, createAPIKey(), models})
}

// modelKeys are the keys of a model in models.json that hold neither a credential nor a URL.
var modelKeys = []string{"id", "name", "api", "reasoning", "thinkingLevelMap", "input", "cost", "contextWindow", "maxTokens", "compat"}

// encodeModels returns a models.json that has models, in their order.
func encodeModels(models []*record.Model) wire.Raw {
	var names []string
	entries := map[string][]wire.Raw{}
	for _, model := range models {
		if !slices.Contains(names, model.Provider) {
			names = append(names, model.Provider)
		}
		entries[model.Provider] = append(entries[model.Provider], record.CopyMembers(model.Raw, modelKeys...))
	}
	providers := wire.Raw("{}")
	for _, name := range names {
		providers = record.ApplyPatch(providers, encodeProvider(name, entries[name]))
	}
	return record.EncodeMember("providers", providers)
}

// copyModels returns a models.json with the providers and models of the client's, without their URLs, keys and headers.
func copyModels(source wire.Raw) wire.Raw {
	providers := wire.Raw("{}")
	for name, entry := range gjson.Get(string(source), "providers").All() {
		var models []wire.Raw
		for _, model := range entry.Get("models").Array() {
			api := cmp.Or(record.CopyMembers(entry.Raw, "api"), "{}")
			models = append(models, record.ApplyPatch(api, record.CopyMembers(model.Raw, modelKeys...)))
		}
		providers = record.ApplyPatch(providers, encodeProvider(name.Str, models))
	}
	return record.EncodeMember("providers", providers)
}
