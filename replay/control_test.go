package replay_test

import (
	"bufio"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/pirig/pirig/internal/sys/localsocket/listener"
	"github.com/pirig/pirig/replay"
	"github.com/pirig/pirig/wire"
)

// startWithRawControl starts a fake that is connected to the test, and returns after its start event.
func startWithRawControl(t *testing.T, settings ...string) (p *pi, socket io.ReadWriteCloser, readEvent func(eventType string) gjson.Result) {
	l, err := listener.Listen("control")
	if err != nil {
		t.Fatal(err)
	}
	defer l.Close()
	p = start(t, "", append(settings, "CONTROL="+l.Path())...)
	for socket = range l.Connections() {
		break
	}
	t.Cleanup(func() { socket.Close() })
	events := bufio.NewReader(socket)
	readEvent = func(eventType string) gjson.Result {
		for {
			line, err := events.ReadString('\n')
			if err != nil {
				t.Fatalf("the connection ended before %s: %v", eventType, err)
			} else if wire.TypeOf(line) == eventType {
				return gjson.Parse(line)
			}
		}
	}
	expect(t, "protocol", readEvent("start").Get("protocol").Int(), 1)
	return p, socket, readEvent
}

func TestAMalformedControlRequestGetsAnErrorAndChangesNothing(t *testing.T) {
	p, socket, readEvent := startWithRawControl(t)
	for request, expected := range map[string]string{
		`not json`:                                                                     "expected a JSON object",
		`{"id":7,"type":"resum"}`:                                                      `did you mean "resume"`,
		`{"id":7,"type":"resume","name":"x"}`:                                          `"x" has not been reached`,
		`{"id":7,"type":"resume","nme":"x"}`:                                           `"nme"`,
		`{"id":7,"type":"inject_fault","fault":"crsh"}`:                                `did you mean "crash"`,
		`{"id":7,"type":"inject_fault","fault":"slow-tool"}`:                           "needs a fixture with a tool call",
		`{"id":7,"type":"inject_fault"}`:                                               `"fault" is missing`,
		`{"id":7,"type":"set_breakpoint","name":"x","at":"tex"}`:                       `at="tex"`,
		`{"id":7,"type":"emit_record","record":[]}`:                                    "must be a JSON object",
		`{"id":7,"type":"add_turn","turn":{"replys":[]}}`:                              `"replies"`,
		`{"id":7,"type":"set_response","command":"get_stat","response":{"error":"x"}}`: "get_state",
	} {
		fmt.Fprintln(socket, request)
		response := readEvent("response")
		expect(t, request, response.Get("[id,success]").Raw, strings.Replace(gjson.Get(request, "[id,!false]").Raw, "[,", "[", 1))
		contains(t, request, response.Get("error").Str, expected)
	}
	fmt.Fprintln(socket, `{"type":"ready"}`)
	expect(t, "text", p.turn("hi"), "You said: hi")
}

func TestPiExitsWhenTheTestDisconnects(t *testing.T) {
	for _, faults := range []string{"stall", "freeze"} {
		p, socket, _ := startWithRawControl(t, "FAULTS="+faults)
		fmt.Fprintln(socket, `{"type":"ready"}`)
		p.send(prompt("hi"))
		p.until(wire.TextDelta)
		socket.Close()
		status, stderr := p.wait()
		expect(t, faults, status, replay.ExitBadSetting)
		contains(t, faults, stderr, "the test has disconnected")
	}
}

func TestABreakpointNeverHangs(t *testing.T) {
	fixture := "FIXTURE=" + write(t, "s.yaml", "turns: [{replies: [{say: Hello., breakpoint: answered}]}]")
	_, stderr, status := run(t, "", []string{"-p", "hi"}, fixture)
	expect(t, "without a controller", status, replay.ExitBadSetting)
	contains(t, "without a controller", stderr, `the breakpoint "answered" was reached, but no test controls this process`)

	p, _, readEvent := startWithRawControl(t, fixture, "GATE_TIMEOUT=1ms", "CONTROL_HANDSHAKE=0")
	p.send(prompt("hi"))
	p.until(wire.TextDelta)
	contains(t, "never resumed", readEvent("mismatch").Get("message").Str, `waiting for the test to resume the breakpoint "answered"`)
	expect(t, "never resumed", readEvent("exit").Get("code").Int(), replay.ExitMismatch)
}
