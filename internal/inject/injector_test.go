package inject_test

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pirig/pirig/internal/fixture"
	"github.com/pirig/pirig/internal/inject"
	"github.com/pirig/pirig/internal/process"
	"github.com/pirig/pirig/replay/fault"
	"github.com/pirig/pirig/scenario"
	"github.com/pirig/pirig/wire"
)

const (
	ackLine   = `{"type":"response","command":"prompt","success":true}` + "\n"
	deltaLine = `{"type":"message_update","assistantMessageEvent":{"type":"text_delta"}}` + "\n"
	endLine   = `{"type":"agent_settled"}` + "\n"
	turnLines = ackLine + deltaLine + deltaLine + endLine
)

type processResult struct {
	stdout, stderr string
	status         int
}

func newConditions() inject.Conditions {
	return inject.Conditions{Fixture: fixture.FromScenario(&scenario.Scenario{}, wire.Newest), IsRPC: true}
}

func parseFaults(t *testing.T, specification string) []*fault.Fault {
	t.Helper()
	faults, err := fault.Parse(specification)
	if err != nil {
		t.Fatal(err)
	}
	return faults
}

// runInjector calls main as a task with an injector that has no agent, on a fake clock.
func runInjector(t *testing.T, specification string, main func(*inject.Injector)) processResult {
	t.Helper()
	var stdout, stderr strings.Builder
	faults, status := parseFaults(t, specification), 0
	synctest.Test(t, func(t *testing.T) {
		p := &process.Process{Context: t.Context(), Stdout: &stdout, Stderr: &stderr}
		status = p.Run(func() {
			injector := inject.New(faults, newConditions(), p)
			injector.Start(nil)
			main(injector)
			p.Exit(0)
		})
	})
	return processResult{stdout.String(), stderr.String(), status}
}

func writeTurn(injector *inject.Injector) {
	turn := injector.BeginTurn(fixture.NewTurn("hi"))
	for line := range strings.Lines(turnLines) {
		injector.WriteEvent(strings.TrimSpace(line))
	}
	injector.EndTurn(turn)
}

func expectEqual[T comparable](t *testing.T, description string, actual, expected T) {
	t.Helper()
	if actual != expected {
		t.Errorf("%s = %#v, expected %#v", description, actual, expected)
	}
}

func TestFaultsChangeTwoTurnsAtTheirPositions(t *testing.T) {
	withoutEnd := ackLine + deltaLine + deltaLine
	for specification, expected := range map[string]processResult{
		"":                                  {stdout: turnLines + turnLines},
		"drop":                              {stdout: withoutEnd + turnLines},
		"drop:turn=2":                       {stdout: turnLines + withoutEnd},
		"drop:turn=all":                     {stdout: withoutEnd + withoutEnd},
		"crlf":                              {stdout: strings.ReplaceAll(turnLines, "\n", "\r\n") + turnLines},
		"duplicate-ack drop":                {stdout: ackLine + withoutEnd + turnLines},
		"close-stdout:at=text_delta,nth=1":  {stdout: ackLine + deltaLine},
		"crash:nth=2,code=7,message=failed": {stdout: withoutEnd, stderr: "failed\n", status: 7},
		"drop:turn=3":                       {stdout: turnLines + turnLines, stderr: "fakepi: the fault drop:turn=3 never fired\n"},
	} {
		actual := runInjector(t, specification, func(injector *inject.Injector) {
			writeTurn(injector)
			writeTurn(injector)
		})
		expectEqual(t, "result of "+specification, actual, expected)
	}
}

func TestSlowAckDelaysTheTurn(t *testing.T) {
	runInjector(t, "slow-ack:delay=1h", func(injector *inject.Injector) {
		startTime := time.Now()
		writeTurn(injector)
		expectEqual(t, "duration", time.Since(startTime), time.Hour)
	})
}

func TestReorderReversesTheResponsesBeforeAnEvent(t *testing.T) {
	const first, second = `{"type":"response","id":1}`, `{"type":"response","id":2}`
	actual := runInjector(t, "reorder", func(injector *inject.Injector) {
		injector.WriteLine(first)
		injector.WriteLine(second)
		injector.WriteEvent(strings.TrimSpace(endLine))
	})
	expectEqual(t, "result", actual, processResult{stdout: second + "\n" + first + "\n" + endLine})
}

func TestAModelFaultEditsACopyOfTheTurn(t *testing.T) {
	original := fixture.NewTurn("hi", fixture.RenderReply(scenario.Reply{Say: scenario.Words("Done.")}))
	runInjector(t, "retry:times=2", func(injector *inject.Injector) {
		var stopReasons []string
		for _, reply := range injector.EditReplies(injector.BeginTurn(original), original).GetReplies() {
			stopReasons = append(stopReasons, reply.StopReason)
		}
		expectEqual(t, "stop reasons", strings.Join(stopReasons, " "), "error error stop")
	})
	expectEqual(t, "replies of the original", len(original.GetReplies()), 1)
}

func TestCheckNamesTheConditionThatAFaultLacks(t *testing.T) {
	conditions := inject.Conditions{Fixture: fixture.FromScenario(&scenario.Scenario{}, wire.Oldest)}
	for specification, expected := range map[string]string{"hold": "--mode rpc", "slow-tool": "tool call", "drop": "agent_settled", "crash:process=2": "FAKEPI_HOME"} {
		if err := conditions.Check(parseFaults(t, specification)[0]); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("Check(%s) = %v, expected an error with %q", specification, err, expected)
		}
	}
}
