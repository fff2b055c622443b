// Package config locates and reads pi's configuration as a given pi process would.
package config

import (
	"cmp"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/pirig/pirig/internal/pi/args"
	"github.com/pirig/pirig/internal/sys/textfile"
)

// An Environment is a list of NAME=value settings.
type Environment []string

// Get returns the value of a variable. The last setting wins, as in os/exec.
func (e Environment) Get(name string) string {
	for _, setting := range slices.Backward(e) {
		if key, value, _ := strings.Cut(setting, "="); key == name || runtime.GOOS == "windows" && strings.EqualFold(key, name) {
			return value
		}
	}
	return ""
}

// GetHome returns the user's home directory.
func (e Environment) GetHome() string { return cmp.Or(e.Get("HOME"), e.Get("USERPROFILE")) }

// A Process is how a pi is started.
type Process struct {
	Args args.CommandLine
	Env  Environment
	Cwd  string // "" if there is no project
	// DefaultAgentDirectory, if set, replaces ~/.pi/agent.
	DefaultAgentDirectory string
}

// ResolvePath expands a leading ~ in path, and makes it absolute.
func (p Process) ResolvePath(path string) string {
	if path == "~" || strings.HasPrefix(filepath.ToSlash(path), "~/") {
		return filepath.Join(p.Env.GetHome(), path[1:])
	}
	if !filepath.IsAbs(path) {
		path, _ = filepath.Abs(filepath.Join(p.Cwd, path))
	}
	return path
}

func (p Process) getAgentDirectoryOverride() string {
	return cmp.Or(p.Args.GetValue("agent-dir"), p.Env.Get("PI_CODING_AGENT_DIR"))
}

// NamesAgentDirectory reports whether a flag or a variable selects the agent directory.
func (p Process) NamesAgentDirectory() bool { return p.getAgentDirectoryOverride() != "" }

// GetAgentDirectory returns the directory of the user's settings, credentials and sessions.
func (p Process) GetAgentDirectory() string {
	return p.ResolvePath(cmp.Or(p.getAgentDirectoryOverride(), p.DefaultAgentDirectory, "~/.pi/agent"))
}

// GetSessionDirectory returns the directory that replaces the per-project directories under sessions/, or "".
func (p Process) GetSessionDirectory() string {
	if directory := p.GetSessionDirectorySetting(); directory != "" {
		return p.ResolvePath(directory)
	}
	return ""
}

// GetSessionDirectorySetting is [Process.GetSessionDirectory] without resolving the path.
func (p Process) GetSessionDirectorySetting() string {
	// pi reads sessionDir before it decides whether to trust the project.
	return cmp.Or(p.Args.GetValue("session-dir"), p.Env.Get("PI_CODING_AGENT_SESSION_DIR"), p.ReadSettings(true).Get("sessionDir").Str)
}

// ListDirectories returns the directories of pi's configuration files, in order of precedence.
func (p Process) ListDirectories(includeProject bool) []string {
	if includeProject && p.Cwd != "" {
		return []string{filepath.Join(p.Cwd, ".pi"), p.GetAgentDirectory()}
	}
	return []string{p.GetAgentDirectory()}
}

// Settings has the JSON of each settings.json, in order of precedence.
type Settings []gjson.Result

// ReadSettings reads the user's settings and, if includeProject is set, the project's.
func (p Process) ReadSettings(includeProject bool) (settings Settings) {
	for _, directory := range p.ListDirectories(includeProject) {
		settings = append(settings, readJSON(directory, "settings.json"))
	}
	return settings
}

// Get returns the value at a gjson path from the first file that has it.
func (s Settings) Get(path string) gjson.Result {
	for _, file := range s {
		if value := file.Get(path); value.Exists() {
			return value
		}
	}
	return gjson.Result{}
}

// IsProjectTrusted reports whether pi uses the project's own files, unless an extension decides otherwise.
func (p Process) IsProjectTrusted() bool {
	if options := p.Args.FindOptions("approve", "no-approve"); len(options) > 0 {
		return options[len(options)-1].Name == "approve"
	}
	decisions := readJSON(p.GetAgentDirectory(), "trust.json").Map()
	for directory, child := p.Cwd, ""; directory != child; directory, child = filepath.Dir(directory), directory {
		if decision := decisions[directory]; decision.IsBool() {
			return decision.Bool()
		}
	}
	return p.ReadSettings(false).Get("defaultProjectTrust").Str == "always"
}

// readJSON returns the absent value for a file that is missing or malformed, which pi also ignores.
func readJSON(directory, name string) gjson.Result {
	if text, err := textfile.Read(filepath.Join(directory, name)); err == nil && gjson.Valid(text) {
		return gjson.Parse(text)
	}
	return gjson.Result{}
}
