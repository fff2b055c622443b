package realpi

import (
	"strings"
	"testing"

	"github.com/pirig/pirig/scenario"
)

func TestStartRefusesFakeOnlyKeysByName(t *testing.T) {
	for key, turn := range map[string]string{
		"faults":           "{faults: [retry], replies: [{}]}",
		"emit":             "{replies: [{emit: [{type: a}]}]}",
		"noDeltas":         "{replies: [{say: a, noDeltas: true}]}",
		"rejected.isError": "{replies: [{tools: [{name: a, dialog: {method: confirm, rejected: {isError: false}}}]}]}",
	} {
		s, err := scenario.Parse("s.yaml", "turns: ["+turn+"]")
		if err != nil {
			t.Fatal(err)
		}
		if _, err := Start(Program{}, s, Options{}); err == nil || !strings.Contains(err.Error(), key) {
			t.Errorf("expected an error that names %s, actual %v", key, err)
		}
	}
}
