package agent

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/pirig/pirig/internal/fixture"
	"github.com/pirig/pirig/internal/pi/record"
	"github.com/pirig/pirig/wire"
)

const (
	// emptyBashUpdate is the partial result with which the bash tool starts.
	emptyBashUpdate = `{"content":[]}`
	noBashOutput    = "(no output)"
)

func isBashCall(call *fixture.Call) bool { return call.Name == fixture.ToolBash && !call.IsTextOnly }

// getUpdates returns all partial results of a call. By default, the bash tool reports its output once.
func getUpdates(call *fixture.Call) []wire.Raw {
	if !isBashCall(call) || len(call.Updates) > 0 && call.Updates[0] == emptyBashUpdate {
		return call.Updates
	}
	if outcome, _ := parseBashOutcome(call); len(call.Updates) == 0 && outcome.Output != "" {
		return []wire.Raw{emptyBashUpdate, record.EncodeTextResult(string(outcome.Output))}
	}
	return append([]wire.Raw{emptyBashUpdate}, call.Updates...)
}

// parseBashOutcome extracts the output and the exit code from the text of a bash result.
func parseBashOutcome(call *fixture.Call) (outcome record.BashOutput, hasExited bool) {
	output, exitCode, hasExitCode := strings.CutLast(call.Text, "\n\nCommand exited with code ")
	if !call.IsError {
		output = call.Text
	} else if hasExitCode {
		outcome.ExitCode, _ = strconv.Atoi(exitCode)
	}
	if output != noBashOutput {
		outcome.Output = wire.Text(output)
	}
	return outcome, !call.IsError || hasExitCode
}

// encodeResult returns the result of a call in the form of version.
func encodeResult(call *fixture.Call, version wire.Version) wire.Raw {
	if call.RawResult != "" {
		return call.RawResult
	}
	text := call.Text
	if call.Name == fixture.ToolBash {
		text = cmp.Or(text, noBashOutput)
	}
	result := record.ToolResult{Content: cmp.Or(call.Content, record.EncodeContent(text)), Details: call.Details}
	switch outcome, hasExited := parseBashOutcome(call); {
	case isBashCall(call) && hasExited && version.Has(wire.StructuredBash):
		result.StructuredContent, result.IsError = record.Encode(outcome), call.IsError
		if result.Details == "{}" {
			result.Details = ""
		}
	case call.IsError:
		result.Details = cmp.Or(result.Details, "{}")
	case call.Name == fixture.ToolRead && !call.IsTextOnly && version.Has(wire.StructuredRead):
		result.StructuredContent = record.Encode(wire.Text(text))
	}
	return record.Encode(result)
}

// encodeAbortedResult returns the result of a call that was aborted while it ran. lastUpdate may be absent.
func encodeAbortedResult(call *fixture.Call, lastUpdate wire.Raw) wire.Raw {
	if call.Name != fixture.ToolBash {
		return record.EncodeTextResult(fixture.OperationAborted)
	}
	if output := record.ParseMessage(lastUpdate).GetText(); output != "" {
		return record.EncodeTextResult(output + "\n\n" + fixture.CommandAborted)
	}
	return record.EncodeTextResult(fixture.CommandAborted)
}

// encodeTruncatedResult returns the result of a call in a message that stopped at the output limit.
func encodeTruncatedResult(call *fixture.Call) wire.Raw {
	return record.EncodeTextResult(`Tool call "` + call.Name + `" was not executed: the response hit the output token limit, so its arguments may be truncated. ` +
		`Re-issue the tool call with complete arguments.`)
}
