package mapper_test

import (
	"encoding/json/v2"
	"testing"

	"github.com/pirig/pirig/mapper"
	"github.com/pirig/pirig/transcript"
)

func TestNestedToolEventsKeepTheirParent(t *testing.T) {
	recording := &transcript.Transcript{Entries: []transcript.Entry{{Kind: transcript.In, Data: `{"type":"prompt","message":"go"}`}}}
	for _, record := range []string{
		ack, agentStart,
		`{"type":"tool_execution_start","toolCallId":"a/1","toolName":"read","args":{},"parentToolCallId":"a"}`,
		`{"type":"tool_execution_end","toolCallId":"a/1","toolName":"read","result":{},"isError":false,"parentToolCallId":"a"}`,
	} {
		recording.Entries = append(recording.Entries, transcript.Entry{Kind: transcript.Out, Data: record})
	}
	for _, event := range mapper.Transcript(recording)[0][:2] {
		var decoded mapper.Event
		encoded, err := json.Marshal(event)
		if err == nil {
			err = json.Unmarshal(encoded, &decoded)
		}
		if err != nil || decoded.Tool == nil || decoded.Tool.ParentID != "a" {
			t.Errorf("expected the parent id \"a\" in %s; error: %v", encoded, err)
		}
	}
}
