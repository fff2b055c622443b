package conform

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/pirig/pirig/scenario"
	"github.com/pirig/pirig/wire"
)

// A scriptedCall is a bash call of the scenario. Its strings occur nowhere else, so they identify it in any output format.
type scriptedCall struct {
	fileName string // the argument of cat
	result   string
	isError  bool
}

var scriptedCalls = [...]scriptedCall{{"almanac.txt", "Tapirs hum.", false}, {"bestiary.txt", "Ocelots ate it.", true}}

func (c scriptedCall) toTool() scenario.Tool {
	return scenario.Tool{Name: "bash", Args: scenario.Object(`{"command":"cat ` + c.fileName + `"}`), Result: wire.Text(c.result + "\n"), IsError: c.isError}
}

// A toolExecution is what the journal shows of the executions of one [scriptedCall].
type toolExecution struct {
	id         string // pi's id of the last execution
	startCount int
	hasEnded   bool
	hasResult  bool // it ended with the scripted result, which an abort or a fault replaces
	isError    bool
}

// applyToolRecord applies a tool_execution_start or tool_execution_end record.
func (f *facts) applyToolRecord(recordType, line string) {
	id := wire.StringAt(line, "toolCallId")
	for i, call := range scriptedCalls {
		execution := &f.toolExecutions[i]
		if recordType == wire.TypeToolStart && strings.Contains(line, call.fileName) {
			*execution = toolExecution{id: id, startCount: execution.startCount + 1}
		} else if recordType == wire.TypeToolEnd && id == execution.id {
			execution.hasEnded, execution.hasResult, execution.isError = true, strings.Contains(line, call.result), gjson.Get(line, "isError").Bool()
		}
	}
}

// A toolEvent is one line of the adapter's output about a tool call.
type toolEvent struct {
	id                      string
	isStart, isEnd, isError bool
	// Whether the line contains the arguments and the result of each of [scriptedCalls].
	hasArguments, hasResult [len(scriptedCalls)]bool
}

func newToolEvent(line string, isStart, isEnd, isError bool) toolEvent {
	e := toolEvent{id: wire.StringAt(line, "toolCallId"), isStart: isStart, isEnd: isEnd, isError: isError}
	for i, call := range scriptedCalls {
		e.hasArguments[i], e.hasResult[i] = strings.Contains(line, call.fileName), strings.Contains(line, call.result)
	}
	return e
}

// mergeToolEvents returns one event for each call, with the last status. An adapter may choose its own ids.
func mergeToolEvents(events []toolEvent) (calls []toolEvent, failure caseFailure) {
	for _, e := range events {
		index := slices.IndexFunc(calls, func(call toolEvent) bool { return call.id == e.id })
		switch {
		case e.id == "":
			return nil, caseFailure{WrongToolID, "it reported a tool call without a toolCallId"}
		case e.isStart && index >= 0:
			return nil, caseFailure{WrongToolID, fmt.Sprintf("it announced toolCallId %q twice", excerpt(e.id))}
		case e.isStart:
			calls = append(calls, e)
			continue
		case index < 0:
			return nil, caseFailure{WrongToolID, fmt.Sprintf("it updated toolCallId %q, which it had not announced", excerpt(e.id))}
		}
		call := &calls[index]
		if e.isEnd {
			call.isEnd, call.isError = true, e.isError
		}
		for i := range scriptedCalls {
			call.hasArguments[i] = call.hasArguments[i] || e.hasArguments[i]
			call.hasResult[i] = call.hasResult[i] || e.hasResult[i]
		}
	}
	return calls, caseFailure{}
}

// checkToolCalls compares the tool calls that the adapter reported in a turn with those that pi executed.
func checkToolCalls(turn outcome, executions [len(scriptedCalls)]toolExecution) caseFailure {
	calls, failure := mergeToolEvents(turn.toolEvents)
	if failure.problem != "" {
		return failure
	}
	for i, execution := range executions {
		if execution.startCount == 0 {
			continue
		}
		name := fmt.Sprintf("%q", "cat "+scriptedCalls[i].fileName)
		reported := slices.DeleteFunc(slices.Clone(calls), func(call toolEvent) bool { return !call.hasArguments[i] })
		if len(reported) == 0 {
			return caseFailure{LostToolCall, "it " + turn.endDescription + " without reporting a tool call with the arguments " + name}
		}
		// A call whose response pi discarded may have been reported too, but not as completed.
		completed := slices.DeleteFunc(slices.Clone(reported), func(call toolEvent) bool { return !call.isEnd || call.isError })
		switch last := reported[len(reported)-1]; {
		case len(completed) > execution.startCount:
			return caseFailure{WrongToolID, fmt.Sprintf("it reported the tool call %s under %d ids", name, len(completed))}
		case !last.isEnd && (execution.hasEnded || turn.ending != cancelled):
			return caseFailure{UnfinishedToolCall, "it " + turn.endDescription + " without reporting the end of the tool call " + name}
		case execution.hasResult && !last.hasResult[i]:
			return caseFailure{WrongToolResult, fmt.Sprintf("the tool call %s lacks its result %q", name, scriptedCalls[i].result)}
		case execution.hasResult && last.isError != execution.isError:
			return caseFailure{WrongToolResult, fmt.Sprintf("pi ended the tool call %s with isError %t, and the adapter reported the opposite", name, execution.isError)}
		}
	}
	return caseFailure{}
}
