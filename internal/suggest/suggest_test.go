package suggest_test

import (
	"testing"

	"github.com/pirig/pirig/internal/suggest"
)

func TestOnlyAMisspellingHasANearestChoice(t *testing.T) {
	choices := []string{"say", "low", "fork", "retry", "retry-partial", "rawArgs", "SIGHUP"}
	for word, expected := range map[string]string{
		"sya": "say", "Rety": "retry", "retry_partail": "retry-partial", "sighup": "SIGHUP",
		"foo": "", "remarks": "", "SIGFOO": "", "": "",
	} {
		if actual := suggest.FindNearest(word, choices); actual != expected {
			t.Errorf("FindNearest(%q): expected %q, actual %q", word, expected, actual)
		}
	}
}
