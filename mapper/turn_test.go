package mapper_test

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pirig/pirig/mapper"
	"github.com/pirig/pirig/wire"
)

func TestMain(m *testing.M) {
	// Defaults, which the command line overrides.
	if err := errors.Join(flag.Set("rapid.seed", "1"), flag.Set("rapid.checks", "2000")); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

const (
	ack            = `{"type":"response","command":"prompt","success":true}`
	agentStart     = `{"type":"agent_start"}`
	assistantStart = `{"type":"message_start","message":{"role":"assistant"}}`
	retryStart     = `{"type":"auto_retry_start","attempt":1,"delayMs":20,"errorMessage":"busy"}`
	noise          = `not a record`
	settled        = `{"type":"agent_settled"}`
)

func update(event string) string {
	return `{"type":"message_update","assistantMessageEvent":` + event + `}`
}

func delta(quoted string) string { return update(`{"type":"text_delta","delta":` + quoted + `}`) }

func textStart(withSnapshot bool) string {
	if withSnapshot {
		return update(`{"type":"text_start"},"message":{}`)
	}
	return update(`{"type":"text_start"}`)
}

func assistantEnd(stop, failure string) string {
	return fmt.Sprintf(`{"type":"message_end","message":{"role":"assistant","stopReason":%q,"errorMessage":%q}}`, stop, failure)
}

func agentEnd(willRetry bool) string {
	return fmt.Sprintf(`{"type":"agent_end","willRetry":%v}`, willRetry)
}

func state(busy bool) string {
	return fmt.Sprintf(`{"type":"response","command":"get_state","success":true,"data":{"isStreaming":%v}}`, busy)
}

type fataler interface{ Fatalf(string, ...any) }

// A driver feeds lines to one turn.
type driver struct {
	t       fataler
	decoder mapper.Decoder
	session mapper.Session
	turn    *mapper.Turn
	events  []mapper.Event
}

func newDriver(t fataler) *driver {
	d := &driver{t: t}
	d.turn = d.session.NewTurn(func(e mapper.Event) { d.events = append(d.events, e) })
	return d
}

func (d *driver) feed(lines ...string) {
	for _, line := range lines {
		switch r, err := d.decoder.Decode([]byte(line)); {
		case errors.Is(err, mapper.ErrNotRecord):
		case err != nil:
			d.t.Fatalf("%s: %v", line, err)
		case r.Type != wire.TypeResponse:
			d.turn.Apply(r)
		case r.Response().Command == wire.CmdPrompt:
			d.turn.Ack(r.Response())
		default:
			d.turn.Probed(r.Response())
		}
	}
}

func TestRecordsGiveTheseEvents(t *testing.T) {
	const completed = `{"kind":"turn-end","reason":"completed"}`
	for name, c := range map[string]struct{ records, expected []string }{
		"a split surrogate pair is joined": {
			[]string{delta(`"a\ud83d"`), delta(`"\ude00b"`)},
			[]string{`{"kind":"text-delta","text":"a"}`, `{"kind":"text-delta","text":"😀b"}`, completed},
		},
		"half a pair is not lost at the end": {
			[]string{delta(`"\ud83d"`)},
			[]string{`{"kind":"text-delta","text":"\ud83d"}`, completed},
		},
		"malformed and unknown records give nothing": {
			[]string{
				delta(`7`), delta(`"a" x`), delta(`"a"`)[:70], `null`, `{"type":"novel"}`, update(`{"type":"novel_delta","delta":"a"}`),
				`{"type":"tool_execution_start"}`, `{"type":"turn_end","message":{"usage":1}}`, assistantEnd("novel", ""),
			},
			[]string{completed},
		},
		"tools and usage keep their zeros and their spelling": {
			[]string{
				`{"type":"tool_execution_start","toolCallId":"c","toolName":"bash","args":{"z":1.0,"a":"<"}}`,
				`{"type":"tool_execution_end","toolCallId":"c","result":{}}`,
				`{"type":"turn_end","message":{"usage":{"input":3,"output":0,"totalTokens":9,"cost":{"total":0.5}}}}`,
			},
			[]string{
				`{"kind":"tool-call","toolCallId":"c","toolName":"bash","arguments":{"z":1.0,"a":"<"}}`,
				`{"kind":"tool-result","toolCallId":"c","result":{},"isError":false}`,
				`{"kind":"usage_update","size":0,"used":9,"tokensIn":3,"tokensOut":0,"cost":{"amount":0.5,"currency":"USD"}}`, completed,
			},
		},
		"a retry discards the last response alone": {
			[]string{delta(`"kept"`), assistantStart, delta(`"cut"`), assistantEnd("error", "busy"), retryStart, assistantEnd("stop", "")},
			[]string{
				`{"kind":"text-delta","text":"kept"}`, `{"kind":"text-delta","text":"cut"}`,
				`{"kind":"retry","attempt":1,"delayMs":20,"message":"busy","discard":"cut"}`, completed,
			},
		},
		"a complete block replaces deltas that lacked its beginning": {
			[]string{textStart(false), delta(`"tail"`), update(`{"type":"text_end","contentIndex":0,"content":"head tail"}`)},
			[]string{`{"kind":"text-delta","text":"tail"}`, `{"kind":"text-delta","text":"head tail","discard":"tail"}`, completed},
		},
		"an empty final block keeps the text field": {
			[]string{delta(`"a"`), update(`{"type":"text_end","content":""}`)},
			[]string{`{"kind":"text-delta","text":"a"}`, `{"kind":"text-delta","text":"","discard":"a"}`, completed},
		},
		"a failed recovery gives both causes": {
			[]string{assistantEnd("error", "too long"), `{"type":"compaction_end","reason":"overflow","errorMessage":"no summary"}`},
			[]string{
				`{"kind":"compaction","reason":"overflow","failed":true}`,
				`{"kind":"error","error":{"message":"too long\nno summary"}}`, `{"kind":"turn-end","reason":"error"}`,
			},
		},
		"an update of type done sets the reason": {
			[]string{update(`{"type":"done","reason":"length"}`)},
			[]string{`{"kind":"turn-end","reason":"max_turns"}`},
		},
		"an update of type error sets the reason": {
			[]string{update(`{"type":"error","reason":"error","error":{"errorMessage":"bad"}}`)},
			[]string{`{"kind":"error","error":{"message":"bad"}}`, `{"kind":"turn-end","reason":"error"}`},
		},
	} {
		t.Run(name, func(t *testing.T) {
			d := newDriver(t)
			d.feed(ack, agentStart)
			d.feed(c.records...)
			d.turn.End()
			var actual []string
			for _, e := range d.events {
				line, err := e.MarshalJSON()
				var back mapper.Event
				if err := errors.Join(err, back.UnmarshalJSON(line)); err != nil || !cmp.Equal(e, back) {
					t.Errorf("%s reads back as %+v, %v", line, back, err)
				}
				actual = append(actual, strings.Replace(string(line), `,"sessionId":""`, "", 1))
			}
			if diff := cmp.Diff(c.expected, actual); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestACancelAfterTheAnswerChangesNothing(t *testing.T) {
	d := newDriver(t)
	d.feed(ack, agentStart, assistantEnd("stop", ""), agentEnd(false))
	d.turn.Cancel()
	d.turn.Probe()
	d.feed(state(false))
	if diff := cmp.Diff([]mapper.Event{{Kind: mapper.TurnEnd, Reason: mapper.Completed}}, d.events); diff != "" {
		t.Error(diff)
	}
}

func TestAnIdlePiThatOwesAgentSettledIsWaitedFor(t *testing.T) {
	d := newDriver(t)
	d.feed(ack, agentStart, textStart(false), agentEnd(false))
	d.turn.Probe()
	d.feed(state(false))
	if need := d.turn.Need(); need != mapper.NeedSettleTimeout {
		t.Fatalf("the turn needs %v, expected NeedSettleTimeout", need)
	}
}
