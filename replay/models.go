package replay

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/pirig/pirig/internal/pi/args"
	"github.com/pirig/pirig/internal/pi/record"
	"github.com/pirig/pirig/replay/internal/state"
	"github.com/pirig/pirig/wire"
)

// splitLevel separates a suffix such as :high from a model pattern. level is "" if there is none.
func splitLevel(pattern string, version wire.Version) (name, level string) {
	if name, level, hasSuffix := strings.CutLast(pattern, ":"); hasSuffix && slices.Contains(record.GetThinkingLevels(version), level) {
		return name, level
	}
	return pattern, ""
}

// selectScope reads --models, or else the setting enabledModels.
func (l *launch) selectScope(c *state.Config) (diagnostics []args.Diagnostic) {
	patterns := args.SplitList(l.argv.GetValue("models"))
	if !l.argv.HasFlag("models") {
		for pattern := range c.Files.Get("enabledModels").Values() {
			patterns = append(patterns, pattern.Str)
		}
	}
	c.ScopeLevels = map[*record.Model]string{}
	for _, pattern := range patterns {
		name, level := splitLevel(pattern, c.Store.Version)
		matches := slices.DeleteFunc(slices.Clone(c.Models), func(m *record.Model) bool {
			matchesFullName, _ := path.Match(strings.ToLower(name), strings.ToLower(m.Provider+"/"+m.ID))
			matchesID, _ := path.Match(strings.ToLower(name), strings.ToLower(m.ID))
			return !matchesFullName && !matchesID
		})
		if model, _, _ := findModel(c.Models, "", name); len(matches) == 0 && model != nil {
			matches = append(matches, model)
		} else if len(matches) == 0 {
			diagnostics = append(diagnostics, args.Diagnostic{Message: `No models match pattern "` + pattern + `"`})
		}
		for _, model := range matches {
			if !slices.Contains(c.ModelScope, model) {
				c.ModelScope, c.ScopeLevels[model] = append(c.ModelScope, model), level
			}
		}
	}
	return diagnostics
}

// selectModel reads --provider, --model and --thinking. isResumed means that the session has messages.
func (l *launch) selectModel(c *state.Config, isResumed bool) (diagnostics []args.Diagnostic) {
	addDiagnostic := func(isError bool, message string) {
		diagnostics = append(diagnostics, args.Diagnostic{IsError: isError, Message: message})
	}
	provider := l.argv.GetValue("provider")
	name, level := splitLevel(l.argv.GetValue("model"), c.Store.Version)
	if name == "" && provider != "" && c.Store.Version.Has(wire.ProviderNeedsModel) {
		addDiagnostic(true, "--provider requires --model (for example: --provider "+provider+" --model <pattern>)")
	}
	models := append([]*record.Model{c.DefaultModel}, c.Models...)
	switch model, provider, id := findModel(models, provider, name); {
	case name == "" && len(c.ModelScope) > 0 && !isResumed:
		c.DefaultModel = c.ModelScope[max(slices.IndexFunc(c.ModelScope, func(m *record.Model) bool { return m.Is(c.DefaultModel.Provider, c.DefaultModel.ID) }), 0)]
		level = c.ScopeLevels[c.DefaultModel]
	case name == "":
	case model != nil:
		c.ModelOverride = model
	case provider == "":
		addDiagnostic(true, `Model "`+name+`" not found. Use --list-models to see available models.`)
	default: // real pi knows hundreds of models that no fixture lists
		c.ModelOverride = c.DefaultModel.CopyAs(provider, id)
		if hasProvider(models, provider) {
			addDiagnostic(false, `Model "`+id+`" not found for provider "`+provider+`". Using custom model id.`)
		} else {
			c.Models = append(c.Models, c.ModelOverride)
		}
	}
	c.LevelOverride = cmp.Or(l.argv.GetValue("thinking"), level)
	if l.argv.GetValue("api-key") != "" && c.ModelOverride == nil && (len(c.ModelScope) == 0 || isResumed) {
		addDiagnostic(true, "--api-key requires a model to be specified via --model, --provider/--model, or --models")
	}
	return diagnostics
}

func hasProvider(models []*record.Model, provider string) bool {
	return slices.ContainsFunc(models, func(m *record.Model) bool { return strings.EqualFold(m.Provider, provider) })
}

// findModel returns the model that has name as its id or in its id or name, or nil.
// It also returns the provider and the id, which name may give as provider/id.
func findModel(models []*record.Model, provider, name string) (_ *record.Model, _, id string) {
	find := func(match func(*record.Model) bool) *record.Model {
		for _, m := range models {
			if (provider == "" || strings.EqualFold(m.Provider, provider)) && match(m) {
				return m
			}
		}
		return nil
	}
	hasID := func(m *record.Model) bool { return strings.EqualFold(m.ID, name) }
	if prefix, rest, hasPrefix := strings.Cut(name, "/"); hasPrefix && find(hasID) == nil && (provider == "" || strings.EqualFold(prefix, provider)) {
		provider, name = prefix, rest
	}
	containsName := func(m *record.Model) bool {
		return strings.Contains(strings.ToLower(m.ID+"\n"+m.Name), strings.ToLower(name))
	}
	return cmp.Or(find(hasID), find(containsName)), provider, name
}

// formatModelList returns the table of --list-models.
func formatModelList(models []*record.Model, search string) string {
	rows := [][]string{}
	yesNo := map[bool]string{true: "yes", false: "no"}
	for _, m := range models {
		if matchesFuzzily(m.Provider+" "+m.ID, search) {
			rows = append(rows, []string{m.Provider, m.ID, formatTokenCount(m.ContextWindow), formatTokenCount(m.MaxTokens), yesNo[m.Reasoning], yesNo[slices.Contains(m.Input, "image")]})
		}
	}
	if len(rows) == 0 {
		return `No models matching "` + search + `"`
	}
	slices.SortFunc(rows, slices.Compare)
	rows = slices.Insert(rows, 0, []string{"provider", "model", "context", "max-out", "thinking", "images"})
	for column := range rows[0] {
		widest := slices.MaxFunc(rows, func(a, b []string) int { return len(a[column]) - len(b[column]) })[column]
		for _, row := range rows {
			row[column] += strings.Repeat(" ", len(widest)-len(row[column]))
		}
	}
	lines := make([]string, len(rows))
	for i, row := range rows {
		lines[i] = strings.Join(row, "  ")
	}
	return strings.Join(lines, "\n")
}

// matchesFuzzily is pi's loose search: each word's letters occur in text, in their order.
func matchesFuzzily(text, search string) bool {
	for _, word := range strings.FieldsFunc(strings.ToLower(search), func(r rune) bool { return r == ' ' || r == '/' }) {
		rest := strings.ToLower(text)
		for _, letter := range word {
			var found bool
			if _, rest, found = strings.Cut(rest, string(letter)); !found {
				return false
			}
		}
	}
	return true
}

func formatTokenCount(n int) string {
	unit, suffix := 1, ""
	if n >= 1e6 {
		unit, suffix = 1e6, "M"
	} else if n >= 1e3 {
		unit, suffix = 1e3, "K"
	}
	return strconv.FormatFloat(float64(n)/float64(unit), 'f', min(n%unit, 1), 64) + suffix
}
