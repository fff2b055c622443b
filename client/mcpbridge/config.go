package mcpbridge

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"os"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/pirig/pirig/internal/suggest"
	"github.com/pirig/pirig/internal/sys/textfile"
)

// A Transport is a way to reach a [Server].
type Transport string

// The transports of MCP.
const (
	Stdio Transport = "stdio"
	HTTP  Transport = "http" // streamable HTTP
	SSE   Transport = "sse"  // the older HTTP with server-sent events
)

// A Server says how to reach an MCP server.
type Server struct {
	Name      string    `json:"-"`
	Transport Transport `json:"type"` // default: Stdio with a Command, else HTTP

	Command string            `json:"command"` // a program, not a line for a shell
	Args    []string          `json:"args"`
	Env     map[string]string `json:"env"` // added to our environment
	Dir     string            `json:"cwd"` // default, and base of a relative one: [Options.Dir]

	URL     string            `json:"url"`
	Headers map[string]string `json:"headers"` // sent to the URL's host alone
}

func (s Server) transport() Transport {
	if s.Command != "" {
		return cmp.Or(s.Transport, Stdio)
	}
	return cmp.Or(s.Transport, HTTP)
}

// ErrBadServer is wrapped by the error for a [Server] that is described wrongly.
var ErrBadServer = errors.New("invalid MCP server")

func check(servers []Server) error {
	seen := map[string]bool{}
	for _, s := range servers {
		problem := s.problem()
		if seen[s.Name] {
			problem = "the name is used twice: rename one"
		}
		if seen[s.Name] = true; problem != "" {
			return fmt.Errorf("%w %q: %s", ErrBadServer, s.Name, problem)
		}
	}
	return nil
}

// problem says what is wrong with s, without quoting what may be a secret.
func (s Server) problem() string {
	u, err := url.Parse(s.URL)
	switch t := s.transport(); {
	case s.Name == "":
		return "it needs a name"
	case t != Stdio && t != HTTP && t != SSE:
		return fmt.Sprintf("unknown type %q: %s", t, suggest.Hint(string(t), []string{string(Stdio), string(HTTP), string(SSE)}))
	case (s.Command == "") == (s.URL == ""):
		return `it needs either a "command" or a "url"`
	case t == Stdio && s.Command == "":
		return `type stdio needs a "command"`
	case t != Stdio && (err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https"):
		return fmt.Sprintf(`type %s needs a "url" that starts with http:// or https://`, t)
	}
	return ""
}

// ReadConfig reads a file of the form {"mcpServers": {"name": {...}}}, in its order.
// It leaves out disabled servers, and ignores the keys that other programs add.
// In url, headers and env, ${NAME} and ${NAME:-default} are taken from the environment.
// As in pi, env and headers also have $NAME, and a leading ~/ in command, args and cwd is the home directory.
func ReadConfig(path string) ([]Server, error) {
	text, err := textfile.Read(path)
	if err != nil {
		return nil, err
	}
	servers, err := parseConfig(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return servers, nil
}

func parseConfig(text string) ([]Server, error) {
	data := []byte(text)
	if err, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(data, new(json.RawMessage))); ok {
		return nil, fmt.Errorf("line %d is not valid JSON: %w", 1+bytes.Count(data[:err.Offset], []byte("\n")), err)
	}
	entries := gjson.Get(text, "mcpServers")
	if !entries.IsObject() {
		return nil, errors.New(`expected the form {"mcpServers": {"NAME": {"command": ...}}}`)
	}
	var servers []Server
	for name, value := range entries.ForEach {
		if value.Get("disabled").Type == gjson.True || value.Get("enabled").Type == gjson.False {
			continue
		}
		s, err := parseServer(value.Raw)
		if err != nil {
			return nil, fmt.Errorf("%w %q: %w", ErrBadServer, name.Str, err)
		}
		s.Name = name.Str
		servers = append(servers, s)
	}
	return servers, check(servers)
}

var (
	urlReference = regexp.MustCompile(`\$\{[A-Za-z_]\w*(:-[^}]*)?\}`)
	// In env and headers, pi also has $NAME and the escapes $$ and $!.
	valueReference = regexp.MustCompile(urlReference.String() + `|\$[A-Za-z_]\w*|\$[$!]`)
)

func parseServer(entry string) (s Server, err error) {
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](json.Unmarshal([]byte(entry), &s)); ok {
		return s, fmt.Errorf("%s has a JSON %s: args is a list of strings, env and headers are objects of strings, and the rest are strings",
			cmp.Or(wrong.Field, "the entry"), wrong.Value)
	}
	if s.Transport == "streamable-http" || s.Transport == "streamableHttp" {
		s.Transport = HTTP
	}
	var errs []error
	expand := func(field, value string, references *regexp.Regexp) string {
		return references.ReplaceAllStringFunc(value, func(reference string) string {
			value, err := resolveReference(reference)
			if err != nil {
				errs = append(errs, fmt.Errorf("%s: %w", field, err))
			}
			return value
		})
	}
	s.URL = expand("url", s.URL, urlReference)
	for _, values := range []map[string]string{s.Env, s.Headers} {
		for key, value := range values {
			if strings.HasPrefix(value, "!") {
				errs = append(errs, fmt.Errorf(`%s: pi's "!command" values are not supported: use ${NAME}, or $! for a literal "!"`, key))
			}
			values[key] = expand(key, value, valueReference)
		}
	}
	errs = append(errs, expandHome(&s.Command), expandHome(&s.Dir))
	for i := range s.Args {
		errs = append(errs, expandHome(&s.Args[i]))
	}
	return s, errors.Join(errs...)
}

// resolveReference returns the value of a match of [valueReference].
func resolveReference(reference string) (string, error) {
	if reference == "$$" || reference == "$!" {
		return reference[1:], nil
	}
	name, isBraced := strings.CutPrefix(strings.TrimSuffix(reference, "}"), "${")
	name, fallback, hasFallback := strings.Cut(strings.TrimPrefix(name, "$"), ":-")
	value, isSet := os.LookupEnv(name)
	switch {
	case isSet || hasFallback:
		return cmp.Or(value, fallback), nil
	case isBraced:
		return "", fmt.Errorf("the variable %s is not set: set it, or write ${%[1]s:-default}", name)
	}
	// The name may be part of a literal secret, so the message omits it.
	return "", errors.New(`the variable after "$" is not set: set it, or write $$ for a literal "$"`)
}

// expandHome replaces a first path element "~" with the home directory.
func expandHome(path *string) error {
	rest, found := strings.CutPrefix(*path, "~")
	if !found || rest != "" && !os.IsPathSeparator(rest[0]) {
		return nil
	}
	home, err := os.UserHomeDir()
	*path = home + rest
	return err
}
