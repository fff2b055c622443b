package acp

import (
	"bytes"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/pirig/pirig/client"
	"github.com/pirig/pirig/wire"
)

// received returns the commands of a type in the fake's journals.
func received(t *testing.T, journal, command string) (commands []string) {
	files, _ := filepath.Glob(filepath.Join(journal, "*"))
	for _, file := range files {
		data, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for line := range strings.Lines(string(data)) {
			if in := gjson.Get(line, "in"); in.Get("type").Str == command {
				commands = append(commands, in.Raw)
			}
		}
	}
	return commands
}

func TestInitializeIsAnsweredEvenIfTheInputHasEnded(t *testing.T) {
	var out bytes.Buffer
	in := strings.NewReader("\uFEFF" + `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":7}}` + "\r\n")
	if err := Serve(t.Context(), in, &out, Options{Logger: slog.New(slog.DiscardHandler)}); err != nil {
		t.Fatal(err)
	}
	expected := `[1,["pi-stored-credentials"],{"loadedTurn":{"supported":true},"steering":{"supported":true},"systemPrompt":{"replace":true,"append":true}}]`
	if actual := gjson.Get(out.String(), "result.[protocolVersion,authMethods.#.id,_meta]").Raw; actual != expected {
		t.Errorf("actual %s", out.String())
	}
}

func TestBadRequestsAreRefusedBeforePiStarts(t *testing.T) {
	p := serve(t, Options{Pi: client.Options{Bin: "pirig-no-such-program", Env: []string{"PI_CODING_AGENT_DIR=" + t.TempDir()}}})
	const none = `"sessionId":"../*"`
	for _, method := range []string{"session/load", "session/resume", "session/fork", "session/close", "session/prompt", "session/set_config_option", methodSteering, methodTurnQuery} {
		p.fails(method, prompt(none, "hi")+`,"configId":"model","value":"x",`+p.formatOpenParams(), codeInvalidParams, kindUnknownSession)
	}
	for value, field := range map[string]string{
		`" "`: "systemPrompt", `7`: "systemPrompt", `["a"]`: "systemPrompt", `{"replace":""}`: "replace",
		`{"append":null}`: "append", `{"append":"a","prepend":"b"}`: "prepend",
	} {
		for _, method := range []string{"session/new", "session/load", "session/resume", "session/fork"} {
			e := p.fails(method, none+","+p.formatOpenParams()+`,"_meta":{"systemPrompt":`+value+`}`, codeInvalidParams, kindSystemPrompt)
			if e.Get("data.field").Str != field {
				t.Errorf("%s: actual %s, expected the field %s", value, e, field)
			}
		}
	}
	p.fails("session/new", `"cwd":".","mcpServers":[]`, codeInvalidParams, kindCwd)
	p.fails("session/new", `"cwd":`+wire.Quote(p.cwd)+`,"mcpServers":[{"type":"http","name":"a","url":"nowhere","headers":[]}]`, codeInvalidParams, kindMCPServer)
	p.fails("session/list", `"cursor":"next"`, codeInvalidParams, kindCursor)
	p.fails("authenticate", `"methodId":"other"`, codeInvalidParams, kindAuthMethod)
	p.fails("_other", "", -32601, "")
	p.fails("session/new", p.formatOpenParams()+`,"x":"`+strings.Repeat("x", maxMessageBytes)+`"`, codeInvalidRequest, kindMessage)
	p.write("{oops")
	p.waitForMessage("error.code", fmt.Sprint(codeParse))
	p.call("authenticate", `"methodId":"pi-stored-credentials"`)
}

func TestAPromptsBlocksReachPi(t *testing.T) {
	journal := t.TempDir()
	p := serveFake(t, "FAKEPI_JOURNAL="+journal)
	s := p.newSession()
	p.fails("session/prompt", s+`,"prompt":[]`, codeInvalidParams, kindPrompt)
	p.fails("session/prompt", s+`,"prompt":[{"type":"image","mimeType":"image/png","data":"?"}]`, codeInvalidParams, kindPrompt)
	p.call("session/prompt", s+`,"prompt":[{"type":"text","text":"hello"},{"type":"image","mimeType":"image/png","data":"YQ=="},`+
		`{"type":"audio","mimeType":"audio/wav","data":"YQ=="},{"type":"resource_link","name":"a","uri":"x:a"},`+
		`{"type":"resource","resource":{"uri":"x:b","text":"B"}},{"type":"resource","resource":{"uri":"x:c","blob":"Yg==","mimeType":"image/gif"}},`+
		`{"type":"resource","resource":{"uri":"x:d","blob":"Yg=="}}]`)
	expected := `"message":"hello\n\n[audio (audio/wav) was attached, which pi cannot take]\n\n[a](x:a)\n\n<resource uri=\"x:b\">\nB\n</resource>\n\n` +
		`[x:d (binary) was attached, which pi cannot take]","images":[{"type":"image","mimeType":"image/png","data":"YQ=="},{"type":"image","mimeType":"image/gif","data":"Yg=="}]}`
	if actual := received(t, journal, wire.CmdPrompt); len(actual) != 1 || !strings.HasSuffix(actual[0], expected) {
		t.Errorf("pi actual %s", actual)
	}
}

func TestTheEndOfInputShutsEveryPiDownInOrder(t *testing.T) {
	journal := t.TempDir()
	p := serveFake(t, "FAKEPI_JOURNAL="+journal)
	p.newSession()
	p.send("session/prompt", prompt(p.newSession(), "hold"))
	p.waitForMessage("params.update.content.text", "Wait.")
	if err := p.stop(); err != nil {
		t.Fatal(err)
	}
	files, _ := filepath.Glob(filepath.Join(journal, "*"))
	for _, file := range files {
		if data, _ := os.ReadFile(file); len(files) != 2 || !bytes.HasSuffix(data, []byte(`"exit":0}`+"\n")) {
			t.Errorf("of %d journals, one ends in %s", len(files), data[max(len(data)-200, 0):])
		}
	}
	if actual := received(t, journal, wire.CmdAbort); len(actual) == 0 {
		t.Error("the turn was not aborted")
	}
}

func TestASecondPromptReplacesTheFirst(t *testing.T) {
	p := serveFake(t)
	s := p.newSession()
	first := p.send("session/prompt", prompt(s, "hold"))
	p.waitForMessage("params.update.content.text", "Wait.")
	if second := p.call("session/prompt", prompt(s, "hello")); second.Get("stopReason").Str != "end_turn" || p.response(first).Get("result.stopReason").Str != "cancelled" {
		t.Errorf("actual %q", p.takeSummary())
	}
}

func TestASeededFakeHasSeveralSessions(t *testing.T) {
	pi := fakePi(t, "FAKEPI_SEED=1")
	var actual []string
	for range 2 {
		p := serve(t, Options{Pi: pi, NumberSessions: true})
		first, second := p.newSession(), p.newSession()
		p.turn(first, "hello", hello...)
		actual = append(actual, first, second, p.open("session/fork", first+","+p.formatOpenParams()))
	}
	if ids := strings.ReplaceAll(strings.Join(actual, ""), `"sessionId":"session-`, ""); ids != `1"2"3"2"4"5"` {
		t.Errorf("the sessions are %s", actual)
	}
}

func TestALongTextIsSentInChunksThatTheSDKCanRead(t *testing.T) {
	p := serveFake(t, "FAKEPI_FIXTURE=")
	text := strings.Repeat("<é", 1e6)
	p.turn(p.newSession(), text, "agent_message You said: "+text, "end_turn")
}
