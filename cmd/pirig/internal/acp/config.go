package acp

import (
	"cmp"
	"context"
	"slices"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/pirig/pirig/internal/suggest"
	"github.com/pirig/pirig/wire"
)

// The ids of the config options.
const (
	optionModel = "model"
	optionLevel = "thinkingLevel"
)

// The keys of their _meta.
const (
	metaLevels    = "@automatalabs/agentprism"
	metaDiscovery = "@automatalabs/agentprism.modelDiscovery"
)

type piModel struct {
	Provider  string             `json:"provider"`
	ID        string             `json:"id"`
	Name      string             `json:"name"`
	Reasoning bool               `json:"reasoning"`
	Levels    map[string]*string `json:"thinkingLevelMap"`
}

// value returns the model's name in ACP, or "" for what pi reports when it has no model.
func (m piModel) value() string {
	if m.ID == "" || m.Provider == "unknown" && m.ID == "unknown" {
		return ""
	}
	return m.Provider + "/" + m.ID
}

// levels works out what a pi before 0.81 cannot be asked.
func (m piModel) levels() []string {
	return slices.DeleteFunc(slices.Clone(wire.ThinkingLevels), func(level string) bool {
		if !m.Reasoning {
			return level != "off"
		}
		if mapped, listed := m.Levels[level]; listed {
			return mapped == nil
		}
		return level == "xhigh" || level == "max"
	})
}

// A config is what a session has chosen, and what it can choose from.
type config struct {
	piState
	models []piModel
	levels []string
}

func (s *session) config(ctx context.Context) (c config, err error) {
	if c.piState, err = s.state(ctx); err != nil {
		return c, err
	}
	models, err := queryPiOptional[struct {
		Models []piModel `json:"models"`
	}](ctx, s, wire.CmdGetAvailableModels)
	if err != nil {
		return c, err
	}
	if c.models = models.Models; c.Model.value() != "" && c.find(c.Model.value()) < 0 {
		c.models = append(c.models, c.Model)
	}
	levels, err := queryPiOptional[struct {
		Levels []string `json:"levels"`
	}](ctx, s, wire.CmdGetAvailableThinkingLevels)
	if c.levels = levels.Levels; len(c.levels) == 0 {
		c.levels = c.Model.levels()
	}
	return c, err
}

func (c config) find(value string) int {
	return slices.IndexFunc(c.models, func(m piModel) bool { return m.value() == value })
}

func (c config) options(home piHome) []sdk.SessionConfigOption {
	models, levels := sdk.SessionConfigSelectOptionsUngrouped{}, sdk.SessionConfigSelectOptionsUngrouped{}
	for _, m := range c.models {
		models = append(models, sdk.SessionConfigSelectOption{Value: sdk.SessionConfigValueId(m.value()), Name: cmp.Or(m.Name, m.ID), Description: new(m.value())})
	}
	for _, level := range c.levels {
		levels = append(levels, sdk.SessionConfigSelectOption{Value: sdk.SessionConfigValueId(level), Name: level})
	}
	model := &sdk.SessionConfigOptionSelect{
		Id: optionModel, Name: "Model", Category: new(sdk.SessionConfigOptionCategoryModel),
		CurrentValue: sdk.SessionConfigValueId(c.Model.value()), Options: sdk.SessionConfigSelectOptions{Ungrouped: &models},
	}
	if patterns := home.ReadSettings(home.IsProjectTrusted()).Get("enabledModels").Array(); len(patterns) > 0 {
		model.Meta = meta(metaDiscovery, discover(patterns, c.models))
	}
	return []sdk.SessionConfigOption{{Select: model}, {Select: &sdk.SessionConfigOptionSelect{
		Id: optionLevel, Name: "Thinking level", Category: new(sdk.SessionConfigOptionCategoryThoughtLevel),
		CurrentValue: sdk.SessionConfigValueId(c.ThinkingLevel), Options: sdk.SessionConfigSelectOptions{Ungrouped: &levels},
		Meta: meta(metaLevels, struct {
			All []string `json:"recognizedValues"`
		}{wire.ThinkingLevels}),
	}}}
}

func (a *agent) SetSessionConfigOption(ctx context.Context, r sdk.SetSessionConfigOptionRequest) (response sdk.SetSessionConfigOptionResponse, _ error) {
	var id sdk.SessionId
	switch {
	case r.ValueId != nil:
		id = r.ValueId.SessionId
	case r.Boolean != nil:
		id = r.Boolean.SessionId
	}
	s, err := a.session(id)
	if err != nil {
		return response, err
	}
	if r.ValueId == nil {
		return response, newInvalidParamsError(kindConfigValue, "no option is a switch: %s and %s take a string", optionModel, optionLevel)
	}
	s.configuring.Lock()
	defer s.configuring.Unlock()
	c, err := s.config(ctx)
	if err == nil {
		err = s.set(ctx, c, string(r.ValueId.ConfigId), string(r.ValueId.Value))
	}
	if err == nil {
		c, err = s.config(ctx)
	}
	response.ConfigOptions = c.options(s.home)
	return response, convertError(err)
}

func (s *session) set(ctx context.Context, c config, option, value string) (err error) {
	switch model := c.find(value); {
	case option != optionModel && option != optionLevel:
		return newInvalidParamsError(kindConfigValue, "there is no option %q: use %s or %s", option, optionModel, optionLevel)
	case len(c.models) == 0 || option == optionLevel && c.Model.value() == "":
		return newInvalidParamsError(kindModel, "pi has no model: log in with pi, or set a provider's key")
	case option == optionModel && model < 0:
		var values []string
		for _, m := range c.models {
			values = append(values, m.value())
		}
		return newInvalidParamsError(kindModel, "there is no model %q: %s", value, suggest.Hint(value, values))
	case option == optionModel:
		_, err = s.pi.Call(ctx, wire.CmdSetModel, struct {
			Provider string `json:"provider"`
			ID       string `json:"modelId"`
		}{c.models[model].Provider, c.models[model].ID})
	case !slices.Contains(wire.ThinkingLevels, value) && !slices.Contains(c.levels, value):
		return newInvalidParamsError(kindConfigValue, "there is no thinking level %q: %s", value, suggest.Hint(value, wire.ThinkingLevels))
	default:
		_, err = s.pi.Call(ctx, wire.CmdSetThinkingLevel, struct {
			Level string `json:"level"`
		}{clamp(value, c.levels)})
	}
	return err
}

// clamp returns the lowest offered level that is not below the requested one, or else
// the highest. pi does the same, but a pi that does not know "max" takes it for "off".
func clamp(level string, offered []string) string {
	if slices.Contains(offered, level) {
		return level
	}
	for _, higher := range wire.ThinkingLevels[slices.Index(wire.ThinkingLevels, level):] {
		if slices.Contains(offered, higher) {
			return higher
		}
	}
	return offered[len(offered)-1]
}
