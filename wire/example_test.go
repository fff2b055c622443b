package wire_test

import (
	"fmt"
	"strings"

	"github.com/pirig/pirig/wire"
)

// An emoji can be split between two deltas.
func Example() {
	stdout := strings.NewReader(`{"type":"agent_start"}
{"type":"message_update","assistantMessageEvent":{"type":"text_delta","delta":"Hi \ud83d"}}
{"type":"message_update","assistantMessageEvent":{"type":"text_delta","delta":"\ude00"}}`)
	var text []byte
	for r := wire.NewReader(stdout, 0); ; {
		line, err := r.Next()
		if err != nil {
			break
		}
		if record := string(line); wire.KindOf(record) == wire.TextDelta {
			text = wire.AppendText(text, wire.StringAt(record, "assistantMessageEvent.delta"))
		}
	}
	fmt.Printf("%s\n", text)
	// Output: Hi 😀
}

func ExampleVersion_Has() {
	v, _ := wire.ParseVersion("0.80.3")
	fmt.Println(v.Has(wire.AgentSettled), wire.Newest.Has(wire.AgentSettled))
	// Output: false true
}
