package render_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/pirig/pirig/cmd/pirig/internal/render"
	"github.com/pirig/pirig/internal/scrub"
	"github.com/pirig/pirig/internal/sys/terminal"
	_ "github.com/pirig/pirig/internal/testutil/fixedseed"
	"github.com/pirig/pirig/internal/validate"
	"github.com/pirig/pirig/transcript"
	"github.com/pirig/pirig/wire"
)

// parse makes a transcript of entries. One that starts with "type" is one of pi's records.
func parse(t rapid.TB, entries ...string) *transcript.Transcript {
	text := bytes.NewBufferString(`{"pirig":1,"pi":"1.11.0","argv":["--mode","rpc"]}` + "\n")
	for i, e := range entries {
		if strings.HasPrefix(e, `"type"`) {
			e = `"out":{` + e + `}`
		}
		fmt.Fprintf(text, `{"ms":%d,%s}`+"\n", 10*i, e)
	}
	tr, err := transcript.Parse("t", text.String())
	if err != nil {
		t.Fatal(err)
	}
	return tr
}

const start = `"type":"message_start","message":{"role":"assistant"}`

func delta(text string) string {
	return `"type":"message_update","assistantMessageEvent":{"type":"text_delta","contentIndex":0,"delta":"` + text + `"}`
}

func end(text string) string {
	return `"type":"message_end","message":{"role":"assistant","content":[{"type":"text","text":"` + text + `"}],"stopReason":"stop"}`
}

func note(topic, text string) string { return fmt.Sprintf(`"note":%q,"text":%q`, topic, text) }

func locations(findings []validate.Finding) string {
	var list []string
	for _, f := range findings {
		list = append(list, fmt.Sprint(f.Line, ":", f.Rule))
	}
	return strings.Join(list, " ")
}

func TestCheck(t *testing.T) {
	const response = `"type":"response","id":1.0,"command":"abort","success":true`
	for _, c := range []struct {
		expected string
		entries  []string
	}{
		{"", []string{start, delta(`\ud83d`), delta(`\ude00`), end("😀")}},
		{"4:protocol", []string{start, delta("a"), end("edited")}},
		{"2:protocol", []string{delta("a"), delta("b"), end("ab")}},
		{"4:protocol", []string{`"type":"agent_start"`, start, `"type":"agent_end"`}},
		{"2:protocol", []string{`"type":"agent_end"`}},
		{"2:protocol", []string{`"type":"tool_execution_end","toolCallId":"1"`}},
		{"4:protocol", []string{`"in":{"id":1,"type":"abort"}`, response, response}},
		{"3:client", []string{`"in":{"id":1,"type":"abort"}`, `"in":{"id":1,"type":"abort"}`, response, response}},
		{"2:client", []string{`"in":{"id":"d","type":"extension_ui_response"}`}},
		{"2:noise", []string{`"out":"\u001b[0m{\"type\":\"agent_start\"}\n"`, `"type":"agent_end"`}},
		{"", []string{note("armed", "stray-response"), note("fault", "stray-response"), response}},
		{"2:never-fired", []string{note("armed", "crash")}},
		{"2:never-fired", []string{note("armed", "crash"), note("never-fired", "crash")}},
		{"2:unused-turn 4:fallback 5:mismatch", []string{note("turns", "2"), note("turn", "f:2"), note("fallback", "x"), note("mismatch", "y")}},
	} {
		if actual := validate.Check(parse(t, c.entries...)); locations(actual) != c.expected {
			t.Errorf("%q\n actual %v\nexpected %s", c.entries, actual, c.expected)
		}
	}
}

func TestJournalsOfOneTestAreCheckedTogether(t *testing.T) {
	journal := func(more ...string) *transcript.Transcript {
		return parse(t, append([]string{note("turns", "2"), note("armed", "crash")}, more...)...)
	}
	first := journal(note("turn", "f:2"), note("fault", "crash"))
	if actual := validate.Check(journal(), first, journal(note("turn", "f:9"))); len(actual) > 0 {
		t.Error(actual)
	}
	if actual := validate.Check(first, journal(note("turn", "other:9"))); locations(actual) != "2:unused-turn 2:unused-turn" {
		t.Error(actual)
	}
}

func TestWhatRealPiSentBreaksNoRuleAndNeedsNoMoreScrubbing(t *testing.T) {
	paths, _ := filepath.Glob("../../../../golden/*/*.jsonl")
	probes, _ := filepath.Glob("../../../../golden/*/probes/*.jsonl")
	if len(paths) == 0 || len(probes) == 0 {
		t.Fatal("no goldens")
	}
	for _, path := range append(paths, probes...) {
		tr, err := transcript.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		s := scrub.New(scrub.Options{})
		for _, f := range append(validate.Check(s.Transcript(tr)), validate.Leaks(path, s)...) {
			if f.Rule != validate.RuleClient {
				t.Error(f)
			}
		}
	}
}

func TestDiffNamesTheFieldsAndEntriesThatDiffer(t *testing.T) {
	a := parse(t, `"in":{"id":"a","type":"abort"}`, `"type":"x","timestamp":1,"n":1.50,"m":{"k":[1,2],"gone":true}`, `"type":"only_a"`, `"exit":0`)
	same := parse(t, note("armed", "x"), `"in":{"type":"abort","id":"b"}`, `"out":{"m":{"gone":true,"k":[1,2]},"n":1.5,"timestamp":2,"type":"\u0078"}`, `"type":"only_a"`, `"exit":0`)
	if actual := render.Diff(a, same); len(actual) > 0 {
		t.Errorf("actual %+v", actual)
	}
	b := parse(t, `"in":{"id":"a","type":"abort"}`, `"err":"oops\n"`, `"type":"x","timestamp":1,"n":1.5,"m":{"k":[1,3]}`, `"exit":1`)
	var actual bytes.Buffer
	if err := render.WriteDiff(&actual, "a", "b", render.Diff(a, b), render.Style{}); err != nil {
		t.Fatal(err)
	}
	expected := `a:3 b:4 out x
  - m.gone: true
  - m.k.1: 2
  + m.k.1: 3
a:4 out only_a
  - {"type":"only_a"}
b:3 err
  + "oops\n"
a:5 b:5 exit
  - 0
  + 1
`
	if diff := cmp.Diff(expected, actual.String()); diff != "" {
		t.Error(diff)
	}
}

