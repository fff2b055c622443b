package normalize

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pirig/pirig/transcript"
)

func TestLinesLoseIdsTimesAndPathsAndNothingElse(t *testing.T) {
	n := Normalizer{Home: "/home/u", Cwd: "/home/u/src"}
	for _, c := range []struct{ line, expected string }{
		{`{"id":7,"type":"get_state"}`, `{"id":"<request 1>","type":"get_state"}`},
		{
			`{"id":7,"type":"response","data":{"model":{"id":"thinker","baseUrl":"http://127.0.0.1:4711/v1"},"sessionFile":"/a/b.jsonl","sessionId":"s"}}`,
			`{"id":"<request 1>","type":"response","data":{"model":{"id":"thinker","baseUrl":"http://127.0.0.1:0/v1"},"sessionFile":"<path 1>","sessionId":"<id 1>"}}`,
		},
		{
			`{"entries":[{"id":"a","parentId":null,"timestamp":"2026-01-01T00:00:00Z"},{"id":"b","parentId":"a","timestamp":17}],"leafId":"b"}`,
			`{"entries":[{"id":"<id 2>","parentId":null,"timestamp":"<time>"},{"id":"<id 3>","parentId":"<id 2>","timestamp":0}],"leafId":"<id 3>"}`,
		},
		{
			`{"c":{"type":"toolCall","id":"x","arguments":{"path":"/etc/a","timestamp":5,"b":"/home/u/src/b"}},"toolCallId":"x"}`,
			`{"c":{"type":"toolCall","id":"<call 1>","arguments":{"path":"/etc/a","timestamp":5,"b":"/__CWD__/b"}},"toolCallId":"<call 1>"}`,
		},
		{`{"path":"builtin:mcp","n":1.0e3,"t":"\ud83d\u0041"}`, `{"path":"builtin:mcp","n":1.0e3,"t":"\ud83d\u0041"}`},
		{` { "a" : [ "/home/u/x" ] , "durationMs" : 4 } `, ` { "a" : [ "/__HOME__/x" ] , "durationMs" : 0 } `},
		{`{"t":"<cwd>\n/tmp/pirig-live-12/work\n</cwd>"}`, `{"t":"<cwd>\n/__CWD__\n</cwd>"}`},
		{`at f (file:///opt/pi/node_modules/a/node_modules/b.js:1)`, `at f (file:///__PI__/node_modules/a/node_modules/b.js:1)`},
		{
			`{"m":[{"role":"assistant","content":[],"errorMessage":"was aborted","durationMs":1,"a":1},{"role":"assistant","content":[],"durationMs":1}]}`,
			`{"m":[{"role":"assistant","content":[],"errorMessage":"was aborted","a":1},{"role":"assistant","content":[],"durationMs":0}]}`,
		},
		{`{"id":"torn`, `{"id":"torn`},
	} {
		if actual := n.Line(c.line); actual != c.expected {
			t.Errorf("Line(%s)\n actual %s\nexpected %s", c.line, actual, c.expected)
		}
	}
}

func TestTranscriptDropsProbesAndJoinsStderr(t *testing.T) {
	recorded, err := transcript.Parse("t", `{"pirig":1,"pi":"","argv":["-e","/tmp/pirig-live-1/home/x.mjs"]}
{"ms":1,"err":"a"}
{"ms":2,"in":{"id":"pirig-probe-1","type":"get_state"}}
{"ms":3,"out":{"id":"pirig-probe-1","type":"response"}}
{"ms":4,"in":{"id":"x","type":"prompt","message":"pirig-probe-1"}}
{"ms":5,"err":"b"}
{"ms":6,"exit":1}
`)
	if err != nil {
		t.Fatal(err)
	}
	expected := `{"pirig":1,"pi":"","argv":["-e","/__HOME__/x.mjs"]}
{"ms":0,"in":{"id":"<request 1>","type":"prompt","message":"pirig-probe-1"}}
{"ms":0,"err":"ab"}
{"ms":0,"exit":1}
`
	once := Transcript(recorded)
	for _, actual := range []*transcript.Transcript{once, Transcript(once)} {
		if diff := cmp.Diff(expected, string(actual.Bytes())); diff != "" {
			t.Error(diff)
		}
	}
}

func BenchmarkLine(b *testing.B) {
	for _, entries := range []int{100, 10000} {
		line := `{"entries":[` + strings.Repeat(`{"id":"a","parentId":"b","timestamp":1,"text":"some words"},`, entries) + `{}]}`
		b.Run(fmt.Sprint(entries), func(b *testing.B) {
			b.SetBytes(int64(len(line)))
			for b.Loop() {
				new(Normalizer).Line(line)
			}
		})
	}
}

func TestTheIDsOfNestedCallsAreNormalized(t *testing.T) {
	const line = `{"toolCallId":"x_17_1/1","parentToolCallId":"x_17_1","nestedCalls":{"calls":[{"id":"x_17_1/1","name":"y","status":"ok","durationMs":0}]}}`
	const expected = `{"toolCallId":"<call 1>","parentToolCallId":"<call 2>","nestedCalls":{"calls":[{"id":"<call 1>","name":"y","status":"ok","durationMs":0}]}}`
	if actual := new(Normalizer).Line(line); actual != expected {
		t.Errorf("expected %s, actual %s", expected, actual)
	}
}
