package acp

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/pirig/pirig/wire"
)

// A discovery is what pi's setting enabledModels picks from the available models.
type discovery struct {
	Source    string   `json:"source"`
	Preferred []string `json:"preferred"` // models, in the order of the patterns
	Unmatched []string `json:"unmatched"` // patterns
}

func discover(patterns []gjson.Result, models []piModel) discovery {
	d := discovery{"enabledModels", []string{}, []string{}}
	seen := map[string]bool{}
	for _, pattern := range patterns {
		matches := match(strings.ToLower(strings.TrimSpace(pattern.Str)), models)
		if len(matches) == 0 {
			d.Unmatched = append(d.Unmatched, pattern.String())
		}
		for _, m := range matches {
			if !seen[m.value()] {
				seen[m.value()], d.Preferred = true, append(d.Preferred, m.value())
			}
		}
	}
	return d
}

var dated = regexp.MustCompile(`-\d{8}$`)

// match follows pi's rules for a pattern in lower case: an exact name, else a glob,
// else a part of one model's id or name. A suffix such as ":high" does not count.
func match(pattern string, models []piModel) []piModel {
	where := func(test func(m piModel, full, id string) bool) []piModel {
		return slices.DeleteFunc(slices.Clone(models), func(m piModel) bool { return !test(m, strings.ToLower(m.value()), strings.ToLower(m.ID)) })
	}
	if pattern == "" {
		return nil
	}
	found := where(func(_ piModel, full, _ string) bool { return full == pattern })
	if len(found) == 0 {
		found = where(func(_ piModel, _, id string) bool { return id == pattern })
	}
	colon := strings.LastIndexByte(pattern, ':')
	switch isGlob := strings.ContainsAny(pattern, "*?["); {
	case len(found) > 0:
		return found
	case isGlob && colon >= 0 && slices.Contains(wire.ThinkingLevels, pattern[colon+1:]):
		return match(pattern[:colon], models)
	case isGlob:
		return where(func(_ piModel, full, id string) bool { return glob(pattern, full) || glob(pattern, id) })
	}
	found = where(func(m piModel, _, id string) bool {
		part := strings.TrimPrefix(pattern, strings.ToLower(m.Provider)+"/")
		return strings.Contains(id, part) || strings.Contains(strings.ToLower(m.Name), part)
	})
	if len(found) == 0 {
		return match(pattern[:max(colon, 0)], models)
	}
	// An alias comes before a dated release, and then the last in the alphabet.
	isDated := func(m piModel) int { return len(dated.FindString(m.ID)) }
	return []piModel{slices.MaxFunc(found, func(a, b piModel) int { return cmp.Or(isDated(b)-isDated(a), strings.Compare(a.ID, b.ID)) })}
}

// glob is [path.Match], in which a last "**" also spans slashes.
func glob(pattern, name string) bool {
	if strings.HasSuffix(pattern, "/**") || pattern == "**" {
		parts := strings.Split(name, "/")
		name = strings.Join(parts[:min(len(parts), strings.Count(pattern, "/")+1)], "/")
	}
	ok, _ := path.Match(strings.ReplaceAll(pattern, "[!", "[^"), name) // a broken pattern matches nothing
	return ok
}
