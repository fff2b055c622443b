package wire

// The table of versions: what pi does in some releases and not in others.
// Where a change came between two releases that npm serves, it is dated to the
// later one, unless pi's changelog names the release.

// Runs and queues.
var (
	// AgentSettled: agent_settled ends a run, and isStreaming stays true between its attempts.
	AgentSettled = Feature{Since: Version{0, 80, 4}}
	// SettledAborted: agent_settled says whether the run was aborted.
	SettledAborted = Feature{Since: Version{1, 1, 0}}
	// Dispositions: the ack of a prompt says whether it was started, queued or handled.
	Dispositions = Feature{Since: Version{0, 99, 0}}
	// AbortEndsRun: after an abort, no queued message, retry or compaction goes on with the run.
	AbortEndsRun = Feature{Since: Version{0, 86, 1}}
	// BusyBeforeAck: isStreaming is true during the compaction that precedes a prompt's ack.
	BusyBeforeAck = Feature{Since: Version{1, 3, 0}}
	// CommandAckComesFirst: a slash command is acked before anything that its message leads to.
	CommandAckComesFirst = Feature{Since: Version{1, 9, 1}}
	// SwitchAborts: replacing the session first aborts the run, with its closing events.
	SwitchAborts = Feature{Since: Version{0, 83, 0}}
	// EmptyMessagesDequeue: a queued message with no text leaves queue_update when it is delivered.
	EmptyMessagesDequeue = Feature{Since: Version{1, 5, 2}}
	// RetryDelayCapped: the wait before a retry is at most a minute.
	RetryDelayCapped = Feature{Since: Version{0, 86, 1}}
	// BashUpdates: the bash command streams bash_execution_update.
	BashUpdates = Feature{Since: Version{0, 82, 0}}
)

// Messages.
var (
	// LeanUpdates: message_update has no snapshots of the message.
	LeanUpdates = Feature{Since: Version{0, 84, 0}}
	// UpdateUsage: message_update has usage.
	UpdateUsage = Feature{Since: Version{0, 84, 2}}
	// NamedToolCallStart: toolcall_start has id and toolName.
	NamedToolCallStart = Feature{Since: Version{0, 84, 3}}
	// PendingStop: an open message has the stop reason "pending", not "stop".
	PendingStop = Feature{Since: Version{0, 83, 0}}
	// RawStopReason: a message has the provider's own rawStopReason.
	RawStopReason = Feature{Since: Version{0, 83, 0}}
	// MessageThinkingLevel: a finished assistant message has thinkingLevel.
	MessageThinkingLevel = Feature{Since: Version{0, 99, 1}}
	// Durations: assistant messages and tool results have durationMs.
	Durations = Feature{Since: Version{1, 3, 0}}
	// CostSource: a cost has totalFromProvider.
	CostSource = Feature{Since: Version{1, 5, 0}}
	// OutputCostDividedLast: the cost of output is multiplied first, which rounds differently.
	OutputCostDividedLast = Feature{Since: Version{1, 9, 1}}
	// SystemMessages: the system prompt and the tools are messages with the role "system".
	SystemMessages = Feature{Since: Version{0, 86, 1}}
	// SystemCountsTokens: they count towards the estimated size of the context.
	SystemCountsTokens = Feature{Since: Version{0, 87, 0}}
	// SystemNamesModel: the system prompt has a section on the model, sent again when the model changes.
	SystemNamesModel = Feature{Since: Version{1, 9, 1}}
	// AbortBeforeResponseReworded: a request that is aborted before its response ends with "Request aborted".
	AbortBeforeResponseReworded = Feature{Since: Version{0, 82, 0}}
	// EarlyAbortFromSetup: a request that is aborted before it starts ends with "This operation was aborted".
	EarlyAbortFromSetup = Feature{Since: Version{0, 84, 0}}
	// EarlyAbortIsError: such a request has the stop reason "error". It follows an abort during a tool.
	EarlyAbortIsError = Feature{Since: Version{0, 84, 0}, Until: Version{1, 5, 2}}
)

