package realpi

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/pirig/pirig/scenario"
	"github.com/pirig/pirig/transcript"
	"github.com/pirig/pirig/wire"
)

// A Conversation is both sides of one pi process: what the model says, and what the client does.
type Conversation struct {
	Name     string
	Scenario *scenario.Scenario
	Options  Options  // a further extension, or no models
	Args     []string // pi's arguments. Default: --mode rpc
	Steps    []Step
}

// Lookup finds one of [Conversations] or [Probes] by name.
func Lookup(name string) (Conversation, bool) {
	for _, c := range slices.Concat(Conversations(), Probes()) {
		if c.Name == name {
			return c, true
		}
	}
	return Conversation{}, false
}

// Run plays the conversation on a live pi, as [Drive] does. Each of adjust may first change the target.
func (c Conversation) Run(ctx context.Context, prog Program, adjust ...func(*Target)) (*transcript.Transcript, error) {
	pi, err := Start(prog, c.Scenario, c.Options)
	if err != nil {
		return nil, err
	}
	target := pi.Target(c.Args...)
	for _, f := range adjust {
		f(&target)
	}
	t, err := Drive(ctx, target, c.Steps...)
	return t, errors.Join(err, pi.Close())
}

// The words that the tables of conversations are written in.

type replies = []scenario.Reply

// script returns a scenario with a turn for each list of replies.
func script(turns ...replies) *scenario.Scenario {
	s := new(scenario.Scenario)
	for _, r := range turns {
		s.Turns = append(s.Turns, scenario.Turn{Replies: r})
	}
	return s
}

func withCommands(s *scenario.Scenario, commands ...scenario.Command) *scenario.Scenario {
	s.Commands = commands
	return s
}

// slowRetry makes the wait before a retry outlast the conversation.
func slowRetry(s *scenario.Scenario) *scenario.Scenario {
	s.Settings.Retry.BaseDelayMs = new(60_000)
	return s
}

// compactable leaves pi something to compact in a session of two short turns.
func compactable(s *scenario.Scenario, summary *scenario.Reply) *scenario.Scenario {
	s.Settings.Compaction.KeepRecentTokens, s.Summary = new(1), summary
	return s
}

func say(deltas ...wire.Text) scenario.Reply { return scenario.Reply{Say: deltas} }

func answer() scenario.Reply {
	return scenario.Reply{Think: scenario.Deltas{"Let me ", "think."}, Say: scenario.Deltas{"Hello ", "from ", "pi."}}
}

func held() scenario.Reply { return scenario.Reply{Say: scenario.Deltas{"Working."}, Hold: true} }

// awaitHeldText waits for the text of [held]. The number of deltas before it depends on the API.
func awaitHeldText() Step {
	return Until("await the held text", func(s *State) bool {
		return slices.ContainsFunc(s.Records(), func(record string) bool { return strings.Contains(record, `"delta":"Working."`) })
	})
}

func httpError(status int, message string) scenario.Reply {
	return scenario.Reply{Error: &scenario.Error{Status: status, Message: message}}
}

func overloaded() scenario.Reply { return httpError(503, "overloaded") }

func overflow() scenario.Reply {
	return httpError(400, "Your input exceeds the context window of this model")
}

func bash(command string, result wire.Text) scenario.Tool {
	return scenario.Tool{Name: "bash", Args: scenario.Object("{" + Field("command", command) + "}"), Result: result}
}

func uses(tools ...scenario.Tool) scenario.Reply { return scenario.Reply{Tools: tools} }

// longTool runs until it is aborted.
func longTool() scenario.Reply {
	t := bash("sleep 60", "")
	t.Hold = true
	return uses(t)
}

// seeded puts the queries first from which the fake takes a recording's state.
func seeded(steps ...Step) []Step {
	return append([]Step{Call(wire.CmdGetState), Call(wire.CmdGetAvailableModels), Call(wire.CmdGetCommands)}, steps...)
}

func message(command, text string) Step { return Call(command, Field("message", text)) }
