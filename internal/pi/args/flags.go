package args

import (
	"slices"
	"strings"

	"github.com/pirig/pirig/internal/pi/record"
	"github.com/pirig/pirig/wire"
)

// An Arity says whether a value follows a flag.
type Arity int

// The arities of pi's flags.
const (
	NoValue Arity = iota
	RequiredValue
	OptionalValue
)

// A Flag is one of pi's built-in flags. Its names have no dashes, and Short may be "".
type Flag struct {
	Long, Short string
	Arity       Arity
}

// Flags lists pi's built-in flags.
var Flags = []Flag{
	{"help", "h", NoValue}, {"version", "v", NoValue}, {"mode", "", RequiredValue}, {"print", "p", NoValue}, {"list-models", "", OptionalValue},
	{"provider", "", RequiredValue}, {"model", "", RequiredValue}, {"models", "", RequiredValue}, {"thinking", "", RequiredValue}, {"api-key", "", RequiredValue},
	{"system-prompt", "", RequiredValue}, {"append-system-prompt", "", RequiredValue},
	{"continue", "c", NoValue}, {"resume", "r", NoValue}, {"session", "", RequiredValue}, {"session-id", "", RequiredValue}, {"session-dir", "", RequiredValue},
	{"agent-dir", "", RequiredValue}, {"fork", "", RequiredValue}, {"no-session", "", NoValue}, {"name", "n", RequiredValue}, {"export", "", RequiredValue},
	{"tools", "t", RequiredValue}, {"exclude-tools", "xt", RequiredValue}, {"no-tools", "nt", NoValue}, {"no-builtin-tools", "nbt", NoValue},
	{"extension", "e", RequiredValue}, {"no-extensions", "ne", NoValue}, {"no-mcp", "", NoValue}, {"skill", "", RequiredValue}, {"no-skills", "ns", NoValue},
	{"prompt-template", "", RequiredValue}, {"no-prompt-templates", "np", NoValue}, {"theme", "", RequiredValue}, {"use-theme", "", RequiredValue}, {"no-themes", "", NoValue},
	{"no-context-files", "nc", NoValue}, {"tui-mode", "", RequiredValue}, {"verbose", "", NoValue}, {"offline", "", NoValue},
	{"approve", "a", NoValue}, {"no-approve", "na", NoValue},
}

// IsIn reports whether version has the flag.
func (f Flag) IsIn(version wire.Version) bool {
	switch f.Long {
	case "agent-dir":
		return version.Has(wire.AgentDirFlag)
	case "no-mcp":
		return version.Has(wire.NoMCPFlag)
	case "tui-mode":
		return version.Has(wire.TUIModeFlag)
	case "use-theme":
		return version.Has(wire.UseThemeFlag)
	}
	return true
}

// IsBuiltIn reports whether arg is -- or a flag of any version of pi, so that no extension defines it.
func IsBuiltIn(arg string) bool {
	_, isKnown := findFlag(arg, wire.LastKnown)
	return isKnown || arg == "--"
}

func findFlag(arg string, version wire.Version) (Flag, bool) {
	for _, flag := range Flags {
		if (arg == "--"+flag.Long || flag.Short != "" && arg == "-"+flag.Short) && flag.IsIn(version) {
			return flag, true
		}
	}
	return Flag{}, false
}

func isSubcommand(arg string, version wire.Version) bool {
	return slices.Contains([]string{"install", "remove", "uninstall", "update", "list", "config"}, arg) ||
		arg == "auth" && version.Has(wire.AuthCommand) || arg == "mcp" && version.Has(wire.MCPSubcommand)
}

// getMissingValueError returns pi's error for a flag that lacks its value, or "" if pi takes it for an unknown flag then.
func getMissingValueError(flag Flag, version wire.Version) string {
	switch {
	case flag.Long == "name":
		return "--name requires a value"
	case flag.Long == "mode" && version.Has(wire.ModeIsValidated):
		return "--mode requires text, json, or rpc"
	case flag.Long == "use-theme":
		return "--use-theme requires a theme name"
	case flag.Long == "tui-mode":
		return "--tui-mode requires regular or fullscreen"
	}
	return ""
}

// validateValue reports whether pi uses the value of flag, which was written as arg. If not, it adds pi's diagnostic.
func (c *CommandLine) validateValue(arg string, flag Flag, value string) bool {
	isOneOf := func(description string, isError bool, allowed ...string) bool {
		isValid := slices.Contains(allowed, value)
		if !isValid && (flag.Long != "mode" || c.version.Has(wire.ModeIsValidated)) {
			c.Diagnostics = append(c.Diagnostics, Diagnostic{isError, "Invalid " + description + ` "` + value + `". Valid values: ` + strings.Join(allowed, ", ")})
		}
		return isValid
	}
	switch flag.Long {
	case "mode":
		return isOneOf("mode", true, string(ModeText), string(ModeJSON), string(ModeRPC))
	case "tui-mode":
		return isOneOf("TUI mode", true, "regular", "fullscreen")
	case "thinking":
		return isOneOf("thinking level", false, record.GetThinkingLevels(c.version)...)
	case "tools":
		if message := getToolListError(SplitList(value)); message != "" && c.version.Has(wire.ToolModifiers) {
			c.addError(arg + ": " + message)
			return false
		}
	}
	return true
}

func getToolListError(entries []string) string {
	isName := func(entry string) bool { return entry[0] != '+' && entry[0] != '-' }
	modifiers := slices.DeleteFunc(slices.Clone(entries), isName)
	if len(modifiers) > 0 && len(modifiers) < len(entries) {
		return "tool names cannot be mixed with +name or -name entries"
	}
	if i := slices.IndexFunc(modifiers, func(entry string) bool { return strings.Contains(entry, "*") }); i >= 0 {
		return "+name and -name entries take exact tool names, not patterns: " + modifiers[i]
	}
	return ""
}

// SplitList returns the entries of a comma-separated value that are not blank.
func SplitList(value string) (entries []string) {
	for entry := range strings.SplitSeq(value, ",") {
		if entry = strings.TrimSpace(entry); entry != "" {
			entries = append(entries, entry)
		}
	}
	return entries
}
