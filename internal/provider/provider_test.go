package provider

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/tidwall/gjson"

	"github.com/pirig/pirig/internal/pi/record"
	"github.com/pirig/pirig/scenario"
	"github.com/pirig/pirig/wire"
)

func newResponse(stop string, blocks ...Block) Response {
	return Response{Blocks: blocks, Stop: stop, Usage: scenario.Usage{Input: 5, Output: 2, CacheRead: 3}}
}

var (
	redactedBlock = Block{Type: record.BlockThinking, IsRedacted: true}
	thinkingBlock = Block{Type: record.BlockThinking, Deltas: []string{"t"}}
	textBlock     = Block{Type: record.BlockText, Deltas: []string{"a", "b"}}
	callBlock     = Block{Type: record.BlockToolCall, ToolName: "x", CallNumber: 7, Deltas: []string{"{}"}}
	brokenBlock   = Block{Type: record.BlockToolCall, ToolName: "x", CallNumber: 8, Deltas: []string{"{"}}
)

// formatDeltas writes a start as "(", an end as ")" and any other delta as its quoted text, each followed by its block index.
func formatDeltas(deltas []Delta) string {
	var words []string
	for _, delta := range deltas {
		word := quote(delta.Text)
		if isStart(delta.Kind) {
			word = "("
		} else if isEnd(delta.Kind) {
			word = ")"
		}
		words = append(words, fmt.Sprint(word, delta.BlockIndex))
	}
	return strings.Join(words, " ")
}

// The expected values are those of real pi 1.11.0.
func TestRenderOrdersDeltasAsPiDoes(t *testing.T) {
	complete, truncated := newResponse("", redactedBlock, thinkingBlock, textBlock, callBlock), newResponse(scenario.StopCut, textBlock)
	for _, c := range []struct {
		api                   string
		response              Response
		deltas, rawStopReason string
	}{
		{scenario.APICompletions, complete, `(0 "t"0 (1 "a"1 "b"1 (2 "{}"2 )0 )1 )2`, "tool_calls"},
		{scenario.APIAnthropic, complete, `(0 )0 (1 "t"1 )1 (2 "a"2 "b"2 )2 (3 ""3 "{}"3 )3`, "tool_use"},
		{scenario.APIResponses, complete, `(0 )0 (1 "t"1 "\n\n"1 )1 (2 "a"2 "b"2 )2 (3 "{}"3 )3`, "completed"},
		{scenario.APIGoogle, complete, `(0 "t"0 )0 (1 "a"1 "b"1 )1 (2 "{}"2 )2 (3 ""3 )3`, "STOP"},
		{scenario.APICompletions, truncated, `(0 "a"0 "b"0 )0`, ""},
		{scenario.APIAnthropic, truncated, `(0 "a"0 "b"0`, ""},
		{scenario.APICodex, truncated, `(0 "a"0 "b"0`, ""},
		{scenario.APIGoogle, truncated, `(0 "a"0 "b"0 )0`, ""},
		{scenario.APIGoogle, newResponse("", textBlock, brokenBlock, callBlock), `(0 "a"0 "b"0 )0`, "MALFORMED_FUNCTION_CALL"},
	} {
		m := Lookup(c.api).Render(c.response, Context{Version: wire.Newest})
		if actual := formatDeltas(m.Deltas); actual != c.deltas || m.RawStopReason != c.rawStopReason {
			t.Errorf("%s: expected %s and %q, actual %s and %q", c.api, c.deltas, c.rawStopReason, actual, m.RawStopReason)
		}
	}
}

func TestEveryPauseIsAtTheEndOfAChunk(t *testing.T) {
	for p := range All() {
		for _, stop := range []string{"", scenario.StopCut, scenario.StopLength, scenario.StopRefusal} {
			m := p.Render(newResponse(stop, redactedBlock, thinkingBlock, textBlock, callBlock, brokenBlock), Context{Version: wire.Newest})
			stream := p.Encode(m)
			body, isChunkEnd := stream.Start+stream.End, map[int]bool{0: true}
			for _, chunk := range stream.Chunks {
				body, isChunkEnd[chunk.DeltaCount] = body+chunk.Data, true
			}
			for _, contentCount := range []int{0, 1, 2, 3, 4, 5, math.MaxInt} {
				if index := m.GetPauseIndex(contentCount); !isChunkEnd[index] {
					t.Errorf("%s, stop %q: GetPauseIndex(%d) = %d is inside a chunk", p.API, stop, contentCount, index)
				}
			}
			for line := range strings.Lines(body) {
				if data, ok := strings.CutPrefix(line, "data: "); ok && data != "[DONE]\n" && !gjson.Valid(data) {
					t.Errorf("%s, stop %q: invalid JSON %s", p.API, stop, data)
				}
			}
		}
	}
}

func TestLookupPathSelectsTheAPI(t *testing.T) {
	for path, expected := range map[string]string{
		"/v1/chat/completions": scenario.APICompletions, "/v1/v1/messages": scenario.APIAnthropic, "/v1/responses": scenario.APIResponses,
		"/v1/codex/responses": scenario.APICodex, "/v1/models/m:streamGenerateContent": scenario.APIGoogle, "/v1/models": "",
	} {
		actual, _ := LookupPath(path)
		if diff := cmp.Diff(expected, actual.API); diff != "" {
			t.Errorf("%s: %s", path, diff)
		}
	}
}

func TestClassifyFollowsTheVersion(t *testing.T) {
	for _, c := range []struct {
		message        string
		oldest, newest ErrorClass
	}{
		{"read ECONNRESET", ErrorFinal, ErrorRetryable},
		{"stream disconnected before completion", ErrorFinal, ErrorRetryable},
		{"The model is at capacity", ErrorFinal, ErrorRetryable},
		{"request 15003 is invalid", ErrorRetryable, ErrorFinal},
		{"429: insufficient_quota", ErrorFinal, ErrorFinal},
		{"500: prompt is too long", ErrorOverflow, ErrorOverflow},
		{"too many tokens: rate limit", ErrorRetryable, ErrorRetryable},
		{"400 status code (no body)", ErrorOverflow, ErrorFinal},
	} {
		for version, expected := range map[wire.Version]ErrorClass{wire.Oldest: c.oldest, wire.Newest: c.newest} {
			if actual := (&Classifier{Version: version}).Classify("lab", c.message); actual != expected {
				t.Errorf("%q on %s: expected class %d, actual %d", c.message, version, expected, actual)
			}
		}
	}
}
