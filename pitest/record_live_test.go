//go:build live && unix

package pitest_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/pirig/pirig/internal/testutil/launcher"
	"github.com/pirig/pirig/pitest"
	"github.com/pirig/pirig/scenario"
)

func TestLiveRecordModes(t *testing.T) {
	var echo scenario.Scenario
	for _, prompt := range []string{"a", "b", "c"} {
		turn := scenario.Echo(prompt)
		turn.When, turn.Repeat = scenario.MustPattern("^"+prompt+"$"), true
		echo.Turns = append(echo.Turns, turn)
	}
	realPi := launcher.WriteScript(t, &echo)
	assertRecordModes(t, realPi)

	fixture := filepath.Join(t.TempDir(), "rpc.jsonl")
	for _, step := range []struct{ name, realPi string }{{"record RPC", realPi}, {"replay RPC", "missing"}} {
		t.Run(step.name, func(t *testing.T) {
			setUpRecording(t, step.realPi)
			pi := pitest.New(t, fixture, pitest.RecordMode(pitest.RecordOnce))
			if reply, err := runPrompt(t, pi.Path, "a"); reply != "You said: a" || !slices.Equal(pi.Prompts(), []string{"a"}) {
				t.Errorf("reply %q, prompts %q, error %v", reply, pi.Prompts(), err)
			}
		})
	}
}

// This test links pirig, which is too slow for the ordinary tests.
func TestLiveRecordingBuildsPirigIfItIsNotOnPath(t *testing.T) {
	goPath, err := exec.LookPath("go")
	if err != nil {
		t.Fatal(err)
	}
	onlyGo := t.TempDir()
	if err := os.Symlink(goPath, filepath.Join(onlyGo, "go")); err != nil {
		t.Fatal(err)
	}
	setUpRecording(t, pitest.New(t, "").Path)
	t.Setenv("PATH", onlyGo+":/usr/bin:/bin")
	assertConversationPasses(t, filepath.Join(t.TempDir(), "one.jsonl"), pitest.RecordOnce, "a")
}
