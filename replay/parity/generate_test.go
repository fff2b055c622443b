//go:build live

package parity

import (
	"fmt"
	"strings"

	"pgregory.net/rapid"

	"github.com/pirig/pirig/internal/realpi"
	"github.com/pirig/pirig/scenario"
	"github.com/pirig/pirig/wire"
)

// A conversation is a scenario, and what a client does at each position where pi waits for it.
type conversation struct {
	scenario *scenario.Scenario
	idle     []realpi.Step
	// Each of these is used in turn, again and again: what is done meanwhile, and then what ends the wait.
	meanwhile                                     [][]realpi.Step
	atModel, atTool, atRetry, atDialog, atSummary []realpi.Step
}

// rapid favours small values, so a choice by weight is made from the bits of several.
func chance(t *rapid.T, percent int) bool { return pick(t, 100) < percent }

func pick(t *rapid.T, n int) int {
	mixed := uint64(0)
	for range 3 {
		mixed = (mixed + rapid.Uint64().Draw(t, "choice")) * 0x9E3779B97F4A7C15
	}
	return int(mixed >> 33 % uint64(n))
}

func oneOf[T any](t *rapid.T, choices ...T) T { return choices[pick(t, len(choices))] }

func several[T any](t *rapid.T, minCount, maxCount int, one func(*rapid.T) T) (list []T) {
	for range minCount + pick(t, maxCount-minCount+1) {
		list = append(list, one(t))
	}
	return list
}

// longWait is a delay before a retry that only the client ends.
const longWait = 60000

// nearlyFull is a number of tokens that is past the threshold for a compaction, and within the window.
const nearlyFull = 120000

func genConversation(t *rapid.T) conversation {
	s := &scenario.Scenario{
		Turns: several(t, 1, 5, func(t *rapid.T) scenario.Turn { return scenario.Turn{Replies: several(t, 1, 3, genReply)} }),
		Commands: []scenario.Command{
			{Name: "ping", Description: "Shows a notice", Notify: "pong"},
			{Name: "go", Prompt: "Sent by a command."},
		},
		Responses: map[string]scenario.Responses{wire.CmdBash: {{Data: `{"output":"out\n","exitCode":2}`}}},
	}
	apis := strings.Split(*apiList, ",")
	s = s.WithAPI(oneOf(t, apis...))
	if chance(t, 30) {
		s.Models[1].API = oneOf(t, apis...)
	}
	s.Turns = append(s.Turns, scenario.Turn{Repeat: true, Replies: []scenario.Reply{{Say: scenario.Words("Once more.")}}})
	if chance(t, 30) {
		s.Turns[0].When = scenario.MustPattern("^second")
	}
	s.Settings.Retry = scenario.Retry{MaxRetries: new(oneOf(t, 1, 2, 3)), BaseDelayMs: new(oneOf(t, 0, 0, 0, longWait))}
	s.Settings.Compaction.KeepRecentTokens = new(oneOf(t, 1, 1, 5, 12, 30, 20000))
	s.Settings.SteeringMode = oneOf(t, "", "", "all")
	if chance(t, 30) {
		s.Summary = oneOf(t,
			&scenario.Reply{Say: scenario.Words("Held summary."), Hold: true},
			&scenario.Reply{Say: scenario.Words("Cut short"), Stop: scenario.StopLength},
			&scenario.Reply{Error: &scenario.Error{Status: 400, Message: "no summary"}},
			&scenario.Reply{RedactedThinking: true, Think: scenario.Words("Hm."), Say: scenario.Words("I will not"), Stop: oneOf(t, "", scenario.StopRefusal)},
		)
	} else if *s.Settings.Retry.BaseDelayMs == 0 && chance(t, 10) {
		s.Summary = &scenario.Reply{Error: &scenario.Error{Status: 503, Message: "busy"}}
	}
	abort := realpi.Post(wire.CmdAbort)
	stop := func(t *rapid.T) realpi.Step {
		return oneOf(t, abort, abort, abort, abort, realpi.Post(wire.CmdCompact), realpi.Post(wire.CmdNewSession))
	}
	return conversation{
		scenario:  s,
		idle:      several(t, 4, 14, genIdleStep),
		meanwhile: several(t, 4, 4, func(t *rapid.T) []realpi.Step { return several(t, 0, 2, genCommand) }),
		atModel: several(t, 4, 4, func(t *rapid.T) realpi.Step {
			return oneOf(t, stop(t), stop(t), genQueueing(t), genQueueing(t), realpi.Prompt("too early"))
		}),
		atTool:    several(t, 2, 2, stop),
		atRetry:   several(t, 2, 2, func(t *rapid.T) realpi.Step { return oneOf(t, abort, abort, realpi.Post(wire.CmdAbortRetry)) }),
		atSummary: several(t, 2, 2, func(t *rapid.T) realpi.Step { return oneOf(t, abort, genQueueing(t)) }),
		atDialog: several(t, 3, 3, func(t *rapid.T) realpi.Step {
			return oneOf(t, abort, genQueueing(t), genQueueing(t), realpi.Answer(`"cancelled":true`), realpi.Answer(`"confirmed":true`))
		}),
	}
}

