//go:build live

package recorder_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pirig/pirig/internal/realpi"
	"github.com/pirig/pirig/scenario"
	"github.com/pirig/pirig/transcript"
	"github.com/pirig/pirig/wire"
)

func install(t testing.TB, v wire.Version) realpi.Program {
	prog, err := realpi.Install(t.Context(), v.String(), os.Stderr)
	if err != nil {
		t.Fatal(err)
	}
	return prog
}

// through puts a recorder process in front of pi.
func through(path string) func(*realpi.Target) {
	return func(target *realpi.Target) {
		target.Argv = slices.Concat(self("recorder"), []string{path}, target.Argv, []string{"--"})
	}
}

func TestASessionFileImportsToTheEventsThatPiSent(t *testing.T) {
	prog := install(t, wire.Newest)
	for _, name := range []string{"tool", "tools-parallel", "retry-recovers", "retry-exhausted", "provider-error", "overflow", "threshold-compaction", "abort-in-text", "abort-in-tool"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c, _ := realpi.Lookup(name)
			session := filepath.Join(t.TempDir(), "session.jsonl")
			c.Args = []string{"--mode", "rpc", "--session", session}
			expected, err := c.Run(t.Context(), prog)
			if err != nil {
				t.Fatal(err)
			}
			data, _ := os.ReadFile(session)
			actual, _, err := importText(t, string(data))
			if err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(outline(expected, false), outline(actual, false)); diff != "" {
				t.Errorf("(-pi +import):\n%s", diff)
			}
		})
	}
}

func TestRealPiLeavesNoSecretInARecording(t *testing.T) {
	p := plantSecrets(1)
	text := strings.Join(p.secretTexts, " ")
	var deltas, output []string
	for chunk := range slices.Chunk([]byte(text), 7) {
		deltas = append(deltas, wire.Quote(string(chunk)))
	}
	for chunk := range slices.Chunk([]byte(text), 45) {
		output = append(output, "printf %s '"+string(chunk)+"'")
	}
	// The tool prints one chunk at a time, so that its partial results end inside secrets.
	script := filepath.Join(t.TempDir(), "print.sh")
	if err := os.WriteFile(script, []byte(strings.Join(output, "; sleep 0.11; ")), 0o600); err != nil {
		t.Fatal(err)
	}
	say := "[" + strings.Join(deltas, ",") + "]"
	s, err := scenario.Parse("s", `{"turns":[{"replies":[{"say":`+say+`,"tools":[{"name":"bash","args":{"command":`+
		wire.Quote("sh "+script+"; : '"+text+"'")+`}}]},{"think":`+say+`,"say":"Done."}]}]}`)
	if err != nil {
		t.Fatal(err)
	}
	for _, v := range []wire.Version{wire.Oldest, wire.Newest} {
		t.Run(v.String(), func(t *testing.T) {
			t.Parallel()
			c := realpi.Conversation{Scenario: s, Args: append([]string{"--mode", "rpc", "--model", "thinker"}, p.args...), Steps: []realpi.Step{realpi.Prompt(text), realpi.Idle()}}
			path := filepath.Join(t.TempDir(), "t.jsonl")
			seen, err := c.Run(t.Context(), install(t, v), func(target *realpi.Target) {
				for _, setting := range target.Env {
					if dir, ok := strings.CutPrefix(setting, "PI_CODING_AGENT_DIR="); ok {
						p.writeEnvironment(t, dir)
					}
				}
				target.Env = append(target.Env, p.env...)
			}, through(path))
			if err != nil {
				t.Fatal(err)
			}
			sent := stream(seen, transcript.Out)
			if !strings.Contains(sent, p.secretTexts[0]) || strings.Count(sent, wire.TypeToolUpdate) < 5 || !strings.Contains(sent, "Done.") {
				t.Fatalf("the conversation did not go as planned:\n%.3000s", sent)
			}
			assertRecording(t, path, p.forbidden, seen.Entries)
		})
	}
}
