package playback_test

import (
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tidwall/gjson"

	"github.com/pirig/pirig/internal/fixture"
	"github.com/pirig/pirig/internal/inject"
	"github.com/pirig/pirig/internal/pi/args"
	"github.com/pirig/pirig/internal/pi/record"
	"github.com/pirig/pirig/internal/process"
	"github.com/pirig/pirig/internal/scrub"
	"github.com/pirig/pirig/replay/internal/connection"
	"github.com/pirig/pirig/replay/internal/playback"
	"github.com/pirig/pirig/replay/internal/session"
	"github.com/pirig/pirig/replay/internal/stamp"
	"github.com/pirig/pirig/replay/internal/state"
	"github.com/pirig/pirig/transcript"
	"github.com/pirig/pirig/wire"
)

// runPlayer calls main as a task with a player of a golden recording, on a fake clock. It returns the lines of stdout and the exit status.
func runPlayer(t *testing.T, name string, main func(*playback.Player)) (lines []string, status int) {
	t.Helper()
	f, err := fixture.Load("../../../golden/1.11.0/"+name+".jsonl", wire.Version{}, scrub.Directories{Home: "/home", Cwd: "/cwd"})
	if err != nil {
		t.Fatal(err)
	}
	store := &session.Store{Version: f.Version, Stamp: stamp.NewSeeded(1), IsInMemory: true}
	piState := state.New(state.Config{Store: store, Settings: f.Settings, Models: f.Models, DefaultModel: f.Model}, store.Create("/cwd", "current", ""))
	var stdout strings.Builder
	synctest.Test(t, func(t *testing.T) {
		p := &process.Process{Context: t.Context(), Stdout: &stdout, Stderr: t.Output()}
		status = p.Run(func() {
			injector := inject.New(nil, inject.Conditions{Fixture: f}, p)
			injector.Start(nil)
			conn := connection.New(connection.Config{Process: p, Injector: injector, State: piState, Mode: args.ModeRPC, GateTimeout: time.Minute})
			main(playback.New(playback.Config{Connection: conn, Fixture: f, MarkUsed: func(*fixture.Turn) {}}))
			p.Exit(0)
		})
	})
	return strings.Split(strings.TrimSpace(stdout.String()), "\n"), status
}

// playFirstTurn plays the first turn for its recorded prompt, with the id "client".
func playFirstTurn(p *playback.Player) {
	turn := p.Fixture.Turns[0]
	p.Play(turn.Segment, record.ParseCommand(`{"id":"client","type":"prompt","message":`+wire.Quote(turn.Prompt)+`}`), turn)
}

func expectEqual[T comparable](t *testing.T, description string, actual, expected T) {
	t.Helper()
	if actual != expected {
		t.Errorf("%s = %v, expected %v", description, actual, expected)
	}
}

func TestEventsKeepTheirBytesAndTheAckGetsTheClientsID(t *testing.T) {
	var expected []string
	lines, _ := runPlayer(t, "tool", func(p *playback.Player) {
		for _, step := range p.Fixture.Turns[0].Segment.Steps {
			if step.Kind == transcript.Out && step.Type != wire.TypeResponse {
				expected = append(expected, step.Data)
			}
		}
		playFirstTurn(p)
	})
	expectEqual(t, "id of the ack", gjson.Get(lines[0], "id").Str, "client")
	expectEqual(t, "events", strings.Join(lines[1:], "\n"), strings.Join(expected, "\n"))
}

func TestAnEarlyCommandIsServedAtItsGate(t *testing.T) {
	playWithAbortAfter := func(delay time.Duration) []string {
		lines, status := runPlayer(t, "abort-in-text", func(p *playback.Player) {
			p.Connection.StartAfter(delay, func() {
				expectEqual(t, "a steer is bound", p.Bind(record.ParseCommand(`{"type":"steer","message":"s"}`)) != nil, false)
				expectEqual(t, "an abort is bound", p.Bind(record.ParseCommand(`{"id":7,"type":"abort"}`)) != nil, true)
			})
			playFirstTurn(p)
		})
		expectEqual(t, "status", status, 0)
		return lines
	}
	early, late := playWithAbortAfter(0), playWithAbortAfter(time.Second)
	expectEqual(t, "output for an early abort", strings.Join(early, "\n"), strings.Join(late, "\n"))
	expectEqual(t, "last record", late[len(late)-1], `{"id":7,"type":"response","command":"abort","success":true}`)
}

func TestAGateWithoutItsCommandTimesOutAsAMismatch(t *testing.T) {
	_, status := runPlayer(t, "abort-in-text", playFirstTurn)
	expectEqual(t, "status", status, process.ExitMismatch)
}

func TestDivergingHandsOverAtTheCurrentDelta(t *testing.T) {
	var handover playback.Handover
	lines, _ := runPlayer(t, "abort-in-text", func(p *playback.Player) {
		p.OnHandover = func(actual playback.Handover) { handover = actual }
		p.Connection.StartAfter(time.Second, p.Diverge)
		playFirstTurn(p)
	})
	updates := slices.DeleteFunc(lines, func(line string) bool { return wire.TypeOf(line) != wire.TypeMessageUpdate })
	expectEqual(t, "checkpoint", handover.Checkpoint, state.Checkpoint{Phase: state.Streaming, DeltaCount: len(updates)})
	expectEqual(t, "request count", handover.RequestCount, 1)
}

func TestASegmentCannotBePlayedOnceRetriesAreDisabled(t *testing.T) {
	runPlayer(t, "retry-recovers", func(p *playback.Player) {
		segment := p.Fixture.Turns[0].Segment
		expectEqual(t, "CanPlay at the start", p.CanPlay(segment), true)
		p.ObserveUnrecorded(record.ParseCommand(`{"type":"set_auto_retry","enabled":false}`))
		expectEqual(t, "CanPlay without retries", p.CanPlay(segment), false)
	})
}

func TestTheSessionIDIsSubstitutedOnlyInItsField(t *testing.T) {
	runPlayer(t, "plain", func(p *playback.Player) {
		encodeResponse := func(sessionID string) string {
			return `{"type":"response","data":{"sessionId":"` + sessionID + `","text":"` + p.Fixture.SessionID + `"}}`
		}
		expectEqual(t, "response", p.Substitute(encodeResponse(p.Fixture.SessionID)), encodeResponse("current"))
	})
}
