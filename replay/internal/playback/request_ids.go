package playback

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/pirig/pirig/internal/fixture"
	"github.com/pirig/pirig/internal/pi/js"
	"github.com/pirig/pirig/internal/pi/record"
	"github.com/pirig/pirig/wire"
)

// requestIDs maps the JSON of each recorded request id to that of the client's id, which is "" if the client sent none.
// A recorded command without an id has its name as the key.
type requestIDs map[string]string

func (ids requestIDs) add(recorded *fixture.Input, c *record.Command) {
	if recorded.Name == wire.CmdUIResponse {
		return // its id is the dialog's
	}
	key := cmp.Or(recorded.ID, recorded.Name)
	ids[key] = c.ID
	if c.ID == recorded.ID {
		delete(ids, key)
	}
}

// substitute replaces the recorded request ids in a line. A record that pi is known to write has them only at its top level.
func (ids requestIDs) substitute(step *fixture.Step, line string) string {
	if len(ids) == 0 || step.Type == "" || step.Type == wire.TypeMessageUpdate && !strings.Contains(line, "equest") {
		return line
	}
	isUnknown := step.IsUnknown() || step.Input != nil && step.Input.IsUnknown()
	recordedID := gjson.Get(line, "id").Raw
	line = ids.substituteMembers(line, gjson.Parse(line), "", "", isUnknown)
	if step.Type == wire.TypeResponse {
		recordedID = cmp.Or(recordedID, gjson.Get(line, "command").Str)
	}
	if id, isBound := ids[recordedID]; isBound && (isUnknown || step.Type == wire.TypeResponse) {
		return setID(line, id)
	}
	return line
}

// substituteMembers replaces the ids in container, which is at the path prefix of line and has the key parentKey.
func (ids requestIDs) substituteMembers(line string, container gjson.Result, prefix, parentKey string, isUnknown bool) string {
	for key, value := range container.All() {
		path, name := prefix+gjson.Escape(key.Str), strings.ReplaceAll(strings.ToLower(key.Str), "_", "")
		if container.IsArray() {
			path, name = prefix+strconv.Itoa(int(key.Int())), strings.TrimSuffix(parentKey, "s")
		}
		if value.Type == gjson.JSON && isUnknown {
			line = ids.substituteMembers(line, value, path+".", name, true)
			continue
		}
		id, isBound := ids[value.Raw]
		if !isBound || path == "id" {
			continue
		}
		if name == "id" {
			name = parentKey + name
		}
		// A counter such as "1" is too likely to be another kind of id, unless its key says otherwise.
		isCounter := strings.Trim(value.Raw, `"0123456789`) == ""
		if slices.Contains([]string{"requestid", "commandid", "promptid"}, name) || isUnknown && !isCounter && strings.HasSuffix(name, "id") {
			line, _ = sjson.SetRaw(line, path, string(js.Reencode(cmp.Or(id, "null"))))
		}
	}
	return line
}
