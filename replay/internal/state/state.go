// Package state is what a client can observe of pi: the session, the settings, the queues and the progress of a run.
//
// It writes no output. Every record of a run, recorded or built, passes through [State.ApplyRecord]. That is why
// queries can be served at any time, and why pi's logic can continue a recorded run from a [Checkpoint].
package state

import (
	"cmp"

	"github.com/pirig/pirig/internal/pi/config"
	"github.com/pirig/pirig/internal/pi/record"
	"github.com/pirig/pirig/replay/internal/session"
	"github.com/pirig/pirig/replay/internal/stamp"
	"github.com/pirig/pirig/scenario"
	"github.com/pirig/pirig/wire"
)

// Config is the initial state of a process.
type Config struct {
	Store        *session.Store
	Settings     scenario.Settings
	Models       []*record.Model // the available models
	DefaultModel *record.Model

	// These come from pi's command line, and may be zero.
	ModelOverride *record.Model
	LevelOverride string
	ModelScope    []*record.Model          // what cycle_model iterates over
	ScopeLevels   map[*record.Model]string // the thinking levels that the patterns of ModelScope name

	// Files has the settings.json files, for the settings that Settings lacks.
	Files config.Settings
}

// State is the state of one pi process.
type State struct {
	Config
	wire.Version
	Stamp   *stamp.Source
	Session *session.Session
	Model   *record.Model
	Level   string

	Steering, FollowUp Queue
	Run                Run
	// Compaction is the compaction in progress, or nil.
	Compaction *Compaction
	// IsDetached is set while old versions do not observe their own run, and IsDisposed once they have replaced its session.
	IsDetached, IsDisposed bool

	pendingBashMessages []wire.Raw // they are added to the session when the run ends
}

// The reasons for a compaction.
const (
	ReasonManual    = "manual"
	ReasonThreshold = "threshold"
	ReasonOverflow  = "overflow"
)

// A Compaction is one in progress.
type Compaction struct {
	Reason      string
	Model       *record.Model // the one that was selected when it began
	IsCancelled bool
}

// New returns the state of a process that has opened first.
func New(initial Config, first *session.Session) *State {
	s := &State{Config: initial, Version: initial.Store.Version, Stamp: initial.Store.Stamp}
	s.OpenSession(first)
	return s
}

// OpenSession makes next the current session, with the model and the thinking level that pi selects for it.
func (s *State) OpenSession(next *session.Session) {
	if s.Session != nil {
		s.Session.Close()
	}
	s.Session, s.Steering, s.FollowUp, s.pendingBashMessages, s.IsDisposed = next, Queue{}, Queue{}, nil, false
	s.Run.Retry.Attempt, s.Run.Retry.HasRecoveredOverflow, s.Run.Unchecked = 0, false, nil
	var provider, modelID, level string
	isResumed := len(next.Context) > 0
	if isResumed {
		provider, modelID, level = next.GetSelection()
	}
	s.Model = cmp.Or(s.ModelOverride, record.FindModel(s.Models, provider, modelID), s.DefaultModel)
	defaultLevel := s.Settings.ThinkingLevel
	if !isResumed {
		defaultLevel = s.getDefaultLevel(s.Model)
	}
	s.Level = s.Model.ClampThinkingLevel(s.Version, cmp.Or(s.LevelOverride, level, defaultLevel))
	if !isResumed {
		s.appendModelChange()
	}
	if level == "" {
		s.appendLevelChange()
	}
}

// ReplaceModels replaces the available models and the default one. The selected model follows if it is the default.
func (s *State) ReplaceModels(models []*record.Model, defaultModel *record.Model) {
	if s.Model == s.DefaultModel && s.ModelOverride == nil {
		s.Model = defaultModel
	}
	s.Models, s.DefaultModel = models, defaultModel
}

// IsStreaming returns the flag that get_state reports.
func (s *State) IsStreaming() bool {
	return s.Run.IsInAgent || s.Run.IsStarting || s.Run.IsActive && s.Has(wire.AgentSettled)
}

// IsIdle reports whether there is nothing that an abort would wait for.
func (s *State) IsIdle() bool {
	return !s.IsStreaming() && (s.Compaction == nil || !s.Has(wire.AbortStopsCompaction))
}

// RequestAbort signals the run and, in the versions that do so, the compaction to stop.
func (s *State) RequestAbort() {
	r := &s.Run
	r.Abort = Abort{IsRequested: r.Abort.IsRequested || r.IsActive, IsSignalled: r.IsInAgent, IsDuringRequest: r.Phase == Requesting}
	r.Retry.IsCancelled = true
	if s.Compaction != nil && s.Has(wire.AbortStopsCompaction) {
		s.Compaction.IsCancelled = true
	}
}

// FlushBashMessages adds the results of the bash commands that were sent during a run to the session.
func (s *State) FlushBashMessages() {
	for _, message := range s.pendingBashMessages {
		s.Session.AppendMessage(message, "")
	}
	s.pendingBashMessages = nil
}
