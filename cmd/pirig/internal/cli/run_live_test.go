//go:build live

package cli

import (
	"bytes"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/pirig/pirig/internal/realpi"
	"github.com/pirig/pirig/internal/testutil/programs"
	"github.com/pirig/pirig/mapper"
	"github.com/pirig/pirig/scenario"
	"github.com/pirig/pirig/wire"
)

// slowHandlers lengthens each interval in which pi could be taken for finished.
const slowHandlers = `export default function (pi) {
  for (const event of ["agent_start", "agent_end", "agent_settled", "session_before_compact", "session_compact"])
    pi.on(event, async () => { await new Promise((resolve) => setTimeout(resolve, 25)); });
}`

// A turnOutcome is what a host shows of a turn.
type turnOutcome struct {
	Reason mapper.Reason
	Text   string
}

// An ending is a conversation of internal/realpi, as pirig run holds it.
type ending struct {
	conversation string
	prompts      []string
	cancelAt     mapper.Kind
	expected     []turnOutcome
	shows        string // stands in the last turn's events
}

func endings() []ending {
	const hello = "Hello from pi."
	done := func(texts ...string) (turns []turnOutcome) {
		for _, text := range texts {
			turns = append(turns, turnOutcome{mapper.Completed, text})
		}
		return turns
	}
	one := []string{"hello"}
	return []ending{
		{"tool", one, "", done("Running." + hello), `"kind":"tool-result"`},
		{"dialog", one, "", done("Running." + hello), `"kind":"tool-result"`},
		{"unicode", one, "", done("a\u2028b\u2029c <tag> & héllo 世界 😀"), `"kind":"usage_update"`},
		{"length", one, "", []turnOutcome{{mapper.MaxTurns, "This answer is cut"}}, `"size":128000`},
		{"retry-after-partial-text", one, "", done(hello), `"discard":"Half an "`},
		{"retry-exhausted", one, "", []turnOutcome{{mapper.Failed, ""}}, `"error":{"message":"503`},
		{"provider-error", one, "", []turnOutcome{{mapper.Failed, ""}}, "Incorrect API key provided"},
		{"overflow", []string{"one", "two", "three"}, "", done("One.", "Two.", hello), `"reason":"overflow","failed":false`},
		{"threshold-compaction", []string{"one", "two"}, "", done("One.", "Two."), `"reason":"threshold","failed":false`},
		{"extension-continues", one, "", done(hello + hello), `"kind":"thought"`},
		{"command-without-run", []string{"/ping"}, "", done(""), ""},
		{"command-that-starts-run", []string{"/greet"}, "", done(hello), ""},
		{"abort-in-text", one, mapper.TextDelta, []turnOutcome{{mapper.Cancelled, "Working."}}, ""},
		{"abort-in-tool", one, mapper.ToolCall, []turnOutcome{{mapper.Cancelled, ""}}, `"isError":true`},
		{"abort-in-retry-wait", one, mapper.Retry, []turnOutcome{{mapper.Cancelled, ""}}, `"delayMs":60000`},
	}
}

// Every timer of the client is turned off here, so a turn that only a timer could end would hang.
func TestRunEndsEveryTurnOfRealPiWithoutATimer(t *testing.T) {
	pirig := filepath.Join(programs.GetDirectory(t), "pirig")
	t.Run("0.80.3/retry-then-overflow", func(t *testing.T) {
		t.Parallel()
		checkBrokenPromise(t, pirig)
	})
	for _, version := range wire.Golden {
		if _, err := realpi.Install(t.Context(), version.String(), t.Output()); err != nil {
			t.Fatal(err)
		}
		for _, e := range endings() {
			t.Run(version.String()+"/"+e.conversation, func(t *testing.T) {
				t.Parallel()
				e.check(t, pirig, version, "")
			})
			if slices.Contains([]string{"overflow", "extension-continues", "command-that-starts-run", "retry-after-partial-text"}, e.conversation) {
				t.Run(version.String()+"/"+e.conversation+"/slow-handlers", func(t *testing.T) {
					t.Parallel()
					e.check(t, pirig, version, slowHandlers)
				})
			}
		}
	}
}