func genDeltas(t *rapid.T, minCount int) (deltas scenario.Deltas) {
	for _, chunk := range several(t, minCount, 3, func(t *rapid.T) string {
		return oneOf(t, `"Hello "`, `"there."`, `"a longer piece of text, "`, `"<&>\u2028\"\\\n"`, `"é世😀"`, `" "`, "pair")
	}) {
		if chunk == "pair" {
			deltas = append(deltas, wire.Text(wire.Unquote(`"\ud83d"`)))
			chunk = `"\ude00"`
		}
		deltas = append(deltas, wire.Text(wire.Unquote(chunk)))
	}
	return deltas
}

func genReply(t *rapid.T) scenario.Reply {
	if chance(t, 22) {
		return scenario.Reply{Hold: chance(t, 15), Error: oneOf(t,
			&scenario.Error{Status: 503, Message: "overloaded"},
			&scenario.Error{Status: 503, Message: "overloaded"},
			&scenario.Error{Status: 429, Message: "insufficient_quota"},
			&scenario.Error{Status: 400, Message: oneOf(t, "read ECONNRESET", "stream disconnected before completion", "The model is at capacity")},
			&scenario.Error{Status: oneOf(t, 413, 429, 500, 529), Message: "no"},
			&scenario.Error{Status: 401, Message: "bad key"},
			&scenario.Error{Status: 400, Message: "request timed out"},
			&scenario.Error{Status: 400, Message: "Your input exceeds the context window"},
			&scenario.Error{Status: 400, Message: "prompt is too long"},
		)}
	}
	r := scenario.Reply{Say: genDeltas(t, 0), Hold: chance(t, 25), RedactedThinking: chance(t, 15)}
	if chance(t, 30) {
		r.Think = genDeltas(t, 1)
	}
	if chance(t, 40) {
		r.Tools = several(t, 1, 3, genTool)
		// Of several calls none holds, since no record would show when the others have finished.
		if len(r.Tools) == 1 && chance(t, 40) {
			r.Tools[0] = scenario.Tool{Name: "bash", Args: `{"command":"echo so far; sleep 60"}`, Result: "so far\n", Hold: true}
		}
	}
	if chance(t, 20) {
		r.Stop = oneOf(t, scenario.StopLength, scenario.StopLength, scenario.StopCut, scenario.StopCut, scenario.StopRefusal)
	}
	if chance(t, 35) {
		r.Usage = oneOf(t,
			&scenario.Usage{Input: 1234, Output: 77, CacheRead: 333},
			&scenario.Usage{Input: 700, Output: 4096},
			&scenario.Usage{Input: nearlyFull, Output: 9},
			&scenario.Usage{Input: 130000, Output: 9},
		)
	}
	return r
}

func genTool(t *rapid.T) scenario.Tool {
	tool := oneOf(t,
		scenario.Tool{Name: "bash", Args: `{"command":"echo hi","timeout":5.50}`, Result: "hi\n"},
		scenario.Tool{Name: "bash", Args: `{"command":"true"}`},
		scenario.Tool{Name: "bash", Args: `{"command":"echo no; exit 3"}`, Result: "no\n\n\nCommand exited with code 3", IsError: true},
		scenario.Tool{Name: "read", Args: `{"path":"` + notes + `"}`, Result: notesText},
		scenario.Tool{Name: "bash", Result: "hi\n", RawArgs: oneOf[wire.Text](t,
			`{"command": "echo hi`, "{\n\"command\": \"echo hi\",\n}", `{"command":"echo hi"} x`, "{\"command\":\"echo hi #\\q\n\"}", `{"command":"echo hi","other":[1,tr`,
		)},
		scenario.Tool{Name: "absent", Result: "Tool absent not found", IsError: true},
	)
	if tool.Name != "absent" && chance(t, 25) {
		tool.Dialog = &scenario.Dialog{Method: oneOf(t, "confirm", "select", "input", "editor"), Title: "Run it?", Message: "Why", Options: []string{"a", "b"}}
	}
	return tool
}

func genQueueing(t *rapid.T) realpi.Step {
	message := realpi.Field("message", oneOf(t, "also this", "and that", "second thoughts"))
	return oneOf(t,
		realpi.Post(wire.CmdSteer, message), realpi.Post(wire.CmdFollowUp, message),
		realpi.Post(wire.CmdPrompt, message, `"streamingBehavior":"steer"`), realpi.Post(wire.CmdPrompt, message, `"streamingBehavior":"followUp"`),
	)
}

