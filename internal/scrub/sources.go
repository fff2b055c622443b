package scrub

import (
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/pirig/pirig/internal/pi/args"
	"github.com/pirig/pirig/internal/pi/config"
	"github.com/pirig/pirig/internal/sys/lazyregexp"
	"github.com/pirig/pirig/internal/sys/textfile"
)

func (s *Scrubber) registerProcess() {
	for _, setting := range s.opts.Env {
		name, value, _ := strings.Cut(setting, "=")
		s.registerNamed("$"+name, name, value)
	}
	s.registerArgs(s.opts.Args)

	agentDirectory := config.Process{Args: args.Parse(s.opts.Args), Env: s.opts.Env, Cwd: s.opts.Cwd}.GetAgentDirectory()
	for _, name := range []string{authFile, "models.json", "settings.json", "mcp.json", "mcp-auth.json"} {
		s.files = append(s.files, settingsFile{path: filepath.Join(agentDirectory, name)})
	}
	s.files = append(s.files, settingsFile{path: filepath.Join(s.opts.Cwd, ".pi", "mcp.json")})
	s.registerFiles()
}

func (s *Scrubber) registerArgs(args []string) {
	for i, arg := range args {
		if !strings.HasPrefix(arg, "--") {
			continue
		}
		flag, value, isJoined := strings.Cut(arg, "=")
		if !isJoined && i+1 < len(args) && !strings.HasPrefix(args[i+1], "--") {
			value = args[i+1]
		}
		s.registerNamed("the value of "+flag, flag, value)
	}
	for _, arg := range args {
		s.registerText(arg, false)
	}
}

// registerNamed registers value if name marks it as a secret, and the credentials of any URL in it.
func (s *Scrubber) registerNamed(description, name, value string) {
	if len(value) < MinLength {
		return
	}
	s.registerURLs(value)
	if IsSecretName(name) && !isFilePath(value) {
		s.registerCredential(description, value)
	}
}

// registerCredential registers a value that pi is configured with. It is more likely to be a
// secret than one found in a text, so only a value such as "postgres" or "user_session" counts as ordinary.
func (s *Scrubber) registerCredential(description, value string) {
	value = trimScheme(value)
	switch {
	case len(value) < MinLength || isTemplate(value):
	case len(splitWords(value)) <= 2 && !strings.ContainsAny(value, " -"):
		s.registerInferred(description, value)
	default:
		s.secrets.addSecret(description, value)
	}
}

const authFile = "auth.json"

// A settingsFile is one of pi's files that can hold credentials.
type settingsFile struct {
	path     string
	modified time.Time
	size     int64
}

// pi allows comments in models.json.
var commentPattern = lazyregexp.New(`("(?:\\.|[^"\\])*")|//.*`)

// registerFiles reads the files that have changed: pi renews OAuth tokens as it runs.
func (s *Scrubber) registerFiles() {
	for i := range s.files {
		f := &s.files[i]
		info, err := os.Stat(f.path)
		if err != nil || !info.Mode().IsRegular() || info.ModTime().Equal(f.modified) && info.Size() == f.size {
			continue
		}
		if text, err := textfile.Read(f.path); err == nil {
			f.modified, f.size = info.ModTime(), info.Size()
			s.registerSettings(filepath.Base(f.path), "", gjson.Parse(commentPattern().ReplaceAllString(text, "$1")))
		}
	}
}

func (s *Scrubber) registerSettings(file, parent string, object gjson.Result) {
	description := "a credential from " + file
	for key, value := range object.All() {
		name := strings.ToLower(key.Str)
		switch {
		case value.IsObject() || value.IsArray():
			s.registerSettings(file, key.Str, value)
		case value.Type != gjson.String || value.Str == parent: // a local server's dummy key is often its name
		case parent == "headers" && name != "content-type" && name != "accept" && name != "user-agent",
			file == authFile && (name == "access" || name == "refresh"), IsSecretName(key.Str):
			// A value can name variables, whatever those are called.
			s.registerCredential(description, os.Expand(value.Str, func(variable string) string {
				s.registerCredential("$"+variable, s.opts.Env.Get(variable))
				return ""
			}))
			if variableValue := s.opts.Env.Get(value.Str); variableValue != "" {
				s.registerCredential("$"+value.Str, variableValue)
			} else {
				s.registerCredential(description, value.Str)
			}
		default:
			s.registerURLs(value.Str)
		}
	}
}
