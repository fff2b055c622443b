package wire

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
)

// Raw is a JSON value that is kept as it was written. The empty Raw stands for
// an absent value: give such a field the option omitzero.
type Raw string

// MarshalJSON implements [encoding/json.Marshaler].
func (r Raw) MarshalJSON() ([]byte, error) {
	if r == "" {
		return []byte("null"), nil
	}
	return []byte(r), nil
}

// UnmarshalJSON implements [encoding/json.Unmarshaler].
func (r *Raw) UnmarshalJSON(raw []byte) error {
	*r = Raw(raw)
	return nil
}

// asJavaScript accepts what JSON.parse accepts, and leaves raw strings alone.
var asJavaScript = json.JoinOptions(
	jsontext.AllowInvalidUTF8(true),
	jsontext.AllowDuplicateNames(true),
	jsontext.PreserveRawStrings(true),
	json.Deterministic(true),
)

// Marshal encodes v as pi would: on one line, with U+2028, < and & unescaped.
// Struct tags are those of encoding/json/v2.
func Marshal(v any) ([]byte, error) { return json.Marshal(v, asJavaScript) }

// Unmarshal decodes JSON that pi wrote. Names match exactly, and unknown ones are ignored.
func Unmarshal(data []byte, v any) error { return json.Unmarshal(data, v, asJavaScript) }
