package mapper_test

import (
	"fmt"

	"github.com/pirig/pirig/mapper"
	"github.com/pirig/pirig/wire"
)

func Example() {
	var session mapper.Session
	var decoder mapper.Decoder
	turn := session.NewTurn(func(e mapper.Event) { fmt.Println(e.Kind, e.Text+string(e.Reason)) })

	turn.Ack(wire.Response{Success: true})
	for _, line := range []string{
		`{"type":"agent_start"}`,
		`not a record`,
		`{"type":"message_update","assistantMessageEvent":{"type":"text_delta","delta":"Hello."}}`,
		`{"type":"agent_end","willRetry":false}`,
	} {
		if record, err := decoder.Decode([]byte(line)); err == nil {
			turn.Apply(record)
		}
	}
	if turn.Need() == mapper.NeedProbe {
		turn.Probe() // and send get_state, to which pi answers:
		turn.Probed(wire.Response{Success: true, Data: `{"isStreaming":false,"isCompacting":false}`})
	}
	// Output:
	// text-delta Hello.
	// turn-end completed
}
