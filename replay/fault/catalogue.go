package fault

import "github.com/pirig/pirig/wire"

// Catalogue lists every fault. Callers must not modify it.
var Catalogue = []Kind{
	// What real pi does.
	{
		Name: "retry", Group: Pi, Layer: ModelLayer, Effect: "the request fails several times, and then succeeds", End: Completed,
		Keys: []Key{{"times", "2", checkAttemptCount}, {"delay", "10ms", checkDuration}, {"at", wire.TypeAgentStart, checkRequestPosition}, {"nth", "1", checkCount}},
	},
	{
		Name: "retry-partial", Group: Pi, Layer: ModelLayer, Effect: "the stream is interrupted after some text, and pi retries", End: Completed,
		Detail: "once the failed attempt's text is discarded",
		Keys:   []Key{{"delay", "10ms", checkDuration}, {"at", wire.TextDelta, checkTextPosition}, {"nth", "1", checkCountOrLast}},
	},
	{
		Name: "retry-exhausted", Group: Pi, Layer: ModelLayer, Effect: "every attempt fails", End: Error, Detail: "with the message",
		Keys: []Key{{"message", "The model is overloaded", checkNotEmpty}, {"delay", "10ms", checkDuration}, {"at", wire.TypeAgentStart, checkRequestPosition}, {"nth", "1", checkCount}},
	},
	{
		Name: "provider-error", Group: Pi, Layer: ModelLayer, Effect: "a final error, and no text", End: Error, Detail: "with the message",
		Keys: []Key{{"message", "The API key is not valid", checkNotEmpty}, {"status", "401", checkHTTPStatus}, {"at", wire.TypeAgentStart, checkRequestPosition}, {"nth", "1", checkCount}},
	},
	{
		Name: "length", Group: Pi, Layer: ModelLayer, Effect: "the response stops at the model's maxTokens", End: MaxTurns,
		Keys: []Key{{"at", wire.TextDelta, checkTextPosition}, {"nth", Last, checkCountOrLast}},
	},
	{
		Name: "overflow", Group: Pi, Layer: ModelLayer, Effect: "the context overflows; pi compacts it and starts a second run", End: Completed,
		Keys: []Key{{"delay", "20ms", checkDuration}, {"at", wire.TypeAgentStart, checkRequestPosition}, {"nth", "1", checkCount}},
	},
	{
		Name: "overflow-fails", Group: Pi, Layer: ModelLayer, Effect: "the context overflows, and the compaction fails", End: Error,
		Keys: []Key{{"message", "The summary was refused", checkNotEmpty}, {"delay", "20ms", checkDuration}, {"at", wire.TypeAgentStart, checkRequestPosition}, {"nth", "1", checkCount}},
	},
	{
		Name: "compact", Group: Pi, Layer: ModelLayer, Effect: "pi compacts after the response, and handles prompts during the compaction as real pi does", End: Completed,
		Keys: []Key{{"delay", "50ms", checkDuration}},
	},
	{
		Name: "reject", Group: Pi, Layer: CommandLayer, Effect: "the prompt is rejected with a failed ack", End: Error, Detail: "with the message",
		Keys: []Key{{"message", "No API key found for the selected model", checkNotEmpty}},
	},
	{Name: "no-run", Group: Pi, Layer: ExtensionLayer, Effect: "an ack, and no run", End: Completed, Detail: "with no text"},
	{Name: "handled-run", Group: Pi, Layer: ExtensionLayer, Effect: "the ack has the disposition handled, and a run follows", End: Completed},
	{
		Name: "continue", Group: Pi, Layer: ExtensionLayer, Effect: "the response text is split across two runs", End: Completed,
		Keys: []Key{{"at", wire.TextDelta, checkTextPosition}, {"nth", "1", checkCount}},
	},
	{
		Name: "dialog", Group: Pi, Layer: ExtensionLayer, Effect: "a dialog blocks until the client responds; with at=prompt, before the ack", End: Completed, Needs: NeedsRPC,
		Keys: []Key{{"method", "confirm", checkDialogMethod}, {"timeout", "0s", checkDuration}, {"at", wire.TypeTurnStart, checkPosition}, {"nth", "1", checkCount}},
	},
	{
		Name: "unsolicited", Group: Pi, Layer: ExtensionLayer, Effect: "after the turn and a delay, a run starts without a prompt", End: Completed, Needs: NeedsRPC,
		Detail: "and the run is not mixed into another turn",
		Keys:   []Key{{"delay", "200ms", checkDuration}},
	},
	{
		Name: "extension-error", Group: Pi, Layer: StreamLayer, Effect: "an extension_error occurs during the run", End: Completed,
		Keys: []Key{{"message", "The handler failed", checkNotEmpty}, {"at", wire.TypeAgentStart, checkPosition}, {"nth", "1", checkCount}},
	},
	{
		Name: "hold", Group: Pi, Layer: ExtensionLayer, Effect: "waits at its position for an abort, a steer or a follow-up", End: Cancelled, Detail: "after an abort", Needs: NeedsRPC,
		Keys: []Key{{"at", wire.TextDelta, checkPosition}, {"nth", "1", checkCount}},
	},
	{
		Name: "u2028", Group: Pi, Layer: ModelLayer, Effect: "raw U+2028 and U+2029 and a split surrogate pair are added to the text", End: Completed,
		Keys: []Key{{"at", wire.TextDelta, checkTextPosition}, {"nth", Last, checkCountOrLast}},
	},
	{
		Name: "huge-line", Group: Pi, Layer: ModelLayer, Effect: "a tool result has the given size", End: Completed, Needs: NeedsTool,
		Keys: []Key{{"size", "10MB", checkSize}, {"at", wire.TypeToolStart, checkToolPosition}, {"nth", "1", checkCount}},
	},
	{Name: "slow-start", Group: Pi, Layer: ProcessLayer, Effect: "pi reads its first command after a delay", End: Completed, Keys: []Key{{"delay", "300ms", checkDuration}}},
	{
		Name: "slow-ack", Group: Pi, Layer: CommandLayer, Effect: "pi acks the prompt after a delay", End: Completed,
		Keys: []Key{{"delay", "300ms", checkDuration}},
	},
	{
		Name: "slow-tool", Group: Pi, Layer: ModelLayer, Effect: "a tool produces no output during a delay", End: Completed, Needs: NeedsTool,
		Keys: []Key{{"delay", "300ms", checkDuration}, {"at", wire.TypeToolStart, checkToolPosition}, {"nth", "1", checkCount}},
	},
	{
		Name: "fail-command", Group: Pi, Layer: CommandLayer, Effect: "the given command gets success: false", End: Completed, Needs: NeedsRPC,
		Keys: []Key{{"command", wire.CmdGetSessionStats, checkCommand}, {"message", "The command failed", checkNotEmpty}, {"nth", "", checkCountOrAll}},
	},
	{
		Name: "slow-command", Group: Pi, Layer: CommandLayer, Effect: "the given command is served after a delay, so later commands overtake it", End: Completed, Needs: NeedsRPC,
		Keys: []Key{{"command", wire.CmdGetState, checkCommand}, {"delay", "300ms", checkDuration}, {"nth", "1", checkCountOrAll}},
	},
	{
		Name: "start-dialog", Group: Pi, Layer: ExtensionLayer, Effect: "a dialog before stdin is read; without a timeout, pi then exits with status 0",
		End: NoStart, Needs: NeedsRPC,
		Keys: []Key{{"method", "confirm", checkDialogMethod}, {"timeout", "0s", checkDuration}},
	},
	{
		Name: "reorder", Group: Pi, Layer: StreamLayer, Effect: "responses that are pending at the same time are sent in reverse order", End: Completed, Needs: NeedsRPC,
		Keys: []Key{{"delay", "10ms", checkDuration}},
	},

	// What pipes, wrappers and other versions do.
	{
		Name: "split", Group: Pipe, Layer: StreamLayer, Effect: "the output is split into small writes, also inside multi-byte characters", End: Completed, Keys: []Key{{"bytes", "7", checkCount}},
	},
	{
		Name: "coalesce", Group: Pipe, Layer: StreamLayer, Effect: "the run's records are sent in one write, up to each gate", End: Completed,
	},
	{Name: "crlf", Group: Pipe, Layer: StreamLayer, Effect: "lines end with CRLF", End: Completed},
	{Name: "noise", Group: Pipe, Layer: StreamLayer, Effect: "banners and blank lines occur between records, and terminal escapes directly before one", End: Completed},
	{
		Name: "bad-json", Group: Pipe, Layer: StreamLayer, Effect: "extra lines contain invalid JSON, null and []", End: Completed,
		Keys: []Key{{"at", wire.TypeAgentStart, checkPosition}, {"nth", "1", checkCount}},
	},
	{Name: "unknown-event", Group: Pipe, Layer: StreamLayer, Effect: "new record types, fields and enum values", End: Completed},
	{Name: "duplicate-ack", Group: Pipe, Layer: StreamLayer, Effect: "the prompt gets a second response", End: Completed, Needs: NeedsRPC},
	{
		Name: "late-reject", Group: Pipe, Layer: CommandLayer, Effect: "a successful ack, then a failed response with the same id, and no run",
		End: Error, Detail: "with the message", Needs: NeedsRPC,
		Keys: []Key{{"message", "The prompt failed after its ack", checkNotEmpty}},
	},
	{Name: "empty-messages", Group: Pipe, Layer: StreamLayer, Effect: "agent_end has an empty list of messages", End: Completed},
	{
		Name: "stray-response", Group: Pipe, Layer: StreamLayer, Effect: "a failed response has an id that the client did not send", End: Completed, Needs: NeedsRPC,
		Keys: []Key{{"at", wire.TypeAgentStart, checkPosition}, {"nth", "1", checkCount}},
	},
	{
		Name: "drop", Group: Pipe, Layer: StreamLayer, Effect: "the record at the position is omitted", End: Completed,
		Keys: []Key{{"at", wire.TypeAgentSettled, checkRecordPosition}, {"nth", "1", checkCount}},
	},
	{
		Name: "stderr-flood", Group: Pipe, Layer: StreamLayer, Effect: "pi writes more to stderr than a pipe can buffer", End: Completed,
		Keys: []Key{{"size", "1MB", checkSize}, {"at", wire.TypeAgentStart, checkPosition}, {"nth", "1", checkCount}},
	},

	// What processes do.
	{
		Name: "start-fail", Group: Process, Layer: ProcessLayer, Effect: "writes to stderr and exits", End: NoStart, Detail: "with the message",
		Keys: []Key{{"message", "Error: pi could not start", checkNotEmpty}, {"code", "1", checkExitStatus}},
	},
	{
		Name: "crash", Group: Process, Layer: ProcessLayer, Effect: "exits during the turn, with a status (including 0) or by a signal", End: Error, Detail: "with the status and stderr",
		Keys: []Key{{"code", "1", checkExitStatus}, {"signal", "", checkSignal}, {"message", "Error: pi crashed", nil}, {"at", wire.TextDelta, checkPosition}, {"nth", "1", checkCount}},
	},
	{
		Name: "torn-line", Group: Process, Layer: ProcessLayer, Effect: "exits after writing half of the record at the position", End: Error,
		Keys: []Key{{"code", "1", checkExitStatus}, {"at", wire.TextDelta, checkRecordPosition}, {"nth", "1", checkCount}},
	},
	{
		Name: "close-stdout", Group: Process, Layer: ProcessLayer, Effect: "closes stdout and keeps running", End: Error,
		Keys: []Key{{"at", wire.TextDelta, checkPosition}, {"nth", "1", checkCount}},
	},
	{
		Name: "close-stdin", Group: Process, Layer: ProcessLayer, Effect: "closes stdin and continues, so the client's writes fail", End: Completed,
		Detail: "and the next turn is an error", Needs: NeedsRPC,
		Keys: []Key{{"at", wire.TypeResponse, checkPosition}, {"nth", "1", checkCount}},
	},
	{
		Name: "orphan-tool", Group: Process, Layer: ProcessLayer, Effect: "exits while a tool runs in its own process group", End: Error,
		Detail: "and closing the client ends the tool", Needs: NeedsTool,
		Keys: []Key{{"code", "1", checkExitStatus}, {"at", wire.TypeToolStart, checkPosition}, {"nth", "1", checkCount}},
	},
	{
		Name: "orphan", Group: Process, Layer: ProcessLayer, Effect: "exits while its child process keeps the pipes open", End: Error,
		Detail: "without delay; closing the client ends the child",
		Keys:   []Key{{"code", "1", checkExitStatus}, {"at", wire.TextDelta, checkPosition}, {"nth", "1", checkCount}},
	},
	{
		Name: "exit-idle", Group: Process, Layer: ProcessLayer, Effect: "exits after the turn", End: Completed, Detail: "and the next turn is an error", Needs: NeedsRPC,
		Keys: []Key{{"code", "0", checkExitStatus}, {"delay", "300ms", checkDuration}},
	},
	{
		Name: "stall", Group: Process, Layer: ProcessLayer, Effect: "stops sending events, but still responds to commands", End: Error, Detail: "at the idle timeout",
		Keys: []Key{{"at", wire.TextDelta, checkPosition}, {"nth", "1", checkCount}},
	},
	{
		Name: "freeze", Group: Process, Layer: ProcessLayer, Effect: "stops reading and writing", End: Error, Detail: "at the idle timeout",
		Keys: []Key{{"at", wire.TextDelta, checkPosition}, {"nth", "1", checkCount}},
	},
	{
		Name: "ignore-abort", Group: Process, Layer: ProcessLayer, Effect: "waits at its position for an abort, acks it, and stays busy", End: Cancelled, Detail: "at the abort timeout",
		Needs: NeedsRPC,
		Keys:  []Key{{"delay", "30s", checkDuration}, {"at", wire.TextDelta, checkPosition}, {"nth", "1", checkCount}},
	},
	{
		Name: "ignore-term", Group: Process, Layer: ProcessLayer, Effect: "ignores the end of stdin and SIGTERM", End: Completed, Needs: NeedsRPC,
		Detail: "and closing the client returns and leaves no process",
	},

	{Name: Chaos, Group: Mix, Effect: "the seed selects faults that change neither the end reason nor the text", End: Completed},
}
