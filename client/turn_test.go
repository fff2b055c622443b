package client_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/pirig/pirig/client"
	"github.com/pirig/pirig/mapper"
	"github.com/pirig/pirig/wire"
)

var hello = client.Message{Text: "hello"}

func (p *mockPi) expectError(err, target error) {
	p.Helper()
	if !errors.Is(err, target) {
		p.Fatalf("actual: %v, expected %v", err, target)
	}
}

func waitForError(turn *client.Turn) error {
	_, err := turn.Wait()
	return err
}

func TestOptionsAndImagesReachPi(t *testing.T) {
	runWithMockPi(t, client.Options{Model: "lab/basic", Session: "s1", Args: []string{"-e", "x"}}, func(p *mockPi) {
		if actual := strings.Join(p.args, " "); actual != "--mode rpc --model lab/basic --session s1 -e x" {
			p.Errorf("pi received %s", actual)
		}
		p.Send(p.Context(), client.Message{Text: "a\u2028<", Images: []client.Image{{MIMEType: "image/png", Data: []byte("png")}}})
		const fields = "\"message\":\"a\u2028<\"," + `"images":[{"type":"image","mimeType":"image/png","data":"cG5n"}]}`
		if actual := p.expectCommand(wire.CmdPrompt); !strings.HasSuffix(actual, fields) {
			p.Errorf("pi received %s", actual)
		}
	})
}

func TestARefusedSecondPromptLeavesTheTurnRunning(t *testing.T) {
	runWithMockPi(t, client.Options{}, func(p *mockPi) {
		turn := p.startTurn(p.Context(), "one ")
		p.expectError(waitForError(p.Send(p.Context(), hello)), client.ErrBusy)

		raw := runAsync(func() error {
			_, err := p.Call(p.Context(), wire.CmdPrompt, map[string]string{"message": "me too"})
			return err
		})
		p.writeLines(buildResponse(p.expectCommand(wire.CmdPrompt), false, `"error":"Agent is already processing."`), buildDelta("two"))
		if _, ok := errors.AsType[*client.CommandError](<-raw); !ok {
			p.Error("the refusal did not reach its caller")
		}
		p.finishTurn()
		expectTurn(p, turn, mapper.Completed, "one two")
	})
}

func TestAnUnsolicitedRunIsSeparateFromAConcurrentPrompt(t *testing.T) {
	for name, race := range map[string]func(p *mockPi) *client.Turn{
		"the prompt waits": func(p *mockPi) *client.Turn {
			p.writeLines(agentStart, buildDelta("unsolicited"))
			turn := p.Send(p.Context(), hello)
			p.expectNoCommand()
			p.finishTurn()
			p.acceptPrompt("prompted")
			return turn
		},
		"pi refuses the prompt": func(p *mockPi) *client.Turn {
			turn := p.Send(p.Context(), hello)
			p.writeLines(agentStart, buildResponse(p.expectCommand(wire.CmdPrompt), false, `"error":"Agent is already processing."`), buildDelta("unsolicited"))
			p.finishTurn()
			p.acceptPrompt("prompted")
			return turn
		},
		"the run ends before pi reads the prompt": func(p *mockPi) *client.Turn {
			turn := p.Send(p.Context(), hello)
			p.writeLines(agentStart, buildDelta("unsolicited"), agentEnd, settled, buildResponse(p.expectCommand(wire.CmdPrompt), true), agentStart, buildDelta("prompted"))
			return turn
		},
	} {
		t.Run(name, func(t *testing.T) {
			var unsolicited chan *client.Turn
			runWithMockPi(t, client.Options{OnUnsolicited: func(turn *client.Turn) { unsolicited <- turn }}, func(p *mockPi) {
				unsolicited = make(chan *client.Turn, 1)
				turn := race(p)
				p.finishTurn()
				expectTurn(p, turn, mapper.Completed, "prompted")
				expectTurn(p, <-unsolicited, mapper.Completed, "unsolicited")
			})
		})
	}
}

func TestASlashCommandMayRunBeforeItsAck(t *testing.T) {
	runWithMockPi(t, client.Options{}, func(p *mockPi) {
		turn := p.Send(p.Context(), client.Message{Text: "/review"})
		p.writeLines(agentStart, buildDelta("fine"), agentEnd, settled, buildResponse(p.expectCommand(wire.CmdPrompt), true))
		p.respondIdle()
		expectTurn(p, turn, mapper.Completed, "fine")
	})
}

func TestAPromptWaitsForAManualCompaction(t *testing.T) {
	runWithMockPi(t, client.Options{}, func(p *mockPi) {
		compacted := runAsync(func() error {
			_, err := p.Call(p.Context(), wire.CmdCompact, nil)
			return err
		})
		compact := p.expectCommand(wire.CmdCompact)
		turn := p.Send(p.Context(), hello)
		p.writeLines(`{"type":"compaction_start"}`)
		p.expectNoCommand()
		p.writeLines(`{"type":"compaction_end"}`, buildResponse(compact, true))
		p.expectError(<-compacted, nil)
		p.respondIdle()
		p.acceptPrompt("after")
		p.finishTurn()
		expectTurn(p, turn, mapper.Completed, "after")
	})
}

