package conform

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/pirig/pirig/internal/testutil/programs"
)

// runMutant runs command, and replaces pattern in each line of its stdout. It returns the exit status.
func runMutant(pattern, replacement string, command []string) int {
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Stdin, cmd.Stderr = os.Stdin, os.Stderr
	stdout, err := cmd.StdoutPipe()
	if err := errors.Join(err, cmd.Start()); err != nil {
		panic(err)
	}
	compiled := regexp.MustCompile(pattern)
	for lines := bufio.NewReader(stdout); ; {
		line, err := lines.ReadString('\n')
		fmt.Print(compiled.ReplaceAllString(line, replacement))
		if errors.Is(err, io.EOF) {
			_ = cmd.Wait() // ProcessState has the status
			return cmd.ProcessState.ExitCode()
		}
	}
}

// createOwnAdapterOptions grades pirig's own adapter for contract on the cases that the patterns match.
func createOwnAdapterOptions(t *testing.T, contract Contract, only ...string) Options {
	t.Helper()
	opts := options(t, false, "", only...)
	pirig := filepath.Join(programs.GetDirectory(t), "pirig")
	opts.Contract = contract
	opts.Command = map[Contract][]string{ContractJSONL: {pirig, "run", "--jsonl"}, ContractACP: {pirig, "acp"}}[contract]
	return opts
}

func TestPirigRunPassesEveryCaseOfTheJSONLContract(t *testing.T) {
	t.Parallel()
	report := run(t, createOwnAdapterOptions(t, ContractJSONL))
	for _, c := range report.Cases {
		if c.Verdict == Fail || strings.Contains(c.Detail, "plain contract") {
			t.Errorf("%s: %s", c.Name, c.Detail)
		}
	}
}

func TestEachMutantOfOurAdaptersFailsACase(t *testing.T) {
	t.Parallel()
	type mutant struct {
		name                 string
		contract             Contract
		pattern, replacement string
		caseName             string
		expected             Problem
	}
	mutants := []mutant{
		{"drops tool calls", ContractACP, `.*"tool_call.*\n`, "", "tool", LostToolCall},
		{"drops a cancelled tool call", ContractACP, `.*"tool_call.*\n`, "", "cancel-in-tool", LostToolCall},
		{"drops the announcement", ContractACP, `.*"tool_call".*\n`, "", "tool", WrongToolID},
		{"never finishes a call", ContractACP, `"completed"`, `"in_progress"`, "tool", UnfinishedToolCall},
		{"never finishes a cancelled call", ContractACP, `"failed"`, `"in_progress"`, "cancel-in-tool", UnfinishedToolCall},
		{"hides a failed call", ContractACP, `"failed"`, `"completed"`, "tool-parallel", WrongToolResult},
		{"uses one id", ContractACP, `"toolCallId":"[^"]*"`, `"toolCallId":"x"`, "tool-parallel", WrongToolID},
		{"drops the result", ContractACP, `Tapirs hum`, "", "tool", WrongToolResult},
		{"drops the arguments", ContractJSONL, `almanac`, "", "tool", LostToolCall},
		{"drops tool results", ContractJSONL, `.*"tool-result".*\n`, "", "tool", UnfinishedToolCall},
		{"changes a result's id", ContractJSONL, `("tool-result".*"toolCallId":")`, "${1}x", "tool", WrongToolID},
		{"omits ids", ContractJSONL, `"toolCallId"`, `"id"`, "tool", WrongToolID},
		{"reports a call twice", ContractJSONL, `(.*"tool-(?:call|result)".*"toolCallId":")(.*\n)`, "$1$2${1}x$2", "tool", WrongToolID},
		{"reports another call's result", ContractJSONL, `Ocelots ate it`, "Tapirs hum", "tool-parallel", WrongToolResult},
		{"reports a cancel as completed", ContractJSONL, `"cancelled"`, `"completed"`, "cancel", CancelLost},
		{"hides the output limit", ContractJSONL, `"max_turns"`, `"completed"`, "length", FailureAsSuccess},
		{"drops the error event", ContractJSONL, `.*"kind":"error".*\n`, "", "provider-error", CauseLost},
		{"drops the second answer", ContractJSONL, `Narwhals`, "", "second-turn", LostText},
	}
	together(t, mutants, func(m mutant) string { return m.name }, func(t *testing.T, m mutant) {
		opts := createOwnAdapterOptions(t, m.contract, m.caseName)
		opts.Command = append([]string{opts.Self, "mutant", m.pattern, m.replacement}, opts.Command...)
		if report := run(t, opts); report.Cases[1].Problem != m.expected {
			t.Errorf("expected %q, actual %+v", m.expected, report.Cases)
		}
	})
}

func TestACancelMustReachPi(t *testing.T) {
	t.Parallel()
	opts := options(t, true, "cancels-locally", "hold")
	if actual := run(t, opts).Cases[1]; actual.Problem != AbortMissing {
		t.Errorf("expected %q, actual %+v", AbortMissing, actual)
	}
}

func TestAFailedSessionIsNotDescribedAsATurn(t *testing.T) {
	t.Parallel()
	actual := run(t, options(t, true, "fails-session", Plain)).Cases[0]
	if actual.Problem != SetupFailed || actual.Pi != "started; it received no prompt" || actual.Right != rightSetup || !strings.Contains(actual.Adapter, "Authentication required") {
		t.Errorf("actual %+v", actual)
	}
}

func TestAFaultWithoutKeysRunsLikeItsOwnCase(t *testing.T) {
	for _, expected := range Cases() {
		if rules[expected.Name].right == "" {
			continue
		}
		actual, err := Custom([]string{expected.Name})
		if err != nil || fmt.Sprint(actual.Faults, actual.ToolCount, actual.Again) != fmt.Sprint(expected.Faults, expected.ToolCount, expected.Again) {
			t.Errorf("expected %+v, actual %+v, error %v", expected, actual, err)
		}
	}
}
