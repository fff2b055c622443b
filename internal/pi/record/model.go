package record

import (
	"slices"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/pirig/pirig/scenario"
	"github.com/pirig/pirig/wire"
)

// A Model is one of pi's models: its JSON, and the fields that pi's logic reads.
type Model struct {
	Raw wire.Raw `json:"-"`

	ID            string         `json:"id"`
	Name          string         `json:"name"`
	API           string         `json:"api"`
	Provider      string         `json:"provider"`
	BaseURL       string         `json:"baseUrl"`
	Reasoning     bool           `json:"reasoning"`
	Input         []string       `json:"input"`
	Cost          scenario.Price `json:"cost"`
	ContextWindow int            `json:"contextWindow"`
	MaxTokens     int            `json:"maxTokens"`
}

// ParseModel reads a model. A field that is absent or has the wrong type is zero.
func ParseModel(raw string) *Model {
	// This is on the path to the first response, where the JSON library's analysis of the type would cost more than the lookups.
	fields := gjson.Parse(raw).Map()
	price := fields["cost"]
	m := &Model{
		Raw: wire.Raw(raw), ID: fields["id"].Str, Name: fields["name"].Str, API: fields["api"].Str, Provider: fields["provider"].Str,
		BaseURL: fields["baseUrl"].Str, Reasoning: fields["reasoning"].Bool(), ContextWindow: int(fields["contextWindow"].Int()), MaxTokens: int(fields["maxTokens"].Int()),
		Cost: scenario.Price{Input: price.Get("input").Num, Output: price.Get("output").Num, CacheRead: price.Get("cacheRead").Num, CacheWrite: price.Get("cacheWrite").Num},
	}
	for input := range fields["input"].Values() {
		m.Input = append(m.Input, input.Str)
	}
	return m
}

// NewModel returns the model that pi lists for a scenario's model.
func NewModel(from scenario.Model) *Model {
	m := &Model{
		ID: from.ID, Name: from.Name, API: from.API, Provider: from.Provider, BaseURL: "http://127.0.0.1:1/v1", Reasoning: from.Reasoning,
		Input: []string{"text"}, Cost: from.Cost, ContextWindow: from.ContextWindow, MaxTokens: from.MaxTokens,
	}
	if from.Images {
		m.Input = append(m.Input, "image")
	}
	m.Raw = Encode(*m)
	return m
}

// Is reports whether the model has this provider and id.
func (m *Model) Is(provider, id string) bool { return m.Provider == provider && m.ID == id }

// FindModel returns the model with this provider and id, or nil.
func FindModel(models []*Model, provider, id string) *Model {
	if i := slices.IndexFunc(models, func(m *Model) bool { return m.Is(provider, id) }); i >= 0 {
		return models[i]
	}
	return nil
}

// CopyAs returns a reasoning model with this provider and id that is otherwise the same.
// A built-in provider implies its API.
func (m *Model) CopyAs(provider, id string) *Model {
	raw, _ := sjson.Set(string(m.Raw), "provider", provider)
	raw, _ = sjson.Set(raw, "id", id)
	raw, _ = sjson.Set(raw, "name", id)
	raw, _ = sjson.Set(raw, "reasoning", true)
	if api, isBuiltIn := scenario.GetDefaultAPI(provider); isBuiltIn && provider != m.Provider {
		raw, _ = sjson.Set(raw, "api", api)
	}
	return ParseModel(raw)
}

// GetThinkingLevels returns the thinking levels that the model offers in version.
func (m *Model) GetThinkingLevels(version wire.Version) []string {
	if !m.Reasoning {
		return wire.ThinkingLevels[:1]
	}
	return slices.DeleteFunc(slices.Clone(GetThinkingLevels(version)), func(level string) bool {
		if mapped := GetRaw(m.Raw, "thinkingLevelMap."+level); mapped != "" {
			return mapped == "null"
		}
		return level == "xhigh" || level == "max"
	})
}

// GetThinkingLevels returns every thinking level that version has.
func GetThinkingLevels(version wire.Version) []string {
	if version.Has(wire.MaxThinking) {
		return wire.ThinkingLevels
	}
	return wire.ThinkingLevels[:len(wire.ThinkingLevels)-1]
}

// ClampThinkingLevel returns the level that pi uses for level: the next higher one that the model offers, or else its highest.
func (m *Model) ClampThinkingLevel(version wire.Version, level string) string {
	clamped, rank := wire.ThinkingLevels[0], slices.Index(GetThinkingLevels(version), level)
	for _, clamped = range m.GetThinkingLevels(version) {
		if slices.Index(wire.ThinkingLevels, clamped) >= rank {
			break
		}
	}
	return clamped
}

// AddCost returns usage with the cost that version computes for this model.
func (m *Model) AddCost(usage wire.Usage, version wire.Version) *wire.Usage {
	// The conversion prevents a fused multiply-add, which would round differently from pi.
	const million = 1e6
	computeCost := func(price float64, tokenCount int) float64 { return float64(price / million * float64(tokenCount)) }
	cost := &usage.Cost
	cost.Input, cost.Output = computeCost(m.Cost.Input, usage.Input), computeCost(m.Cost.Output, usage.Output)
	cost.CacheRead, cost.CacheWrite = computeCost(m.Cost.CacheRead, usage.CacheRead), m.Cost.CacheWrite*float64(usage.CacheWrite)/million
	if version.Has(wire.OutputCostDividedLast) {
		cost.Output = m.Cost.Output * float64(usage.Output) / million
	}
	cost.Total = cost.Input + cost.Output + cost.CacheRead + cost.CacheWrite
	return &usage
}
