package state

import (
	"cmp"
	"time"

	"github.com/tidwall/gjson"

	"github.com/pirig/pirig/internal/pi/record"
	"github.com/pirig/pirig/wire"
)

func getModelKey(model *record.Model) string { return gjson.Escape(model.Provider + "/" + model.ID) }

// getDefaultLevel returns the thinking level that the settings select for model.
func (s *State) getDefaultLevel(model *record.Model) string {
	if !s.Has(wire.ModelThinkingLevels) {
		return s.Settings.ThinkingLevel
	}
	return cmp.Or(s.Files.Get("modelThinkingLevels."+getModelKey(model)).Str, s.Settings.ThinkingLevel)
}

// GetReserveTokens returns how much of the current model's context window must stay free.
func (s *State) GetReserveTokens() int {
	return s.getCompactionSetting("reserveTokens", *s.Settings.Compaction.ReserveTokens)
}

// GetKeepRecentTokens returns how much history a compaction keeps for the current model.
func (s *State) GetKeepRecentTokens() int {
	return s.getCompactionSetting("keepRecentTokens", *s.Settings.Compaction.KeepRecentTokens)
}

func (s *State) getCompactionSetting(name string, defaultValue int) int {
	if value := s.Files.Get("compaction.modelOverrides." + getModelKey(s.Model) + "." + name); value.Exists() && s.Has(wire.ModelCompactionSettings) {
		return int(value.Int())
	}
	return defaultValue
}

// GetMaxRetryDelay returns the limit of [wire.RetryDelayCapped].
func (s *State) GetMaxRetryDelay() time.Duration {
	if value := s.Files.Get("retry.maxAgentDelayMs"); value.Exists() {
		return time.Duration(value.Int()) * time.Millisecond
	}
	return time.Minute
}
