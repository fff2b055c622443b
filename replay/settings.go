package replay

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/pirig/pirig/internal/fixture"
	"github.com/pirig/pirig/internal/pi/args"
	"github.com/pirig/pirig/internal/pi/js"
	"github.com/pirig/pirig/internal/pi/record"
	"github.com/pirig/pirig/internal/sys/textfile"
	"github.com/pirig/pirig/replay/internal/session"
	"github.com/pirig/pirig/replay/internal/state"
	"github.com/pirig/pirig/wire"
)

// resolveInitialState applies settings.json and then the command line to the fixture's settings.
// It reports pi's diagnostics about both, and ends the process if there is an error.
func (l *launch) resolveInitialState(store *session.Store, first *session.Session) state.Config {
	c := state.Config{Store: store, Settings: l.fixture.Settings, Models: l.fixture.Models, DefaultModel: l.fixture.Model}
	c.Files = l.pi.ReadSettings(l.pi.IsProjectTrusted())
	applySettings(&c)
	extensionErrors := l.checkExtensions()
	diagnostics := slices.Concat(l.checkSettingsFiles(), l.checkUnknownFlags(), extensionErrors, l.selectScope(&c), l.selectModel(&c, len(first.Context) > 0))
	if provider, id, _ := first.GetSelection(); len(first.Context) > 0 && id != "" && c.ModelOverride == nil &&
		record.FindModel(c.Models, provider, id) == nil && store.Version.Has(wire.WarnsOfModelFallback) {
		diagnostics = append(diagnostics, args.Diagnostic{Message: "Could not restore model " + provider + "/" + id + ". Using " + c.DefaultModel.Provider + "/" + c.DefaultModel.ID})
	}
	if len(extensionErrors) > 0 {
		diagnostics[len(diagnostics)-1].Message += "\n" + `Hint: Start without extensions using "pi -ne".`
	}
	l.reportDiagnostics(diagnostics...)
	return c
}

// applySettings replaces the settings of c with those that c.Files has.
func applySettings(c *state.Config) {
	files, s := c.Files, &c.Settings
	s.ThinkingLevel = cmp.Or(files.Get("defaultThinkingLevel").Str, s.ThinkingLevel)
	s.SteeringMode = cmp.Or(files.Get("steeringMode").Str, files.Get("queueMode").Str, s.SteeringMode)
	s.FollowUpMode = cmp.Or(files.Get("followUpMode").Str, s.FollowUpMode)
	for path, setting := range map[string]**bool{"retry.enabled": &s.Retry.Enabled, "compaction.enabled": &s.Compaction.Enabled} {
		if value := files.Get(path); value.IsBool() {
			*setting = new(value.Bool())
		}
	}
	for path, setting := range map[string]**int{
		"retry.maxRetries": &s.Retry.MaxRetries, "retry.baseDelayMs": &s.Retry.BaseDelayMs,
		"compaction.reserveTokens": &s.Compaction.ReserveTokens, "compaction.keepRecentTokens": &s.Compaction.KeepRecentTokens,
	} {
		if value := files.Get(path); value.Type == gjson.Number {
			*setting = new(int(value.Int()))
		}
	}
	c.DefaultModel = cmp.Or(record.FindModel(c.Models, files.Get("defaultProvider").Str, files.Get("defaultModel").Str), c.DefaultModel)
}

// checkSettingsFiles returns pi's warnings about settings files that are not JSON.
func (l *launch) checkSettingsFiles() (warnings []args.Diagnostic) {
	var runtimeWarnings []args.Diagnostic
	for i, directory := range slices.Backward(l.pi.ListDirectories(true)) {
		path, scope := filepath.Join(directory, "settings.json"), []string{"project", "global"}[i]
		switch text, _ := textfile.Read(path); {
		case text == "" || gjson.Valid(text):
		case l.fixture.Version.Has(wire.SettingsWarningHasPath):
			warnings = append(warnings, args.Diagnostic{Message: "Invalid settings file " + path + ": " + js.SyntaxError(text)})
		default: // it reads the files once to find the session, and those that it trusts twice more
			warnings = append(warnings, args.Diagnostic{Message: "(startup session lookup, " + scope + " settings) " + js.SyntaxError(text)})
			if scope == "global" || l.pi.IsProjectTrusted() {
				runtimeWarnings = append(runtimeWarnings, args.Diagnostic{Message: "(runtime creation, " + scope + " settings) " + js.SyntaxError(text)})
			}
		}
	}
	return slices.Concat(warnings, runtimeWarnings, runtimeWarnings)
}

// checkUnknownFlags returns pi's error for the long flags that no extension can be assumed to define.
func (l *launch) checkUnknownFlags() []args.Diagnostic {
	mayHaveExtension := l.Config.getStrictness() != fixture.MatchAll || l.argv.HasFlag("extension")
	flags := slices.DeleteFunc(slices.Clone(l.argv.UnknownFlags), func(flag string) bool { return mayHaveExtension && !args.IsBuiltIn(flag) })
	switch len(flags) {
	case 0:
		return nil
	case 1:
		return []args.Diagnostic{{IsError: true, Message: "Unknown option: " + flags[0]}}
	}
	return []args.Diagnostic{{IsError: true, Message: "Unknown options: " + strings.Join(flags, ", ")}}
}

// checkExtensions returns pi's errors for the paths of --extension that do not exist.
func (l *launch) checkExtensions() (diagnostics []args.Diagnostic) {
	for _, source := range l.argv.GetValues("extension") {
		scheme, _, _ := strings.Cut(source, ":")
		if slices.Contains([]string{"npm", "git", "github", "http", "https", "ssh", "builtin", "file"}, scheme) {
			continue
		}
		path := l.pi.ResolvePath(source)
		if _, err := os.Stat(path); err != nil {
			diagnostics = append(diagnostics, args.Diagnostic{IsError: true, Message: `Failed to load extension "` + path + `": Extension path does not exist: ` + path})
		}
	}
	return diagnostics
}
