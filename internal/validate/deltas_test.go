package validate_test

import (
	"testing"

	"github.com/pirig/pirig/internal/validate"
	"github.com/pirig/pirig/transcript"
	"github.com/pirig/pirig/wire"
)

func TestDeltasMayBeAPrefixOrSuffixOfTheText(t *testing.T) {
	for streamed, expectedCount := range map[string]int{"one two three": 0, "": 0, "one ": 0, " three": 0, "one three": 1, "one two three!": 1} {
		recording := &transcript.Transcript{Header: transcript.Header{Argv: []string{"--mode", "rpc"}}}
		for _, line := range []string{
			`{"type":"message_start","message":{"role":"assistant"}}`,
			`{"type":"message_update","assistantMessageEvent":{"type":"text_delta","contentIndex":0,"delta":` + wire.Quote(streamed) + `}}`,
			`{"type":"message_end","message":{"role":"assistant","stopReason":"stop","content":[{"type":"text","text":"one two three"}]}}`,
		} {
			recording.Entries = append(recording.Entries, transcript.NewLine(transcript.Out, 0, line+"\n"))
		}
		if findings := validate.Check(recording); len(findings) != expectedCount {
			t.Errorf("deltas %q: findings %v, expected %d", streamed, findings, expectedCount)
		}
	}
}
