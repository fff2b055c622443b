// Package args parses pi's command line by pi's rules.
package args

import (
	"cmp"
	"slices"
	"strings"

	"github.com/pirig/pirig/wire"
)

// A Mode is a value of --mode.
type Mode string

// The modes of pi.
const (
	ModeText Mode = "text"
	ModeJSON Mode = "json"
	ModeRPC  Mode = "rpc"
)

// An Option is one occurrence of one of pi's [Flags].
type Option struct {
	Name       string // the long name, without dashes
	Value      string
	ValueIndex int // the index of Value in argv, or -1 if the option has no value
}

// A CommandLine is pi's parsed arguments.
type CommandLine struct {
	Options      []Option
	Messages     []string
	Files        []string // given as @file
	UnknownFlags []string // long flags, with their dashes, that only an extension can define
	// Diagnostics are what pi writes to stderr about the arguments, in its words. After an error, the others are still parsed.
	Diagnostics []Diagnostic
	// Subcommand has a subcommand, such as auth, and its arguments. The fields above are then meaningless, except for --agent-dir.
	Subcommand []string

	version wire.Version
}

// A Diagnostic is a warning, or an error for which pi refuses to start.
type Diagnostic struct {
	IsError bool
	Message string
}

func (d Diagnostic) String() string {
	if d.IsError {
		return "Error: " + d.Message
	}
	return "Warning: " + d.Message
}

// HasError reports whether one of diagnostics is an error.
func HasError(diagnostics []Diagnostic) bool {
	return slices.ContainsFunc(diagnostics, func(d Diagnostic) bool { return d.IsError })
}

// An argument is an element of argv, and its index.
type argument struct {
	text  string
	index int
}

// Parse is [ParseAs] for the newest pi that is known.
func Parse(argv []string) CommandLine { return ParseAs(argv, wire.LastKnown) }

// ParseAs parses argv, which does not include the program, as version does.
func ParseAs(argv []string, version wire.Version) CommandLine {
	c := CommandLine{version: version}
	rest := c.extractAgentDirectory(argv)
	if len(rest) > 0 && isSubcommand(rest[0].text, version) {
		for _, arg := range rest {
			c.Subcommand = append(c.Subcommand, arg.text)
		}
		return c
	}
	for flagsEnded := false; len(rest) > 0; rest = rest[1:] {
		if arg := rest[0].text; flagsEnded || !strings.HasPrefix(arg, "-") {
			c.addPositional(arg)
		} else if arg == "--" && version.Has(wire.FlagTerminator) {
			flagsEnded = true
		} else if c.addFlag(arg, rest[1:]) {
			rest = rest[1:]
		}
	}
	return c
}

// extractAgentDirectory returns the arguments without --agent-dir, which pi removes first, even where it is another flag's value.
func (c *CommandLine) extractAgentDirectory(argv []string) (rest []argument) {
	isSearching := c.version.Has(wire.AgentDirFlag)
	for i := 0; i < len(argv); i++ {
		isSearching = isSearching && argv[i] != "--"
		switch {
		case !isSearching || argv[i] != "--agent-dir":
			rest = append(rest, argument{argv[i], i})
		case i+1 == len(argv) || argv[i+1] == "":
			c.addError("--agent-dir requires a directory")
		default:
			i++
			c.Options = append(c.Options, Option{"agent-dir", argv[i], i})
		}
	}
	return rest
}

func (c *CommandLine) addError(message string) {
	c.Diagnostics = append(c.Diagnostics, Diagnostic{true, message})
}

// addFlag adds the flag arg, and reports whether it consumes the first of the following arguments.
func (c *CommandLine) addFlag(arg string, following []argument) bool {
	next, hasNext := argument{text: "-"}, len(following) > 0
	if hasNext {
		next = following[0]
	}
	isNextFlag := strings.HasPrefix(next.text, "-")
	isNextText := !isNextFlag && !strings.HasPrefix(next.text, "@")
	flag, isKnown := findFlag(arg, c.version)
	if message := getMissingValueError(flag, c.version); message != "" && (!hasNext || isNextFlag && flag.Long != "name") {
		c.addError(message)
		return false
	}
	switch isKnown = isKnown && (hasNext || flag.Arity != RequiredValue); {
	case !isKnown && !strings.HasPrefix(arg, "--"):
		c.addError("Unknown option: " + arg)
		return false
	case !isKnown:
		name, _, hasInlineValue := strings.Cut(arg, "=")
		if !slices.Contains(c.UnknownFlags, name) {
			c.UnknownFlags = append(c.UnknownFlags, name)
		}
		return isNextText && !hasInlineValue
	case flag.Arity == RequiredValue || flag.Arity == OptionalValue && isNextText:
		if c.validateValue(arg, flag, next.text) {
			c.Options = append(c.Options, Option{flag.Long, next.text, next.index})
		}
		return true
	}
	c.Options = append(c.Options, Option{flag.Long, "", -1})
	// Text that starts with three dashes, as front matter does, is a prompt directly after -p.
	isPrompt := flag.Long == "print" && strings.HasPrefix(next.text, "---")
	if isPrompt {
		c.addPositional(next.text)
	}
	return isPrompt
}

func (c *CommandLine) addPositional(arg string) {
	if file, isFile := strings.CutPrefix(arg, "@"); isFile {
		c.Files = append(c.Files, file)
	} else {
		c.Messages = append(c.Messages, arg)
	}
}

// FindOptions returns the options that have one of the long names, in order.
func (c CommandLine) FindOptions(names ...string) []Option {
	return slices.DeleteFunc(slices.Clone(c.Options), func(o Option) bool { return !slices.Contains(names, o.Name) })
}

// HasFlag reports whether a flag with one of the long names was given.
func (c CommandLine) HasFlag(names ...string) bool { return len(c.FindOptions(names...)) > 0 }

// GetValues returns every value of the flag with this long name, in order.
func (c CommandLine) GetValues(name string) (values []string) {
	for _, option := range c.FindOptions(name) {
		values = append(values, option.Value)
	}
	return values
}

// GetValue returns the last value of the flag with this long name, or "".
func (c CommandLine) GetValue(name string) string {
	if values := c.GetValues(name); len(values) > 0 {
		return values[len(values)-1]
	}
	return ""
}

// GetMode returns the value of --mode, which defaults to [ModeText].
func (c CommandLine) GetMode() Mode { return cmp.Or(Mode(c.GetValue("mode")), ModeText) }

// GetPrompts returns the prompts of the modes that read no commands. prefix, the text of stdin and the files, is part of the first.
func (c CommandLine) GetPrompts(prefix string) []string {
	prompts := c.Messages
	if len(prompts) > 0 {
		prefix, prompts = prefix+prompts[0], prompts[1:]
	}
	if prefix == "" {
		return prompts
	}
	return append([]string{prefix}, prompts...)
}

// StartsSession reports whether pi will communicate with a model or a client,
// rather than run a subcommand or print information and exit.
func (c CommandLine) StartsSession() bool {
	return c.Subcommand == nil && !c.HasFlag("version", "help", "list-models", "export")
}