// After a retry, 0.80.3 compacts for an overflow, says that it will run again, and does not.
func checkBrokenPromise(t *testing.T, pirig string) {
	ending{
		conversation: "overflow", prompts: []string{"one", "two", "three"}, shows: "exceeds the context window",
		expected: []turnOutcome{{mapper.Completed, "One."}, {mapper.Completed, "Two."}, {mapper.Failed, ""}},
	}.check(t, pirig, wire.Oldest, "", func(s *scenario.Scenario) {
		s.Turns[2].Replies = slices.Insert(s.Turns[2].Replies, 0, scenario.Reply{Error: &scenario.Error{Status: 503, Message: "overloaded"}})
	})
}

func (e ending) args(t *testing.T, version wire.Version, extension string, edits []func(*scenario.Scenario)) []string {
	write := func(name string, data []byte) string {
		path := filepath.Join(t.TempDir(), name)
		if err := os.WriteFile(path, data, 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	c, ok := realpi.Lookup(e.conversation)
	if !ok {
		t.Fatal("no such conversation")
	}
	for _, edit := range edits {
		edit(c.Scenario)
	}
	c.Scenario.Turns = slices.Insert(c.Scenario.Turns, 0, scenario.Turn{
		When: scenario.MustPattern("^straight after$"), Replies: []scenario.Reply{{Say: scenario.Deltas{"Still here."}}},
	})
	fixture, err := wire.Marshal(c.Scenario)
	if err != nil {
		t.Fatal(err)
	}
	args := slices.Concat([]string{
		"run", "--json", "--pi", version.String(), "--fixture", write("scenario.json", fixture), "--cancel-at", string(e.cancelAt),
		"--idle-timeout", "0", "--settle-timeout", "0", "--abort-timeout", "0",
	}, e.prompts, []string{"straight after", "--"})
	for _, source := range []string{c.Options.Extension, extension} {
		if source != "" {
			args = append(args, "-e", write("extension.mjs", []byte(source)))
		}
	}
	return args
}

func (e ending) check(t *testing.T, pirig string, version wire.Version, extension string, edits ...func(*scenario.Scenario)) {
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Second) // less than the held tool and retry take
	defer cancel()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, pirig, e.args(t, version, extension, edits)...)
	cmd.Stderr = &stderr
	stdout, _ := cmd.Output() // the status is checked below

	var actual []turnOutcome
	var answer []byte
	var shown string
	for line := range strings.Lines(string(stdout)) {
		var event mapper.Event
		if err := event.UnmarshalJSON([]byte(line)); err != nil || event.SessionID == "" {
			t.Fatalf("%s is not an event of a session: %v", line, err)
		}
		if len(actual) == len(e.prompts)-1 {
			shown += line
		}
		if answer = mapper.AppendAnswer(answer, event); event.Kind == mapper.TurnEnd {
			actual, answer = append(actual, turnOutcome{event.Reason, string(answer)}), nil
		}
	}
	if diff := cmp.Diff(append(slices.Clip(e.expected), turnOutcome{mapper.Completed, "Still here."}), actual); diff != "" {
		t.Errorf("-expected +actual\n%s\nstdout:\n%s\nstderr:\n%s", diff, stdout, &stderr)
	}
	if !strings.Contains(shown, e.shows) {
		t.Errorf("the turn does not show %s:\n%s", e.shows, shown)
	}
	failed := e.expected[len(e.expected)-1].Reason == mapper.Failed
	if code := cmd.ProcessState.ExitCode(); code != map[bool]int{true: exitFailed}[failed] || (stderr.Len() > 0) != failed {
		t.Errorf("exit status %d, with stderr:\n%s", code, &stderr)
	}
}
