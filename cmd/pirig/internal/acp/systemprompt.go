package acp

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	sdk "github.com/coder/acp-go-sdk"
	"github.com/tidwall/gjson"
)

// A systemPrompt is the _meta.systemPrompt of an opening.
type systemPrompt struct{ replace, append string }

func parseSystemPrompt(raw json.RawMessage) (p systemPrompt, _ error) {
	wrong := func(field, problem string) error {
		message := fmt.Sprintf("_meta.systemPrompt: %q %s; give a string, or an object with the strings replace and append", field, problem)
		return sdk.NewRequestError(codeInvalidParams, message, errorData{kindSystemPrompt, &field})
	}
	take := func(into *string, field string, value gjson.Result) error {
		switch {
		case into == nil:
			return wrong(field, "is not a known field")
		case value.Type != gjson.String:
			return wrong(field, "has the wrong type")
		case strings.TrimSpace(value.Str) == "":
			return wrong(field, "is blank")
		}
		*into = value.Str
		return nil
	}
	value := gjson.ParseBytes(raw)
	if value.Type == gjson.Null {
		return p, nil
	}
	if !value.IsObject() {
		err := take(&p.replace, "systemPrompt", value)
		return p, err
	}
	fields := map[string]*string{"replace": &p.replace, "append": &p.append}
	for key, text := range value.ForEach {
		if err := take(fields[key.Str], key.Str, text); err != nil {
			return p, err
		}
	}
	return p, nil
}

// write puts the texts in a private directory, and returns that and pi's arguments.
// As arguments they could be too long, would show in the list of processes, and
// would be taken for the name of a file if there were such a file.
func (p systemPrompt) write(home piHome) (dir string, args []string, err error) {
	const appendFlag = "--append-system-prompt"
	if p == (systemPrompt{}) {
		return "", nil, nil
	}
	if dir, err = os.MkdirTemp("", "pirig-acp-"); err != nil {
		return "", nil, err
	}
	// The flag stops pi from looking for the user's own addition.
	if own := home.file("APPEND_SYSTEM.md"); p.append != "" && own != "" && home.Args.GetValue("append-system-prompt") == "" {
		args = append(args, appendFlag, own)
	}
	for _, part := range [][2]string{{"--system-prompt", p.replace}, {appendFlag, p.append}} {
		if flag, text := part[0], part[1]; text != "" && err == nil {
			path := filepath.Join(dir, flag[2:]+".md")
			args, err = append(args, flag, path), os.WriteFile(path, []byte(text), 0o600)
		}
	}
	return dir, args, err
}