// Providers.
var (
	// ErrorsNameProvider: an HTTP error of the Responses API names the model's provider, not always OpenAI.
	ErrorsNameProvider = Feature{Since: Version{0, 86, 0}}
	// IncompleteReasons: an incomplete response of the Responses API stops at "length" only for max_output_tokens.
	IncompleteReasons = Feature{Since: Version{0, 84, 0}}
	// ResponsesTruncationRetried: a Responses stream that ends without its terminal event is retried.
	ResponsesTruncationRetried = Feature{Since: Version{0, 81, 0}}
	// EarlyResponseID: message_start has the responseId that the provider sent with its headers.
	EarlyResponseID = Feature{Since: Version{0, 80, 10}}
	// GoogleAbortReworded: a Google request that is aborted before its response ends with "Request aborted".
	GoogleAbortReworded = Feature{Since: Version{0, 84, 0}}
	// GoogleTruncationFails: a Google stream that ends without a finish reason is an error.
	GoogleTruncationFails = Feature{Since: Version{0, 83, 0}}
	// GoogleCountsChunks: that error states the number of chunks received.
	GoogleCountsChunks = Feature{Since: Version{1, 6, 1}}
	// GoogleCallsHideStop: a Google response with a tool call stops at "toolUse", whatever its finish reason.
	GoogleCallsHideStop = Feature{Since: Oldest, Until: Version{0, 84, 2}}
)

// Tools.
var (
	// TruncatedCallsFail: tool calls in a message that stopped at "length" fail without running.
	TruncatedCallsFail = Feature{Since: Version{0, 80, 6}}
	// ArgumentsErrors: a call whose arguments are not a JSON object has argumentsError, and fails without running.
	ArgumentsErrors = Feature{Since: Version{1, 3, 0}}
	// NestedCalls: a tool can call other tools, with events that have parentToolCallId.
	NestedCalls = Feature{Since: Version{0, 99, 0}}
	// StructuredBash: the bash tool's result has structuredContent.
	StructuredBash = Feature{Since: Version{0, 99, 1}}
	// StructuredRead: so has the read tool's.
	StructuredRead = Feature{Since: Version{1, 3, 0}}
	// WriteReportsLength: the write tool's result has the length of the content.
	WriteReportsLength = Feature{Until: Version{0, 85, 0}}
	// EditKeepsLineEndings: the edit tool leaves the endings of unchanged lines as they are.
	EditKeepsLineEndings = Feature{Since: Version{1, 5, 1}}
	// ToolPathDropsAt: a file tool removes a leading "@" from its path.
	ToolPathDropsAt = Feature{Until: Version{1, 11, 0}}
	// AbortSkipsPrepared: an abort during a tool's dialog also fails the calls before it, unrun.
	AbortSkipsPrepared = Feature{Since: Version{0, 85, 0}}
	// AbortAnswersAllCalls: after an abort, every call of the message still gets a result.
	AbortAnswersAllCalls = Feature{Since: Version{1, 6, 0}}
)

// Compaction.
var (
	// CompactionUsage: a compaction reports its usage, and statistics count it.
	CompactionUsage = Feature{Since: Version{0, 81, 1}}
	// SummaryRetries: a failed request for a summary is retried, with summarization_retry_* events.
	SummaryRetries = Feature{Since: Version{0, 81, 1}}
	// CompactionRefusesPrompts: a prompt during a manual compaction is refused. Before, it is acked and lost.
	CompactionRefusesPrompts = Feature{Since: Version{0, 84, 0}}
	// LengthRecovery: a "length" stop below maxTokens is treated as an overflow.
	LengthRecovery = Feature{Since: Version{0, 84, 0}}
	// LengthRecoveryNamed: the failure of that recovery has a message of its own.
	LengthRecoveryNamed = Feature{Since: Version{0, 84, 3}}
	// MidRunCompaction: the threshold is also checked between the turns of a run.
	MidRunCompaction = Feature{Since: Version{0, 84, 4}}
	// TruncatedSummaryFails: a summary that stops at "length" fails the compaction.
	TruncatedSummaryFails = Feature{Since: Version{0, 84, 4}}
	// ThresholdWithoutUsage: the threshold is checked on an estimate when no message has usage.
	ThresholdWithoutUsage = Feature{Since: Version{0, 84, 3}}
	// AbortStopsCompaction: an abort cancels a compaction.
	AbortStopsCompaction = Feature{Since: Version{0, 85, 0}}
	// CompactionStartsAtOnce: compaction_start does not wait for credentials, so it can precede a slash command's ack.
	CompactionStartsAtOnce = Feature{Since: Version{0, 86, 1}}
	// CutFallsBackToLast: when the newest entries alone pass keepRecentTokens, the last cut point is used.
	CutFallsBackToLast = Feature{Since: Version{0, 86, 1}}
	// CutCountsSummaries: an earlier summary counts towards keepRecentTokens, and stays in the context if it is kept.
	CutCountsSummaries = Feature{Since: Version{0, 80, 6}, Until: Version{0, 87, 0}}
	// ContextEdits: a failed attempt is dropped by a context_edit entry, announced by entry_appended.
	ContextEdits = Feature{Since: Version{0, 87, 0}}
	// SplitKeepsSummary: when only a split turn is summarised, the previous summary is kept.
	SplitKeepsSummary = Feature{Since: Version{0, 86, 1}}
)

