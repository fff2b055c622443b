package wire

// The values of "type" in the commands that pi reads.
const (
	CmdPrompt                     = "prompt"
	CmdSteer                      = "steer"
	CmdFollowUp                   = "follow_up"
	CmdAbort                      = "abort"
	CmdClearQueue                 = "clear_queue"
	CmdNewSession                 = "new_session"
	CmdGetState                   = "get_state"
	CmdSetModel                   = "set_model"
	CmdCycleModel                 = "cycle_model"
	CmdGetAvailableModels         = "get_available_models"
	CmdSetThinkingLevel           = "set_thinking_level"
	CmdCycleThinkingLevel         = "cycle_thinking_level"
	CmdGetAvailableThinkingLevels = "get_available_thinking_levels"
	CmdSetSteeringMode            = "set_steering_mode"
	CmdSetFollowUpMode            = "set_follow_up_mode"
	CmdCompact                    = "compact"
	CmdSetAutoCompaction          = "set_auto_compaction"
	CmdSetAutoRetry               = "set_auto_retry"
	CmdAbortRetry                 = "abort_retry"
	CmdBash                       = "bash"
	CmdAbortBash                  = "abort_bash"
	CmdGetSessionStats            = "get_session_stats"
	CmdExportHTML                 = "export_html"
	CmdSwitchSession              = "switch_session"
	CmdFork                       = "fork"
	CmdClone                      = "clone"
	CmdGetForkMessages            = "get_fork_messages"
	CmdGetEntries                 = "get_entries"
	CmdGetTree                    = "get_tree"
	CmdGetLastAssistantText       = "get_last_assistant_text"
	CmdSetSessionName             = "set_session_name"
	CmdGetMessages                = "get_messages"
	CmdGetCommands                = "get_commands"

	// CmdUIResponse answers a dialog. It gets no response and is not in [Commands].
	CmdUIResponse = "extension_ui_response"
)

// A Command describes one of pi's commands.
type Command struct {
	Name  string
	Query bool    // it changes nothing
	Since Version // zero if every supported version has it
}

// Commands lists every command that pi answers.
var Commands = []Command{
	{Name: CmdPrompt},
	{Name: CmdSteer},
	{Name: CmdFollowUp},
	{Name: CmdAbort},
	{Name: CmdClearQueue, Since: Version{0, 84, 4}},
	{Name: CmdNewSession},
	{Name: CmdGetState, Query: true},
	{Name: CmdSetModel},
	{Name: CmdCycleModel},
	{Name: CmdGetAvailableModels, Query: true},
	{Name: CmdSetThinkingLevel},
	{Name: CmdCycleThinkingLevel},
	{Name: CmdGetAvailableThinkingLevels, Query: true, Since: Version{0, 81, 0}},
	{Name: CmdSetSteeringMode},
	{Name: CmdSetFollowUpMode},
	{Name: CmdCompact},
	{Name: CmdSetAutoCompaction},
	{Name: CmdSetAutoRetry},
	{Name: CmdAbortRetry},
	{Name: CmdBash},
	{Name: CmdAbortBash},
	{Name: CmdGetSessionStats, Query: true},
	{Name: CmdExportHTML},
	{Name: CmdSwitchSession},
	{Name: CmdFork},
	{Name: CmdClone},
	{Name: CmdGetForkMessages, Query: true},
	{Name: CmdGetEntries, Query: true},
	{Name: CmdGetTree, Query: true},
	{Name: CmdGetLastAssistantText, Query: true},
	{Name: CmdSetSessionName},
	{Name: CmdGetMessages, Query: true},
	{Name: CmdGetCommands, Query: true},
}

// LookupCommand finds a command by name.
func LookupCommand(name string) (Command, bool) {
	for _, c := range Commands {
		if c.Name == name {
			return c, true
		}
	}
	return Command{}, false
}

// IsQuery reports whether name is a command that changes nothing.
func IsQuery(name string) bool {
	c, _ := LookupCommand(name)
	return c.Query
}

// ThinkingLevels lists every thinking level, lowest first. A model may offer fewer.
var ThinkingLevels = []string{"off", "minimal", "low", "medium", "high", "xhigh", "max"}
