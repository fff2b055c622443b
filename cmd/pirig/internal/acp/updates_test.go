package acp

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	sdk "github.com/coder/acp-go-sdk"
	"github.com/tidwall/gjson"

	"github.com/pirig/pirig/wire"
)

// takeUpdates returns the JSON at path in each received update of one kind, and forgets all received messages.
func (p *peer) takeUpdates(kind, path string) (values []string) {
	for _, message := range p.seen {
		if update := message.Get("params.update"); update.Get("sessionUpdate").Str == kind {
			values = append(values, update.Get(path).Raw)
		}
	}
	p.seen = nil
	return values
}

func (p *peer) assertEqual(actual []string, expected ...string) {
	p.t.Helper()
	if !slices.Equal(actual, expected) {
		p.t.Errorf("actual:   %q\nexpected: %q", actual, expected)
	}
}

func (p *peer) enableElicitation(modes string, respond func(request gjson.Result) string) {
	p.call("initialize", `"protocolVersion":1,"clientCapabilities":{"elicitation":{`+modes+`}}`)
	p.elicit = respond
}

func testOptionKinds(_ *testing.T, p *peer) {
	p.call("session/prompt", prompt(p.newSession(), "/pick"))
	kinds := p.waitForMessage("method", "session/request_permission").Get("params.options.#.kind").Raw
	p.assertEqual([]string{kinds}, `["allow_once","allow_always","reject_once","reject_once"]`)
}

func TestOptionKindFollowsTheLabel(t *testing.T) {
	for expected, labels := range map[sdk.PermissionOptionKind][]string{
		sdk.PermissionOptionKindAllowOnce:    {"Yes", "Notes", "Node 26", "Blocking I/O", "Run, no questions"},
		sdk.PermissionOptionKindAllowAlways:  {"Always", "Yes, and don't ask again", "Allow for this session"},
		sdk.PermissionOptionKindRejectOnce:   {"no", "2. No, thanks", "❌ Block", "Don’t run", "Deny"},
		sdk.PermissionOptionKindRejectAlways: {"Never", "Always deny", "Reject always"},
	} {
		for _, label := range labels {
			if actual := classifyOption(label); actual != expected {
				t.Errorf("classifyOption(%q) = %s, expected %s", label, actual, expected)
			}
		}
	}
}

func TestTextDialogsBecomeForms(t *testing.T) {
	for _, test := range []struct{ method, result, expected string }{
		{"input", `{"action":"accept","content":{"text":"a\nb"}}`, `"value":"a\nb"`},
		{"editor", `{"action":"accept"}`, `"value":""`},
		{"input", `{"action":"decline"}`, `"cancelled":true`},
	} {
		journal := t.TempDir()
		p := serveFake(t, "FAKEPI_FAULTS=dialog:at=prompt,method="+test.method, "FAKEPI_JOURNAL="+journal)
		p.enableElicitation(`"form":{}`, func(gjson.Result) string { return test.result })
		p.call("session/prompt", prompt(p.newSession(), "hello"))
		if actual := received(t, journal, wire.CmdUIResponse); len(actual) != 1 || !strings.Contains(actual[0], test.expected) {
			t.Errorf("%s with %s: pi received %q, expected %s", test.method, test.result, actual, test.expected)
		}
	}
}

func testDiffs(t *testing.T, p *peer) {
	const diffs = `content.#(type=="diff")#.[oldText,newText]`
	expected := []string{`[["one two"]]`, `[["one","1"],["two","2"]]`, `[]`}
	session := p.newSession()
	p.call("session/prompt", prompt(session, "edit"))
	path := p.waitForMessage("params.update.sessionUpdate", "tool_call").Get("params.update.content.0.path").Str
	if !filepath.IsAbs(path) || filepath.Base(path) != "a.txt" {
		t.Errorf("the diff has the path %q, expected an absolute a.txt", path)
	}
	p.assertEqual(p.takeUpdates("tool_call_update", diffs), expected...)
	p.call("session/load", session+","+p.formatOpenParams())
	p.assertEqual(p.takeUpdates("tool_call_update", diffs), expected...)
}

func TestEveryFormOfEditArgumentsHasADiff(t *testing.T) {
	const edit = `{"oldText":"a","newText":""}`
	for _, arguments := range []string{edit, `{"edits":` + edit + `}`, `{"edits":` + wire.Quote("["+edit+"]") + `}`} {
		if diffs := createDiffs("edit", "/a", gjson.Parse(arguments)); len(diffs) != 1 || *diffs[0].Diff.OldText != "a" {
			t.Errorf("createDiffs(%s) = %+v, expected one diff", arguments, diffs)
		}
	}
}

// testToolCallIDs uses a turn whose tool call always has the ID "call".
func testToolCallIDs(_ *testing.T, p *peer) {
	session := p.newSession()
	p.call("session/prompt", prompt(session, "tool"))
	p.call("session/prompt", prompt(session, "tool"))
	p.assertEqual(slices.Compact(p.takeUpdates("tool_call_update", "toolCallId")), `"call"`, `"call#2"`)
	p.open("session/resume", session+","+p.formatOpenParams())
	p.call("session/prompt", prompt(session, "tool"))
	p.assertEqual(p.takeUpdates("tool_call", "toolCallId"), `"call#3"`)
	p.call("session/load", session+","+p.formatOpenParams())
	p.call("session/prompt", prompt(session, "tool"))
	p.assertEqual(p.takeUpdates("tool_call", "toolCallId"), `"call"`, `"call#2"`, `"call#3"`, `"call#4"`)
}

func testCompact(t *testing.T, p *peer) {
	session := p.open("session/new", p.formatOpenParams())
	p.assertEqual(p.takeUpdates("available_commands_update", `availableCommands.#(name=="compact")#|#`), "1")
	p.fails("session/prompt", prompt(session, "/compact"), codeInternal, kindFailed) // there is nothing to compact
	p.call("session/prompt", prompt(session, "hello"))
	p.call("session/prompt", prompt(session, "hello"))
	p.seen = nil
	p.turn(session, "/compact keep the names", "notice The conversation was compacted.", "end_turn")

	// The running total must be the one that pi reports when the session is opened again.
	p.call("session/prompt", prompt(session, "hello"))
	live := p.waitForMessage("params.update.sessionUpdate", "usage_update").Get("params.update.cost.amount").Num
	if p.piVersion == wire.Oldest {
		return // its own total omits compacted messages
	}
	p.open("session/resume", session+","+p.formatOpenParams())
	if stored := p.waitForMessage("params.update.sessionUpdate", "usage_update").Get("params.update.cost.amount").Num; live < stored-1e-12 || live > stored+1e-12 {
		t.Errorf("the running cost is %v, expected pi's %v", live, stored)
	}
}

func TestRefusalsAreRecognizedForEachProvider(t *testing.T) {
	for fields, expected := range map[string]bool{
		`"rawStopReason":"refusal","errorMessage":"An explanation."`:       true,
		`"rawStopReason":"incomplete.content_filter"`:                      true,
		`"rawStopReason":"SAFETY"`:                                         true,
		`"errorMessage":"Provider finish_reason: content_filter"`:          true,
		`"rawStopReason":"MALFORMED_FUNCTION_CALL"`:                        false,
		`"errorMessage":"connection refused while reading content_filter"`: false,
	} {
		var stream turnStream
		stream.handleRecord(`{"type":"message_end","message":{"role":"assistant","stopReason":"error",` + fields + `}}`)
		if stream.isRefusal != expected {
			t.Errorf("%s: isRefusal is %t, expected %t", fields, stream.isRefusal, expected)
		}
	}
}