// The command line.
var (
	// AuthCommand, AuthCheck and MCPSubcommand: pi has the subcommands auth, auth check and mcp.
	AuthCommand, AuthCheck, MCPSubcommand = Feature{Since: Version{0, 83, 0}}, Feature{Since: Version{0, 84, 1}}, Feature{Since: Version{0, 99, 0}}
	// TUIModeFlag and UseThemeFlag: pi has --tui-mode and --use-theme.
	TUIModeFlag, UseThemeFlag = Feature{Since: Version{0, 84, 0}}, Feature{Since: Version{0, 84, 2}}
	// NoMCPFlag and AgentDirFlag: pi has --no-mcp and --agent-dir.
	NoMCPFlag, AgentDirFlag = Feature{Since: Version{1, 0, 4}}, Feature{Since: Version{1, 7, 0}}
	// FlagTerminator: the arguments after -- are messages.
	FlagTerminator = Feature{Since: Version{0, 84, 3}}
	// ModeIsValidated: a missing or invalid value of --mode is an error. Before, an invalid one is ignored.
	ModeIsValidated = Feature{Since: Version{0, 87, 1}}
	// ProviderNeedsModel: --provider without --model is an error. Before, it is ignored.
	ProviderNeedsModel = Feature{Since: Version{1, 0, 0}}
	// ToolModifiers: --tools takes +name and -name, which cannot be mixed with plain names.
	ToolModifiers = Feature{Since: Version{1, 1, 0}}
	// WarnsOfModelFallback: pi warns on stderr when the model of a resumed session is not available.
	WarnsOfModelFallback = Feature{Since: Version{1, 6, 0}}
)

// Sessions and settings.
var (
	// MaxThinking: there is a thinking level "max".
	MaxThinking = Feature{Since: Version{0, 80, 6}}
	// ChoicesPersist: the chosen model and thinking level become the defaults of later sessions.
	ChoicesPersist = Feature{Since: Oldest, Until: Version{0, 84, 3}}
	// CycleStartsAtFirst: cycle_model goes from a model that is not in the list to the first, not the second.
	CycleStartsAtFirst = Feature{Since: Version{1, 5, 2}}
	// StatsOverEntries: statistics count every entry of the session, not only the context.
	StatsOverEntries = Feature{Since: Version{0, 80, 6}}
	// FileFromFirstPrompt: the session file is written at the first user message, not at the first answer.
	FileFromFirstPrompt = Feature{Since: Version{0, 99, 1}}
	// ForkNeedsFile: forking a session that has no file yet has an error of its own.
	ForkNeedsFile = Feature{Since: Version{0, 80, 10}}
	// LastTextSkipsFailures: get_last_assistant_text passes over unfinished messages that have no text.
	LastTextSkipsFailures = Feature{Since: Version{1, 6, 0}}
	// ExcludedBashIsFree: output of a bash command with excludeFromContext counts for no tokens.
	ExcludedBashIsFree = Feature{Since: Version{1, 9, 1}}
	// LlamaCommand and MCPCommand: pi has these slash commands built in.
	LlamaCommand, MCPCommand = Feature{Since: Version{0, 81, 1}}, Feature{Since: Version{0, 99, 0}}
	// MissingContentIsEmpty: a stored message without content is read with empty content.
	MissingContentIsEmpty = Feature{Since: Version{0, 80, 6}}
	// SettingsWarningHasPath: the warning about a malformed settings.json names the file.
	SettingsWarningHasPath = Feature{Since: Version{0, 84, 3}}
	// ModelThinkingLevels and ModelCompactionSettings: pi has the settings modelThinkingLevels and compaction.modelOverrides.
	ModelThinkingLevels, ModelCompactionSettings = Feature{Since: Version{0, 84, 3}}, Feature{Since: Version{0, 86, 0}}
	// NewSessionIDWarns: --session-id warns when it starts a new session.
	NewSessionIDWarns = Feature{Since: Version{0, 80, 6}}
	// TruncationFailsPrint: in text mode, a "length" stop is reported on stderr, with exit status 1.
	TruncationFailsPrint = Feature{Since: Version{1, 3, 0}}
)
