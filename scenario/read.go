package scenario

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/pirig/pirig/internal/suggest"
	"github.com/pirig/pirig/internal/sys/textfile"
	"github.com/pirig/pirig/internal/yamljson"
	"github.com/pirig/pirig/wire"
)

// IsFile reports whether path has the extension of a scenario.
func IsFile(path string) bool {
	ext := strings.ToLower(filepath.Ext(path))
	return ext == ".yaml" || ext == ".yml" || ext == ".json"
}

// ReadFile reads a scenario in YAML or JSON. See [Parse].
func ReadFile(path string) (*Scenario, error) {
	text, err := textfile.Read(path)
	if err != nil {
		return nil, err
	}
	return Parse(path, text)
}

// Parse reads a scenario in YAML or JSON; path is for messages. An error reads
// "path:line: cause", and suggests the nearest key for an unknown one.
func Parse(path, text string) (*Scenario, error) {
	s := &Scenario{Path: path}
	if line, err := s.parse(text); err != nil {
		return nil, fmt.Errorf("%s:%d: %w", path, line, err)
	}
	return s, nil
}

// JSON returns the scenario in a form that [Parse] reads.
func (s *Scenario) JSON() ([]byte, error) { return wire.Marshal(s) }

func (s *Scenario) parse(text string) (line int, err error) {
	text = textfile.NormalizeNewlines(text)
	if line, err := textfile.ValidateUTF8(text); err != nil {
		return line, err
	}
	if err := wire.CheckDepth(text); err != nil {
		return 1, err
	}
	if !gjson.Valid(text) {
		if text, line, err = yamljson.Convert(text); err != nil {
			return line, err
		}
	}
	if !strings.HasPrefix(strings.TrimSpace(text), "{") {
		return 1, errors.New(`a scenario is a mapping with the key "turns"`)
	}
	getLine := func(offset int) int { return 1 + strings.Count(text[:offset], "\n") }
	if format := gjson.Get(text, "pirig"); format.Exists() && format.Int() != Format {
		return getLine(format.Index), fmt.Errorf("the scenario has format %s and this pirig reads format %d: upgrade pirig", format.Raw, Format)
	}
	err = json.Unmarshal([]byte(text), s, json.RejectUnknownMembers(true), jsontext.AllowInvalidUTF8(true)) // for escapes of lone surrogates
	if semantic, ok := errors.AsType[*json.SemanticError](err); ok {
		return getLine(int(semantic.ByteOffset)), describeDecodeError(semantic)
	} else if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return getLine(int(syntax.ByteOffset)), fmt.Errorf("%q: %w", syntax.JSONPointer.LastToken(), syntax.Err)
	} else if err != nil {
		return 1, err
	}
	if keyPath, err := s.validate(); err != nil {
		return getLine(gjson.Get(text, keyPath).Index), err
	}
	line, offset := 1, 0
	for i, turn := range gjson.Get(text, "turns").Array() {
		line += strings.Count(text[offset:turn.Index], "\n")
		s.Turns[i].Line, offset = line, turn.Index
	}
	return 0, nil
}

func describeDecodeError(e *json.SemanticError) error {
	key := e.JSONPointer.LastToken()
	if errors.Is(e.Err, json.ErrUnknownName) {
		var keys []string
		for field := range e.GoType.Fields() {
			if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "-" {
				keys = append(keys, name)
			}
		}
		return fmt.Errorf("unknown key %q; %s", key, suggest.Hint(key, keys))
	}
	keyPath := strings.ReplaceAll(strings.TrimPrefix(string(e.JSONPointer), "/"), "/", ".")
	if e.Err != nil && reflect.PointerTo(e.GoType).Implements(reflect.TypeFor[json.Unmarshaler]()) {
		return fmt.Errorf("%s: %w", keyPath, e.Err)
	}
	expected := map[reflect.Kind]string{
		reflect.Bool: "true or false", reflect.Int: "an integer", reflect.Float64: "a number",
		reflect.String: "a string (put it in quotes)", reflect.Slice: "a list", reflect.Struct: "a mapping", reflect.Map: "a mapping",
	}
	return fmt.Errorf("%s: must be %s", keyPath, expected[e.GoType.Kind()])
}