func TestAConsumerThatStopsReadingBlocksNothing(t *testing.T) {
	runWithMockPi(t, client.Options{}, func(p *mockPi) {
		first := p.startTurn(p.Context(), "read")
		for range first.Events() {
			break
		}
		p.writeLines(slices.Repeat([]string{buildDelta("x")}, 5000)...)
		p.finishTurn()
		second := p.startTurn(p.Context(), "second")
		p.finishTurn()
		expectTurn(p, second, mapper.Completed, "second")
		expectTurn(p, first, mapper.Completed, strings.Repeat("x", 5000))
	})
}

func TestAnEndedContextCancelsItsTurnAndTheNextPromptWaits(t *testing.T) {
	runWithMockPi(t, client.Options{}, func(p *mockPi) {
		ctx, cancel := context.WithCancel(p.Context())
		first := p.startTurn(ctx, "cut")
		cancel()
		second := p.Send(p.Context(), hello)
		p.expectCommand(wire.CmdAbort)
		p.writeLines(agentEnd, agentStart) // old pi continues with an overflow's second run
		p.expectCommand(wire.CmdAbort)
		p.finishTurn()
		p.acceptPrompt("complete")
		first.Cancel()
		p.finishTurn()
		expectTurn(p, first, mapper.Cancelled, "cut")
		expectTurn(p, second, mapper.Completed, "complete")
		expectTurn(p, p.Send(ctx, hello), mapper.Cancelled, "")
		p.expectNoCommand()
	})
}

const queued = `{"type":"queue_update","steering":["more"],"followUp":[]}`

func TestACancelClearsWhatIsQueued(t *testing.T) {
	runWithMockPi(t, client.Options{}, func(p *mockPi) {
		p.expectError(p.Steer(p.Context(), hello), client.ErrNoTurn)
		turn := p.startTurn(p.Context(), "a")
		steered := runAsync(func() error { return p.FollowUp(p.Context(), hello) })
		p.writeLines(queued, buildResponse(p.expectCommand(wire.CmdFollowUp), true))
		p.expectError(<-steered, nil)
		turn.Cancel()
		p.expectCommand(wire.CmdClearQueue)
		p.expectCommand(wire.CmdAbort)
	})
}

func TestSteerAfterTheLastRunIsWithdrawn(t *testing.T) {
	for canClear, result := range map[bool]error{true: client.ErrNoTurn, false: client.ErrLeftQueued} {
		runWithMockPi(t, client.Options{}, func(p *mockPi) {
			turn := p.startTurn(p.Context(), "a")
			steered := runAsync(func() error { return p.Steer(p.Context(), hello) })
			p.writeLines(agentEnd, settled, queued, buildResponse(p.expectCommand(wire.CmdSteer), true))
			p.respondIdle()
			p.writeLines(buildResponse(p.expectCommand(wire.CmdClearQueue), canClear))
			p.expectError(<-steered, result)
			expectTurn(p, turn, mapper.Completed, "a")
		})
	}
}

func TestSteerLeftQueuedByACancelOnOldPiIsReported(t *testing.T) {
	runWithMockPi(t, client.Options{}, func(p *mockPi) {
		turn := p.startTurn(p.Context(), "a")
		steered := runAsync(func() error { return p.Steer(p.Context(), hello) })
		steer := p.expectCommand(wire.CmdSteer)
		turn.Cancel()
		p.writeLines(agentEnd, settled, queued, buildResponse(steer, true), buildResponse(p.expectCommand(wire.CmdClearQueue), false))
		p.expectCommand(wire.CmdAbort)
		p.respondIdle()
		p.writeLines(buildResponse(p.expectCommand(wire.CmdClearQueue), false))
		p.expectError(<-steered, client.ErrLeftQueued)
	})
}

func TestTheSessionIDFollowsANewSession(t *testing.T) {
	runWithMockPi(t, client.Options{}, func(p *mockPi) {
		called := runAsync(func() error {
			_, err := p.Call(p.Context(), wire.CmdNewSession, nil)
			return err
		})
		p.writeLines(buildResponse(p.expectCommand(wire.CmdNewSession), true))
		p.writeLines(buildResponse(p.expectCommand(wire.CmdGetState), true, `"data":{"sessionId":"s2"}`))
		if err := <-called; err != nil || p.SessionID() != "s2" {
			p.Errorf("the session is %q, %v", p.SessionID(), err)
		}
	})
}

func TestForwardedRecordsKeepTheirOrder(t *testing.T) {
	const progress = `{"type":"tool_execution_update"}`
	var seen []string
	opts := client.Options{Forward: []string{wire.TypeToolUpdate}, OnRecord: func(r mapper.Record) { seen = append(seen, r.Type) }}
	runWithMockPi(t, opts, func(p *mockPi) {
		turn := p.startTurn(p.Context(), "a")
		p.writeLines("noise", progress, buildDelta("b"))
		p.finishTurn()
		synctest.Wait()
		if result := readTurn(p, turn); len(result.events) != 4 || result.events[1].Text != progress || result.text != "ab" {
			p.Errorf("actual: %+v", result.events)
		}
		if len(seen) != 9 || seen[4] != wire.TypeToolUpdate {
			p.Errorf("OnRecord saw %v", seen)
		}
	})
}
