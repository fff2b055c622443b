//go:build live && unix

package piacp

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/pirig/pirig/pitest"
)

// startEdit starts pi-acp, and returns once pi is paused in the edit tool and pi-acp has reported that call.
func startEdit(t *testing.T) (pi *pitest.Pi, agent *acpAgent, promptID int) {
	t.Parallel()
	pi = pitest.New(t, "../edit.yaml", pitest.ApplyEdits())
	directory := t.TempDir()
	if err := os.WriteFile(filepath.Join(directory, "greeting.txt"), []byte("Helo, world\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	agent = startAgent(t, pi, directory)
	promptID = agent.sendPrompt("fix the greeting")
	pi.WaitForBreakpoint("editing")
	agent.waitForUpdate("status", "in_progress")
	return pi, agent, promptID
}

func TestCancelInMidToolAbortsPi(t *testing.T) {
	pi, agent, promptID := startEdit(t)
	agent.sendCancel()
	pi.WaitForCommand("abort")
	if actual := agent.waitForResult(promptID).Get("stopReason").Str; actual != "cancelled" {
		t.Errorf("stopReason is %q, expected cancelled", actual)
	}
	if actual, err := os.ReadFile(filepath.Join(agent.directory, "greeting.txt")); string(actual) != "Helo, world\n" {
		t.Errorf("the cancelled edit left %q, %v", actual, err)
	}
}

// pi-acp 0.0.34 never responds to the prompt during which pi crashed, but it can load the session again.
func TestASessionSurvivesACrashAtABreakpoint(t *testing.T) {
	pi, agent, _ := startEdit(t)
	pi.InjectFault("crash:code=7")
	agent.loadSession()
	if actual := agent.waitForUpdate("sessionUpdate", "user_message_chunk").Get("content.text").Str; actual != "fix the greeting" {
		t.Errorf("the loaded session starts with %q", actual)
	}
	if processes := pi.GetProcesses(); len(processes) != 2 || !slices.Contains(processes[1].Argv, "--session") {
		t.Errorf("expected a second pi with --session, actual %d processes", len(processes))
	}
}

func TestAnEditIsReportedAsADiff(t *testing.T) {
	pi, agent, promptID := startEdit(t)
	pi.ResumeBreakpoint("editing")
	const expected = `["diff","Helo, world\n","Hello, world\n"]`
	if actual := agent.waitForUpdate("status", "completed").Get("content.0.[type,oldText,newText]").Raw; actual != expected {
		t.Errorf("the content is %s, expected %s", actual, expected)
	}
	if actual := agent.waitForResult(promptID).Get("stopReason").Str; actual != "end_turn" {
		t.Errorf("stopReason is %q, expected end_turn", actual)
	}
}