func TestWhatDiffDoesNotNameIsTheSameOnBothSides(t *testing.T) {
	records := rapid.SliceOfN(rapid.StringMatching(`"type":"[abc]","n":[0-9]`), 0, 40)
	rapid.Check(t, func(t *rapid.T) {
		a := records.Draw(t, "a")
		from := rapid.IntRange(0, len(a)).Draw(t, "from")
		b := slices.Concat(a[:from], records.Draw(t, "inserted"), a[rapid.IntRange(from, len(a)).Draw(t, "to"):])
		changes := render.Diff(parse(t, a...), parse(t, b...))
		for _, c := range changes {
			if c.LineA > 0 {
				a[c.LineA-2] = ""
			}
			if c.LineB > 0 {
				b[c.LineB-2] = ""
			}
		}
		named := func(s string) bool { return s == "" }
		if diff := cmp.Diff(strings.Join(slices.DeleteFunc(a, named), "\n"), strings.Join(slices.DeleteFunc(b, named), "\n")); diff != "" {
			t.Fatal(diff)
		}
	})
}

func TestTheTimelineFoldsDeltasAndPartialResults(t *testing.T) {
	const partial = `"type":"tool_execution_update","toolCallId":"c","toolName":"bash","partialResult":{"content":[{"type":"text","text":"%s"}]}`
	tr := parse(t,
		`"in":{"id":"1","type":"prompt","message":"hi"}`, `"type":"response","id":"1","command":"prompt","success":true`,
		start, delta(`A \ud83d`), `"in":{"id":"2","type":"prompt","message":"no"}`, delta(`\ude00`), end("A 😀"),
		`"type":"response","id":"2","command":"prompt","success":false,"error":"busy"`,
		`"type":"tool_execution_start","toolCallId":"c","toolName":"bash","args":{"command":"ls"}`,
		fmt.Sprintf(partial, "a"), fmt.Sprintf(partial, `a\nb`), note("fault", "crash"), `"exit":"SIGKILL"`)
	var actual bytes.Buffer
	if err := render.NewTimeline(tr).WriteText(&actual, render.Style{}); err != nil {
		t.Fatal(err)
	}
	expected := `t: pi 1.11.0 --mode rpc; 13 entries; turns: 1

turn 1
    0.000s → prompt  hi
    0.010s ← response prompt (10 ms)
    0.030s ← text (×2, 20 ms)  A 😀
    0.040s → prompt  no
    0.060s ← assistant message  stop, 0 tokens
    0.070s ← response prompt (30 ms)  busy
    0.080s ← tool bash  {"command":"ls"}
    0.090s ← partial bash (×2, 10 ms)  a\nb
    0.110s · fault  crash
    0.120s ← exit  SIGKILL
`
	if diff := cmp.Diff(expected, actual.String()); diff != "" {
		t.Error(diff)
	}
}

const markup = "</script><img src=x onerror=\"document.title='owned'\"><!--<script>\x1b]0;t\a\u009b2J\u202e\r"

// hostile has markup in every place that a report shows.
func hostile(t rapid.TB) *transcript.Transcript {
	q := wire.Quote(markup)
	tr := parse(t, `"in":{"type":"prompt","message":`+q+`}`, `"type":`+q+`,`+q+`:`+q, `"out":`+q, `"err":`+q, `"note":`+q+`,"text":`+q,
		`"note":"mismatch","text":`+q, `"type":"tool_execution_start","toolName":`+q+`,"args":`+q, `"exit":`+q)
	tr.Path, tr.Pi, tr.Argv = strings.ReplaceAll(markup, "/", ""), markup, []string{markup}
	return tr
}

func TestRecordedTextStaysText(t *testing.T) {
	tr := hostile(t)
	var screen, page bytes.Buffer
	for _, style := range []render.Style{{}, {Colour: true, Width: 90}} {
		_ = render.NewTimeline(tr).WriteText(&screen, style)
		_ = render.WriteDiff(&screen, tr.Path, "b", render.Diff(tr, parse(t)), style)
	}
	fmt.Fprint(&screen, validate.Check(tr))
	text := regexp.MustCompile("\x1b\\[[0-9]+m").ReplaceAllString(screen.String(), "")
	if i := strings.IndexFunc(text, func(r rune) bool { return r != '\n' && !unicode.IsGraphic(r) }); i >= 0 {
		t.Errorf("the terminal gets %.20q", text[i:])
	}
	var decoded string
	if escaped := terminal.EscapeJSONControls(wire.Quote(markup)); json.Unmarshal([]byte(escaped), &decoded) != nil || decoded != markup || strings.Contains(escaped, "\u009b") {
		t.Errorf("EscapeJSONControls returned %q", escaped)
	}
	if err := render.NewTimeline(tr).WriteHTML(&page); err != nil {
		t.Fatal(err)
	}
	if html := page.String(); strings.Contains(html, "<img") || strings.Contains(html, "<!--") || strings.Count(html, "</script>") != 2 {
		t.Errorf("markup actual into the page:\n%s", html)
	}
}
