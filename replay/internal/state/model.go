package state

import (
	"cmp"
	"slices"

	"github.com/pirig/pirig/internal/pi/js"
	"github.com/pirig/pirig/internal/pi/record"
	"github.com/pirig/pirig/wire"
)

func (s *State) setModel(c *record.Command) Result {
	model := record.FindModel(s.Models, c.Get("provider").Str, c.Get("modelId").Str)
	if model == nil {
		return failWith("Model not found: " + js.FormatValue(c.Get("provider")) + "/" + js.FormatValue(c.Get("modelId")))
	}
	return Result{Events: s.changeModel(model, ""), Data: model.Raw}
}

func (s *State) cycleModel() Result {
	models := s.Models
	if len(s.ModelScope) > 0 {
		models = s.ModelScope
	}
	if len(models) <= 1 {
		return Result{Data: "null"}
	}
	index := slices.IndexFunc(models, func(m *record.Model) bool { return m.Is(s.Model.Provider, s.Model.ID) })
	if !s.Has(wire.CycleStartsAtFirst) {
		index = max(index, 0)
	}
	next := models[(index+1)%len(models)]
	events := s.changeModel(next, s.ScopeLevels[next])
	return Result{Events: events, Data: record.Encode(record.ModelCycle{Model: s.Model.Raw, ThinkingLevel: s.Level, IsScoped: len(s.ModelScope) > 0})}
}

// changeModel selects model. explicitLevel may be "".
func (s *State) changeModel(model *record.Model, explicitLevel string) (events []string) {
	level := s.getDefaultLevel(model)
	if s.Has(wire.ChoicesPersist) {
		s.DefaultModel = model
		if s.Model.Reasoning {
			level = s.Level
		}
	}
	s.Model = model
	s.appendModelChange()
	return s.changeLevel(model.ClampThinkingLevel(s.Version, cmp.Or(explicitLevel, level)))
}

func (s *State) cycleLevel() Result {
	levels := s.Model.GetThinkingLevels(s.Version)
	if !s.Model.Reasoning || len(levels) == 0 {
		return Result{Data: "null"}
	}
	events := s.changeLevel(levels[(slices.Index(levels, s.Level)+1)%len(levels)])
	return Result{Events: events, Data: record.Encode(record.ThinkingLevel{Level: s.Level})}
}

func (s *State) changeLevel(level string) (events []string) {
	if level == s.Level {
		return nil
	}
	s.Level = level
	if s.Has(wire.ChoicesPersist) && s.Model.Reasoning {
		s.Settings.ThinkingLevel = level
	}
	s.appendLevelChange()
	return []string{record.EncodeEvent(wire.TypeThinkingLevelChanged, record.ThinkingLevel{Level: level})}
}

func (s *State) appendModelChange() {
	s.Session.Append(record.EntryModelChange, "", record.Encode(record.ModelChange{Provider: s.Model.Provider, ModelID: s.Model.ID}))
}

func (s *State) appendLevelChange() {
	s.Session.Append(record.EntryThinkingLevel, "", record.EncodeMember("thinkingLevel", s.Level))
}