func genIdleStep(t *rapid.T) realpi.Step {
	switch n := pick(t, 100); {
	case n < 42:
		return realpi.Prompt(oneOf(t, "hi", "first, a question that is rather long", "second try", "é\u2028\"", "/unknown"))
	case n < 46:
		return realpi.Prompt(oneOf(t, "/ping", "/go now"))
	case n < 51:
		return realpi.Post(oneOf(t, wire.CmdSteer, wire.CmdFollowUp), realpi.Field("message", oneOf(t, "queued early", "/ping")))
	case n < 58:
		return realpi.Post(wire.CmdCompact)
	case n < 68:
		return oneOf(t,
			realpi.Post(wire.CmdNewSession), realpi.Post(wire.CmdClone), realpi.Post(wire.CmdAbort),
			sequence(realpi.Call(wire.CmdGetForkMessages), realpi.CallWith(wire.CmdFork, "entryId", wire.CmdGetForkMessages, "data.messages.0.entryId")),
			sequence(realpi.Call(wire.CmdGetForkMessages), realpi.CallWith(wire.CmdFork, "entryId", wire.CmdGetForkMessages, "data.messages.1.entryId")),
			sequence(realpi.Call(wire.CmdGetState), realpi.Call(wire.CmdNewSession), realpi.CallWith(wire.CmdSwitchSession, "sessionPath", wire.CmdGetState, "data.sessionFile")),
			sequence(realpi.Call(wire.CmdGetEntries), realpi.CallWith(wire.CmdGetEntries, "since", wire.CmdGetEntries, "data.entries.1.id")),
			realpi.Post(wire.CmdExportHTML, `"outputPath":"export.html"`),
		)
	case n < 73:
		return oneOf(t,
			realpi.Send(oneOf(t, "", "not json", `{"type":`, `{"type":"abort"} x`, `{'a':1}`, `[1,]`, `{"type":"get_state","a":tru, "more":"to make it long"}`, `"\q"`, "01")),
			realpi.Send(oneOf(t, "[]", "7", `{"id":1.50}`, `{"id":null,"type":7}`, `{"id":{"a":[1]},"type":"nonsense"}`, `{"type":"get_state"}`)),
			realpi.Post(oneOf(t, wire.CmdPrompt, wire.CmdSteer, wire.CmdSetSessionName, wire.CmdSetModel, wire.CmdFork, wire.CmdSetThinkingLevel)),
			realpi.Post(wire.CmdPrompt, `"message":7`), realpi.Post(wire.CmdGetEntries, `"since":"nothing"`),
		)
	}
	return genCommand(t)
}

// genCommand draws a command that is answered at once and ends no wait.
func genCommand(t *rapid.T) realpi.Step {
	if chance(t, 50) {
		return realpi.Call(oneOf(t,
			wire.CmdGetState, wire.CmdGetState, wire.CmdGetSessionStats, wire.CmdGetMessages, wire.CmdGetEntries, wire.CmdGetTree, wire.CmdGetForkMessages,
			wire.CmdGetLastAssistantText, wire.CmdGetCommands, wire.CmdGetAvailableModels, wire.CmdGetAvailableThinkingLevels))
	}
	mode, enabled := realpi.Field("mode", oneOf(t, "all", "one-at-a-time")), fmt.Sprintf(`"enabled":%t`, chance(t, 50))
	return oneOf(t,
		realpi.Call(wire.CmdSetModel, `"provider":"lab"`, realpi.Field("modelId", oneOf(t, "thinker", "basic", "absent"))),
		realpi.Call(wire.CmdSetThinkingLevel, realpi.Field("level", oneOf(t, "off", "low", "high", "xhigh", "max", "odd"))),
		realpi.Call(wire.CmdCycleModel), realpi.Call(wire.CmdCycleThinkingLevel), realpi.Call(wire.CmdClearQueue), realpi.Call(wire.CmdAbortBash),
		realpi.Call(wire.CmdSetSteeringMode, mode), realpi.Call(wire.CmdSetFollowUpMode, mode),
		realpi.Call(wire.CmdSetAutoCompaction, enabled), realpi.Call(wire.CmdSetAutoRetry, enabled),
		realpi.Call(wire.CmdSetSessionName, realpi.Field("name", oneOf(t, "a name", " two\r\nlines ", " "))),
		realpi.Call(wire.CmdBash, `"command":"echo out; exit 2"`, fmt.Sprintf(`"excludeFromContext":%t`, chance(t, 30))),
	)
}
