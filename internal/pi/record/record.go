// Package record has the types of pi's commands, records, messages and session entries.
//
// Fields are declared in the order in which pi writes them, so [Encode] produces pi's bytes.
// A [wire.Text] keeps lone surrogates, and a [wire.Raw] keeps recorded JSON unchanged.
package record

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/pirig/pirig/wire"
)

// Encode returns the JSON of one of this package's types. It panics if a [wire.Raw] in value is not valid JSON.
func Encode[T any](value T) wire.Raw {
	data, err := wire.Marshal(&value)
	if err != nil {
		panic(err)
	}
	return wire.Raw(data)
}

// EncodeEvent returns the record of recordType that has the members of the struct fields.
func EncodeEvent[T any](recordType string, fields T) string {
	return string(Merge(wire.Raw(EncodeType(recordType)), Encode(fields)))
}

// EncodeType returns a record that has only a type.
func EncodeType(recordType string) string { return `{"type":"` + recordType + `"}` }

// Merge returns the members of JSON objects as one object. The first must not be empty.
func Merge(merged wire.Raw, others ...wire.Raw) wire.Raw {
	for _, other := range others {
		if other != "{}" {
			merged = merged[:len(merged)-1] + "," + other[1:]
		}
	}
	return merged
}

// GetRaw returns the JSON at a gjson path, or the absent value.
func GetRaw[T ~string](object T, path string) wire.Raw {
	return wire.Raw(gjson.Get(string(object), path).Raw)
}

// IncludeIf returns the value of an optional field: value if isPresent, and otherwise nil.
func IncludeIf[T any](isPresent bool, value T) *T {
	if isPresent {
		return &value
	}
	return nil
}

// NullIfEmpty returns the value of a field that is either an id or null.
func NullIfEmpty(id string) *wire.Text { return IncludeIf(id != "", wire.Text(id)) }

// EncodeMember returns an object with one member, which is the data of many responses.
func EncodeMember[T any](name string, value T) wire.Raw {
	return `{"` + wire.Raw(name) + `":` + Encode(value) + "}"
}

// CopyMembers returns an object with those of the named members that object has.
func CopyMembers[T ~string](object T, names ...string) wire.Raw {
	return GetRaw(object, "{"+strings.Join(names, ",")+"}")
}

// PrepareEncoders makes the JSON library analyze the types that every process uses before its first response.
// That takes about as long as reading a fixture, so the fake does both in parallel.
func PrepareEncoders() {
	Encode(SessionHeader{})
	Encode(EntryHeader{})
	Encode(ModelChange{})
	Encode(State{})
	Encode(response{})
	// These follow while the fake waits for the client to read the first response.
	Encode(UserMessage{})
	Encode(SystemMessage{})
	Encode(AssistantMessage{})
	Encode(MessageUpdate{})
	Encode(ToolEvent{})
	Encode(ToolResult{})
}
