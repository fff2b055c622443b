package record

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/pirig/pirig/wire"
)

// ApplyPatch applies a JSON merge patch (RFC 7396) to target, and keeps the order of the keys. Either may be absent.
func ApplyPatch(target, patch wire.Raw) wire.Raw {
	if !strings.HasPrefix(string(patch), "{") {
		return cmp.Or(patch, target)
	}
	if !strings.HasPrefix(string(target), "{") {
		target = "{}"
	}
	var members []string
	changes := gjson.Parse(string(patch)).Map()
	addMember := func(key gjson.Result, value string) {
		if change := changes[key.Str].Raw; change != "null" {
			members = append(members, key.Raw+":"+string(ApplyPatch(wire.Raw(value), wire.Raw(change))))
		}
		changes[key.Str] = gjson.Result{Raw: "null"}
	}
	for key, value := range gjson.Parse(string(target)).All() {
		addMember(key, value.Raw)
	}
	for key := range gjson.Parse(string(patch)).All() {
		addMember(key, "")
	}
	return wire.Raw("{" + strings.Join(members, ",") + "}")
}
