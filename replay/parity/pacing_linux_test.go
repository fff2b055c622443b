package parity

import (
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pirig/pirig/internal/process"
	"github.com/pirig/pirig/internal/realpi"
	"github.com/pirig/pirig/replay"
	"github.com/pirig/pirig/wire"
)

// completeTurnReport is the report of testdata/pacing.mjs for the conversation "tool" on real pi.
const completeTurnReport = "response text_delta tool_execution_start tool_execution_end text_delta agent_end; text: Running.Hello from pi.; status: 0"

// runPacingClient runs testdata/pacing.mjs on target, and returns its report.
func runPacingClient(t *testing.T, target realpi.Target) string {
	t.Helper()
	script := must(filepath.Abs(filepath.Join("testdata", "pacing.mjs")))
	cmd := exec.CommandContext(t.Context(), "node", slices.Concat([]string{script}, target.Argv, []string{"--mode", "rpc"})...)
	cmd.Env, cmd.Dir = target.Env, target.Dir
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("node: %v\n%s", err, output)
	}
	return strings.TrimSpace(string(output))
}

// expectPacingReport runs the client on the fake. The fake stops pacing a client that does not read for [process.ReadTimeout],
// as on a loaded machine, so another report is inconclusive if the run was long enough for that. Such a run is repeated.
func expectPacingReport(t *testing.T, fixture, faults, expected string) {
	t.Helper()
	const maxAttemptCount = 10
	for attempt := 1; ; attempt++ {
		target, start := fake(t, wire.Newest, t.TempDir(), fixture, replay.EnvFaults+"="+faults), time.Now()
		actual := runPacingClient(t, target)
		if actual == expected {
			return
		}
		if time.Since(start) < process.ReadTimeout || attempt == maxAttemptCount {
			t.Fatalf("attempt %d reported %q, expected %q", attempt, actual, expected)
		}
	}
}

func TestANodeClientHandlesRecordsBeforePiContinues(t *testing.T) {
	conversation, _ := realpi.Lookup("tool")
	fixtures := map[string]string{"recording": goldenPath(wire.Newest, "tool"), "scenario": scenarioFile(t, conversation.Scenario)}
	for name, fixture := range fixtures {
		for _, test := range []struct{ faults, expected string }{
			{"", completeTurnReport},
			{"crash:nth=2,code=7", "response text_delta tool_execution_start tool_execution_end text_delta; text: Running.Hello ; status: 7"},
			{"coalesce", "response; text: Running.Hello from pi.; status: 0"},
		} {
			t.Run(name+"/"+test.faults, func(t *testing.T) {
				t.Parallel()
				for range 4 {
					expectPacingReport(t, fixture, test.faults, test.expected)
				}
			})
		}
	}
}
