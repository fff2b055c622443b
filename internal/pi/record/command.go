package record

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/pirig/pirig/internal/pi/js"
	"github.com/pirig/pirig/internal/sys/terminal"
	"github.com/pirig/pirig/wire"
)

// A Command is one line from the client.
type Command struct {
	Line    string
	IsValid bool // the line is JSON
	// ID is the JSON of its id. Name is its type, if that is a string.
	ID, Name string
	// Sequence numbers the commands of a process in their order of arrival.
	Sequence int
	// DataPatch is a JSON merge patch for the data of its response. It may be absent.
	DataPatch wire.Raw
}

// CmdParse is the command name in the response to a line that is not JSON.
const CmdParse = "parse"

// ParseCommand reads a line whose nesting depth has been checked.
func ParseCommand(line string) *Command {
	c := &Command{Line: line, IsValid: gjson.Valid(line), Name: CmdParse}
	if c.IsValid {
		c.ID, c.Name = c.Get("id").Raw, c.Get("type").Str
	}
	return c
}

// EncodePrompt returns a prompt command without an id.
func EncodePrompt(text string) string {
	return EncodeEvent(wire.CmdPrompt, MessageEvent{Message: wire.Raw(wire.Quote(text))})
}

// Get reads a field by its gjson path.
func (c *Command) Get(path string) gjson.Result {
	if object := gjson.Parse(c.Line); object.IsObject() {
		return object.Get(path)
	}
	return gjson.Result{}
}

// GetText returns the message of a prompt, a steer or a follow-up.
func (c *Command) GetText() string { return wire.Unquote(c.Get("message").Raw) }

// GetImages returns the images of a prompt, a steer or a follow-up.
func (c *Command) GetImages() (images []wire.Raw) {
	for _, image := range c.Get("images").Array() {
		images = append(images, js.Reencode(image.Raw))
	}
	return images
}

// IsMessage reports whether the command is a prompt, a steer or a follow-up with a message.
func (c *Command) IsMessage() bool {
	return (c.Name == wire.CmdPrompt || c.Name == wire.CmdSteer || c.Name == wire.CmdFollowUp) && c.Get("message").Type == gjson.String
}

// NamesSession reports whether the command has an entry id or a session path, which differ between processes.
func (c *Command) NamesSession() bool {
	return c.Name == wire.CmdFork || c.Name == wire.CmdSwitchSession
}

// ReplacesSession reports whether the command replaces the current session.
func (c *Command) ReplacesSession() bool {
	return c.NamesSession() || c.Name == wire.CmdNewSession || c.Name == wire.CmdClone
}

// String describes the command for an error message.
func (c *Command) String() string {
	if !c.IsMessage() {
		return "the command " + Abbreviate(c.Line)
	}
	description := "the " + c.Name + " " + Abbreviate(c.GetText())
	if imageCount := len(c.GetImages()); imageCount > 0 {
		description += fmt.Sprintf(" with %d image(s)", imageCount)
	}
	return description
}

// Abbreviate quotes the start of text for an error message. JSON objects are not quoted again.
func Abbreviate(text string) string {
	const maxLength = 120
	if runes := []rune(text[:min(len(text), 4*maxLength+1)]); len(runes) > maxLength {
		text = string(runes[:maxLength]) + "..."
	}
	if strings.HasPrefix(text, "{") && strconv.CanBackquote(text) {
		return terminal.EscapeControls(text)
	}
	return strconv.Quote(text)
}

type response struct {
	ID      wire.Raw   `json:"id,omitzero"`
	Type    string     `json:"type"`
	Command wire.Raw   `json:"command,omitzero"`
	Success bool       `json:"success"`
	Error   *wire.Text `json:"error,omitzero"`
}

// EncodeResponse returns the response to the command: a failure if err is not nil, and otherwise a success with data, which may be absent.
func (c *Command) EncodeResponse(data wire.Raw, err error) string {
	r := response{ID: js.Reencode(c.ID), Type: wire.TypeResponse, Command: `"` + CmdParse + `"`, Success: err == nil}
	if c.IsValid {
		r.Command = js.Reencode(c.Get("type").Raw)
	}
	data = ApplyPatch(data, c.DataPatch)
	if err != nil {
		r.Error = new(wire.Text(err.Error()))
	} else if data != "" {
		return string(Merge(Encode(r), `{"data":`+data+"}")) // get_tree can nest deeper than the encoder allows
	}
	return string(Encode(r))
}

// Dispositions of a prompt, a steer or a follow-up.
const (
	Started = "started"
	Queued  = "queued"
	Handled = "handled"
)

// EncodeAck returns the response of version to a prompt, a steer or a follow-up that it accepted.
func (c *Command) EncodeAck(version wire.Version, disposition string) string {
	if !version.Has(wire.Dispositions) {
		return c.EncodeResponse("", nil)
	}
	return c.EncodeResponse(EncodeMember("disposition", disposition), nil)
}
