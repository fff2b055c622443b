package scenario

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"time"

	"github.com/pirig/pirig/wire"
)

// A Response changes the fake's own response to a command. The zero Response changes nothing.
type Response struct {
	When  map[string]Pattern `json:"when,omitzero" jsonschema:"A regular expression for each named field of the command. The entry serves every command that matches them all."`
	Data  Object             `json:"data,omitzero" jsonschema:"The data of a successful response. The command has no effect, except bash."`
	Merge Object             `json:"merge,omitzero" jsonschema:"A JSON merge patch for the fake's own data: mappings are merged, and null removes a key."`
	Error string             `json:"error,omitzero" jsonschema:"The message of a failed response. The command has no effect."`
	Delay Duration           `json:"delay,omitzero" jsonschema:"How long the command waits before it is served, such as 200ms. Other commands are served meanwhile."`
}

// Responses are the responses to one command. Those without When are used in order, and the last of them repeats.
type Responses []Response

// UnmarshalJSONFrom takes a list, or one response.
func (r *Responses) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	if decoder.PeekKind() == '[' {
		return json.UnmarshalDecode(decoder, (*[]Response)(r))
	}
	*r = make(Responses, 1)
	return json.UnmarshalDecode(decoder, &(*r)[0])
}

// MarshalJSONTo writes a single response without a list.
func (r Responses) MarshalJSONTo(encoder *jsontext.Encoder) error {
	if len(r) == 1 {
		return json.MarshalEncode(encoder, r[0])
	}
	return json.MarshalEncode(encoder, []Response(r))
}

func (r Responses) validate() error {
	if len(r) == 0 {
		return errors.New("a list of responses needs at least one entry")
	}
	for _, response := range r {
		if response.Merge != "" && (response.Data != "" || response.Error != "") {
			return errors.New(`a response with "merge" cannot have "data" or "error"`)
		}
	}
	return nil
}

// A Duration is written as text such as "200ms".
type Duration time.Duration

// MarshalJSON implements [encoding/json.Marshaler].
func (d Duration) MarshalJSON() ([]byte, error) {
	return wire.AppendQuote(nil, time.Duration(d).String()), nil
}

// UnmarshalJSON implements [encoding/json.Unmarshaler].
func (d *Duration) UnmarshalJSON(raw []byte) error {
	duration, err := time.ParseDuration(wire.Unquote(string(raw)))
	if err != nil || duration < 0 {
		return fmt.Errorf("must be a duration such as 200ms; actual %.40s", raw)
	}
	*d = Duration(duration)
	return nil
}
