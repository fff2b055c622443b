package transcript

import (
	"testing"

	"github.com/pirig/pirig/wire"
)

func TestValidatorEqualsIsRecordAfterAnyLine(t *testing.T) {
	var lines []string
	for _, prefix := range []string{`{"a":{"b":0,"delta":`, `{"a":0,"delta":`, `{"a":[{"b":0,"delta":`, `{"a":{"b":"x,"delta":`, `{"a":{"b":tru,"delta":`} {
		for _, suffix := range []string{`"a"}}`, `"\"\u00e9"}}`, `"a" }}`, `"a"}`, `"a"}}}`, `"}}`, `"\"}}`, `"\x"}}`, "\"\t\"}}", `"a""b"}}`, `"a","b":"c"}}`, `1}}`, `}}`, ``} {
			lines = append(lines, prefix+suffix)
		}
	}
	for _, previous := range lines {
		for _, line := range lines {
			var validator recordValidator
			validator.isRecord(previous)
			if actual, expected := validator.isRecord(line), wire.IsRecord(line); actual != expected {
				t.Errorf("after %s, isRecord(%s) is %t, expected %t", previous, line, actual, expected)
			}
		}
	}
}
