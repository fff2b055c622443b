package acp

import (
	"path/filepath"
	"slices"
	"testing"

	"github.com/pirig/pirig/wire"
)

func TestPatternsPickModelsAsInPi(t *testing.T) {
	models := []piModel{
		{Provider: "a", ID: "sun-4"}, {Provider: "a", ID: "sun-5-20260101"}, {Provider: "a", ID: "sun-3", Name: "Old Star"},
		{Provider: "b", ID: "moon:8b"}, {Provider: "hub", ID: "a/sun-4"},
	}
	for pattern, expected := range map[string][]string{
		"a/sun-4": {"a/sun-4"}, "sun-3:high": {"a/sun-3"}, "moon:8b": {"b/moon:8b"}, "a/sun": {"a/sun-4"}, "star": {"a/sun-3"},
		"sun-[34]:low": {"a/sun-4", "a/sun-3"}, "hub/*": nil, "hub/**": {"hub/a/sun-4"}, "mars": nil, "[": nil, "": nil,
	} {
		var actual []string
		for _, m := range match(pattern, models) {
			actual = append(actual, m.value())
		}
		if !slices.Equal(actual, expected) {
			t.Errorf("%q picks %q, expected %q", pattern, actual, expected)
		}
	}
}

func TestEnabledModelsComeFromTheSettingsThatPiUses(t *testing.T) {
	pi := fakePi(t)
	p := serve(t, Options{Pi: pi})
	home := newPiHome(Options{Pi: pi}, p.cwd)
	expect := func(expected string) {
		t.Helper()
		if actual := p.call("session/new", p.formatOpenParams()).Get("configOptions.0._meta").Map()[metaDiscovery].Raw; actual != expected {
			t.Errorf("actual %s, expected %s", actual, expected)
		}
	}
	expect("")
	writeFile(t, filepath.Join(home.GetAgentDirectory(), "settings.json"), `{"enabledModels":["BASIC","gone","lab/*"]}`)
	writeFile(t, filepath.Join(p.cwd, ".pi", "settings.json"), `{"enabledModels":["think"]}`)
	expect(`{"source":"enabledModels","preferred":["lab/basic","lab/thinker"],"unmatched":["gone"]}`)
	writeFile(t, filepath.Join(home.GetAgentDirectory(), "trust.json"), `{`+wire.Quote(filepath.Dir(home.Cwd))+`:true}`)
	expect(`{"source":"enabledModels","preferred":["lab/thinker"],"unmatched":[]}`)
}

func TestAnOldPisLevelsFollowTheModelsMap(t *testing.T) {
	levels := piModel{Reasoning: true, Levels: map[string]*string{"off": nil, "low": nil, "xhigh": new("x")}}.levels()
	if expected := []string{"minimal", "medium", "high", "xhigh"}; !slices.Equal(levels, expected) {
		t.Errorf("the levels are %q, expected %q", levels, expected)
	}
	for level, expected := range map[string]string{"off": "minimal", "low": "medium", "high": "high", "max": "xhigh"} {
		if actual := clamp(level, levels); actual != expected {
			t.Errorf("%s is clamped to %s, expected %s", level, actual, expected)
		}
	}
}
