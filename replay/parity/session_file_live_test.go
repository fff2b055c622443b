//go:build live

package parity

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
	"pgregory.net/rapid"

	"github.com/pirig/pirig/internal/realpi"
	"github.com/pirig/pirig/replay"
	"github.com/pirig/pirig/scenario"
	"github.com/pirig/pirig/wire"
)

var sessionCount = flag.Int("sessions", 6, "how many session files to generate, spread over the versions")

func TestStoredSessionsResumeAsOnRealPi(t *testing.T) {
	for _, s := range listStoredSessions() {
		t.Run(s.name, func(t *testing.T) {
			t.Parallel()
			directory := createWorkDirectory(t)
			expected := resumeSession(t, startReal(t, wire.Newest, &scenario.Scenario{}, realpi.Options{Cwd: directory}).Target(), s.text)
			if actual := joinMessageTexts(expected); actual != s.expected {
				t.Errorf("real pi has the messages %q, and the table has %q", actual, s.expected)
			}
			if diff := difference(records(expected), records(resumeSession(t, fake(t, wire.Newest, directory, ""), s.text))); diff != "" {
				t.Error(diff)
			}
		})
	}
}

// TestGeneratedSessionsResumeAndImportWithTheMessagesOfRealPi lets real pi write a session file in a generated conversation.
func TestGeneratedSessionsResumeAndImportWithTheMessagesOfRealPi(t *testing.T) {
	for seed := *firstSeed; seed < *firstSeed+*sessionCount; seed++ {
		v := versions()[seed%len(versions())]
		t.Run(fmt.Sprintf("%s/%d", v, seed), func(t *testing.T) {
			t.Parallel()
			c := rapid.Custom(genConversation).Example(seed)
			c.idle = append([]realpi.Step{realpi.Prompt("hi")}, c.idle...) // so that there is a file
			directory, fixture := createWorkDirectory(t), scenarioFile(t, c.scenario)
			moves := must(plan(t.Context(), c, v, fake(t, v, directory, fixture, replay.EnvFaults+"=coalesce:turn=all")))
			pi := startReal(t, v, c.scenario, realpi.Options{Cwd: directory})
			writer := pi.Target()
			writer.Timeout = time.Minute // the first wait includes the start of pi
			if _, err := perform(t.Context(), writer, moves, pi.WaitForHolds); err != nil {
				t.Fatal(err)
			}
			text := readLongestFile(filepath.Join(pi.Home, ".pi", "agent", "sessions", "*", "*.jsonl"))
			t.Logf("%d entries, %d compactions", strings.Count(text, "\n")-1, strings.Count(text, `{"type":"compaction"`))

			expected := resumeSession(t, pi.Target(), text)
			if diff := difference(records(expected), records(resumeSession(t, fake(t, v, directory, fixture), text))); diff != "" {
				t.Errorf("resume: %s", diff)
			}
			if v != wire.Newest { // an import is played as the newest version
				expected = resumeSession(t, startReal(t, wire.Newest, c.scenario, realpi.Options{Cwd: directory}).Target(), text)
			}
			response := &expected.Entries[0].Data
			*response = must(sjson.SetRaw(*response, "data.messages", gjson.Get(*response, `data.messages.#(role!="bashExecution")#`).Raw)) // import omits bash commands
			actual := replayImport(t, directory, text)
			actual.Entries[0].Data = must(sjson.SetRaw(actual.Entries[0].Data, "id", gjson.Get(*response, "id").Raw))
			if diff := difference(records(expected), records(actual)); diff != "" {
				t.Errorf("import: %s", diff)
			}
		})
	}
}

func readLongestFile(pattern string) (longest string) {
	for _, path := range must(filepath.Glob(pattern)) {
		if text := string(must(os.ReadFile(path))); len(text) > len(longest) {
			longest = text
		}
	}
	return longest
}
