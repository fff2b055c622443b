package scenario

import (
	"cmp"
	"slices"
)

// The fake and the scripted model take every default from here, so that they agree.

// SystemPrompt is the system prompt of a pi that plays a scenario.
const SystemPrompt = "You are a test."

// getModels returns a copy of the scenario's models, or the default models if it lists none.
func (s *Scenario) getModels() []Model {
	if len(s.Models) > 0 {
		return slices.Clone(s.Models)
	}
	return []Model{
		{ID: "thinker", Reasoning: true, Images: true, Cost: Price{Input: 3, Output: 15, CacheRead: 0.5}},
		{ID: "basic", ContextWindow: 64000},
	}
}

// AllModels returns the available models with their defaults filled in. The first is selected.
func (s *Scenario) AllModels() []Model {
	models := s.getModels()
	for i := range models {
		m := &models[i]
		m.Provider = cmp.Or(m.Provider, "lab")
		defaultAPI, _ := GetDefaultAPI(m.Provider)
		m.API = cmp.Or(m.API, defaultAPI)
		m.Name = cmp.Or(m.Name, m.ID)
		m.ContextWindow = cmp.Or(m.ContextWindow, 128000)
		m.MaxTokens = cmp.Or(m.MaxTokens, 4096)
	}
	return models
}

// AllSettings returns the settings with every default filled in.
func (s *Scenario) AllSettings() Settings {
	set := s.Settings
	set.ThinkingLevel = cmp.Or(set.ThinkingLevel, "medium")
	set.SteeringMode = cmp.Or(set.SteeringMode, "one-at-a-time")
	set.FollowUpMode = cmp.Or(set.FollowUpMode, "one-at-a-time")
	set.Retry.Enabled = cmp.Or(set.Retry.Enabled, new(true))
	set.Retry.MaxRetries = cmp.Or(set.Retry.MaxRetries, new(3))
	set.Retry.BaseDelayMs = cmp.Or(set.Retry.BaseDelayMs, new(10))
	set.Compaction.Enabled = cmp.Or(set.Compaction.Enabled, new(true))
	set.Compaction.ReserveTokens = cmp.Or(set.Compaction.ReserveTokens, new(16384))
	set.Compaction.KeepRecentTokens = cmp.Or(set.Compaction.KeepRecentTokens, new(20000))
	return set
}

// SummaryReply returns what the model answers to each request of a compaction.
func (s *Scenario) SummaryReply() Reply {
	return *cmp.Or(s.Summary, &Reply{Say: Deltas{"A summary."}})
}

// Reply returns the turn's answer to pi's nth request, counted from 0.
func (t Turn) Reply(n int) Reply {
	if n < len(t.Replies) {
		return t.Replies[n]
	}
	last := t.Replies[len(t.Replies)-1]
	last.Tools, last.Hold = nil, false
	return last
}

// Tokens returns the reply's usage, or the default.
func (r Reply) Tokens() Usage { return *cmp.Or(r.Usage, &Usage{Input: 100, Output: 10}) }

// GetArguments returns the arguments as the model streams them.
func (t Tool) GetArguments() string { return cmp.Or(string(t.RawArgs), t.Args.String()) }

// Echo returns the turn that answers a prompt when there is no fixture.
func Echo(prompt string) Turn {
	return Turn{Replies: []Reply{{Say: Words("You said: " + prompt)}}}
}
