package state_test

import (
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/pirig/pirig/internal/fixture"
	"github.com/pirig/pirig/internal/pi/record"
	"github.com/pirig/pirig/replay/internal/session"
	"github.com/pirig/pirig/replay/internal/stamp"
	"github.com/pirig/pirig/replay/internal/state"
	"github.com/pirig/pirig/scenario"
	"github.com/pirig/pirig/transcript"
	"github.com/pirig/pirig/wire"
)

func newState(version wire.Version) *state.State {
	f := fixture.FromScenario(&scenario.Scenario{}, version)
	store := &session.Store{Version: version, Stamp: stamp.NewSeeded(1), IsInMemory: true}
	return state.New(state.Config{Store: store, Settings: f.Settings, Models: f.Models, DefaultModel: f.Model}, store.Create("/", "", ""))
}

func applyCommand(s *state.State, line string) state.Result {
	return s.ApplyCommand(record.ParseCommand(line))
}

// runQuery returns the JSON at a gjson path in the data of a query.
func runQuery(s *state.State, name, path string) string {
	return gjson.Get(string(applyCommand(s, record.EncodeType(name)).Data), path).Raw
}

// readEvents returns the events of a golden recording.
func readEvents(t *testing.T, version wire.Version, name string) (events []string) {
	t.Helper()
	recording, err := transcript.ReadFile("../../../golden/" + version.String() + "/" + name + ".jsonl")
	if err != nil {
		t.Fatal(err)
	}
	for _, entry := range recording.Entries {
		if entry.Kind == transcript.Out && wire.TypeOf(entry.Data) != wire.TypeResponse {
			events = append(events, entry.Data)
		}
	}
	return events
}

// applyThrough applies events up to and including the first of this kind, and returns the remainder.
func applyThrough(t *testing.T, s *state.State, events []string, kind string) []string {
	t.Helper()
	for i, line := range events {
		s.ApplyRecord(wire.TypeOf(line), line, "")
		if wire.KindOf(line) == kind {
			return events[i+1:]
		}
	}
	t.Fatalf("the recording has no further %s", kind)
	return nil
}

func expectEqual[T comparable](t *testing.T, description string, actual, expected T) {
	t.Helper()
	if actual != expected {
		t.Errorf("%s = %v, expected %v", description, actual, expected)
	}
}

func TestRecordsAdvanceTheCheckpointAndTheQueries(t *testing.T) {
	s, events := newState(wire.Newest), readEvents(t, wire.Newest, "tool")
	for _, step := range []struct {
		kind  string
		phase state.Phase
	}{
		{wire.TypeTurnStart, state.Requesting}, {wire.ToolCallStart, state.Streaming}, {wire.TypeToolStart, state.RunningTools},
		{wire.TypeTurnEnd, state.BetweenTurns}, {wire.TypeAgentEnd, state.AfterAgent}, {wire.TypeAgentSettled, state.Idle},
	} {
		events = applyThrough(t, s, events, step.kind)
		checkpoint, canResume := s.CreateCheckpoint()
		expectEqual(t, "phase after "+step.kind, checkpoint.Phase, step.phase)
		expectEqual(t, "canResume after "+step.kind, canResume, step.phase != state.Idle)
		expectEqual(t, "isStreaming after "+step.kind, runQuery(s, wire.CmdGetState, "isStreaming") == "true", step.phase != state.Idle)
	}
	expectEqual(t, "roles", runQuery(s, wire.CmdGetMessages, "messages.#.role"), `["system","user","assistant","toolResult","assistant"]`)
}

func TestTheOldestVersionStopsStreamingAtAgentEnd(t *testing.T) {
	s := newState(wire.Oldest)
	applyThrough(t, s, readEvents(t, wire.Oldest, "plain"), wire.TypeAgentEnd)
	expectEqual(t, "IsStreaming", s.IsStreaming(), false)
}

func TestAnAbortSignalsOnlyTheRunInProgress(t *testing.T) {
	s := newState(wire.Newest)
	s.RequestAbort()
	events := applyThrough(t, s, readEvents(t, wire.Newest, "plain"), wire.TextDelta)
	expectEqual(t, "after an abort while idle", s.Run.Abort, state.Abort{})
	s.RequestAbort()
	expectEqual(t, "after an abort while streaming", s.Run.Abort, state.Abort{IsRequested: true, IsSignalled: true})
	applyThrough(t, s, events, wire.TypeAgentEnd)
	expectEqual(t, "after agent_end", s.Run.Abort, state.Abort{IsRequested: true})
}

func TestTheSteeringModeDeterminesHowManyMessagesAreTaken(t *testing.T) {
	for mode, expected := range map[string]int{"one-at-a-time": 1, "all": 2} {
		s := newState(wire.Newest)
		applyCommand(s, `{"type":"set_steering_mode","mode":"`+mode+`"}`)
		s.Steering.Add(s.NewUserMessage("a"))
		s.Steering.Add(s.NewUserMessage("b"))
		expectEqual(t, mode+": messages taken", len(s.TakeSteering()), expected)
		expectEqual(t, mode+": messages listed until they start", s.CountListedMessages(), 2)
	}
}

func TestClearQueueReturnsTheMessagesAndReportsEmptyQueues(t *testing.T) {
	s := newState(wire.Newest)
	s.FollowUp.Add(s.NewUserMessage("later"))
	result := applyCommand(s, `{"type":"clear_queue"}`)
	expectEqual(t, "data", result.Data, `{"steering":[],"followUp":["later"]}`)
	expectEqual(t, "events", strings.Join(result.Events, "\n"), `{"type":"queue_update","steering":[],"followUp":[]}`)
}

func TestAFailedCommandLeavesTheStateUnchanged(t *testing.T) {
	s := newState(wire.Newest)
	expected := runQuery(s, wire.CmdGetState, "@this")
	for _, line := range []string{`{"type":"set_model","provider":"lab","modelId":"absent"}`, `{"type":"set_session_name","name":" "}`, `{"type":"fork","entryId":"absent"}`} {
		expectEqual(t, line+" fails", applyCommand(s, line).Err != nil, true)
		expectEqual(t, "state after "+line, runQuery(s, wire.CmdGetState, "@this"), expected)
	}
}

func TestABashResultDuringARunIsAddedAfterTheRun(t *testing.T) {
	s := newState(wire.Newest)
	events := applyThrough(t, s, readEvents(t, wire.Newest, "plain"), wire.TextDelta)
	s.ApplyBash(record.ParseCommand(`{"type":"bash","command":"true"}`), "", "")
	applyThrough(t, s, events, wire.TypeAgentSettled)
	s.FlushBashMessages()
	expectEqual(t, "roles", runQuery(s, wire.CmdGetMessages, "messages.#.role"), `["system","user","assistant","bashExecution"]`)
}
