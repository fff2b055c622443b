package replay_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/pirig/pirig/replay"
	"github.com/pirig/pirig/wire"
)

// runOnEachSource runs test with the setting that replays a recording's bytes, and with each that rebuilds its records.
func runOnEachSource(t *testing.T, test func(t *testing.T, setting string)) {
	for _, setting := range []string{"VERSION=1.11.0", "VERSION=0.87.1", "FAULTS=retry:delay=1ms"} {
		t.Run(setting, func(t *testing.T) { test(t, setting) })
	}
}

// expectMismatch asserts that the fake exits with a mismatch before its run settles.
func (p *pi) expectMismatch(messageParts ...string) {
	p.t.Helper()
	for {
		line, err := p.stdout.ReadString('\n')
		if err != nil {
			break
		}
		if wire.TypeOf(line) == wire.TypeAgentSettled {
			p.t.Fatal("the run settled without a mismatch")
		}
	}
	status, stderr := p.wait()
	expect(p.t, "status", status, replay.ExitMismatch)
	contains(p.t, "stderr", stderr, append(messageParts, "FAKEPI_STRICT=0")...)
}

func (p *pi) respondToDialog(members string) {
	p.t.Helper()
	p.send(`{"type":"extension_ui_response","id":` + p.until(wire.TypeUIRequest).Get("id").Raw + `,` + members + `}`)
}

// readTimedDialog returns the golden recording of a confirmed dialog, with a timeout on that dialog.
func readTimedDialog(t *testing.T, milliseconds string) string {
	return strings.Replace(read(t, golden("dialog")), `"method":"confirm"`, `"method":"confirm","timeout":`+milliseconds, 1)
}

func TestAnotherPromptIsAMismatch(t *testing.T) {
	runOnEachSource(t, func(t *testing.T, setting string) {
		p := start(t, "", "FIXTURE="+golden("plain"), setting)
		p.send(prompt("undefined"))
		p.expectMismatch(`expected the prompt "hello", but got the prompt "undefined"`)
	})
}

func TestAPromptThatLostItsImageIsAMismatch(t *testing.T) {
	runOnEachSource(t, func(t *testing.T, setting string) {
		p := start(t, "", "FIXTURE="+golden("probes/queues"), setting)
		p.send(prompt("look"))
		p.expectMismatch(`"look" with 1 image(s), but got the prompt "look"`)
	})
}

func TestAnotherDialogResponseIsAMismatch(t *testing.T) {
	runOnEachSource(t, func(t *testing.T, setting string) {
		p := start(t, "", "FIXTURE="+golden("dialog"), setting)
		p.send(prompt("run echo hi"))
		p.respondToDialog(`"cancelled":true`)
		p.expectMismatch(`"confirmed":true}, but got`, `"cancelled":true}`)
	})
}

func TestAMissingDialogResponseIsAMismatch(t *testing.T) {
	runOnEachSource(t, func(t *testing.T, setting string) {
		p := start(t, "", "FIXTURE="+write(t, "f.jsonl", readTimedDialog(t, "1")), setting)
		p.send(prompt("run echo hi"))
		p.expectMismatch("no response before the dialog's timeout")
	})
}

func TestConfirmingADialogThatTimedOutInTheRecordingIsAMismatch(t *testing.T) {
	writeFixture := func(t *testing.T, milliseconds string) string {
		return "FIXTURE=" + write(t, "f.jsonl", regexp.MustCompile(`.*extension_ui_response.*\n`).ReplaceAllString(readTimedDialog(t, milliseconds), ""))
	}
	runOnEachSource(t, func(t *testing.T, setting string) {
		p := start(t, "", writeFixture(t, "600000"), setting)
		p.send(prompt("run echo hi"))
		p.respondToDialog(`"confirmed":true`)
		_, stderr := p.end()
		contains(t, "stderr", stderr, `"cancelled":true}, but got`, `"confirmed":true}`)

		p = start(t, "", writeFixture(t, "1"), setting)
		p.turn("run echo hi")
		status, _ := p.end()
		expect(t, "status without a response", status, 0)
	})
}

func TestALenientFakeAcceptsAnotherPromptAndDialogResponse(t *testing.T) {
	runOnEachSource(t, func(t *testing.T, setting string) {
		p := start(t, "", "FIXTURE="+golden("dialog"), setting, "STRICT=0")
		p.send(prompt("undefined"))
		p.respondToDialog(`"cancelled":true`)
		p.until(wire.TypeAgentSettled)
		status, stderr := p.end()
		expect(t, "stderr", stderr, "")
		expect(t, "status", status, 0)
	})
}

func TestPrintModeOnARecordingOfOnlyAStartUpDialogIsAMismatch(t *testing.T) {
	const entries = `{"ms":1,"out":{"type":"extension_ui_request","id":"d","method":"confirm","title":"Trust?","message":"?"}}
{"ms":2,"in":{"type":"extension_ui_response","id":"d","confirmed":true}}
`
	for _, argv := range []string{`["--mode","rpc"]`, `[]`} {
		fixture := write(t, "f.jsonl", `{"pirig":1,"pi":"1.11.0","argv":`+argv+"}\n"+entries)
		stdout, stderr, status := run(t, "", []string{"-p", "hi"}, "FIXTURE="+fixture)
		expect(t, "status", status, replay.ExitMismatch)
		expect(t, "stdout", stdout, "")
		contains(t, "stderr", stderr, `but got the prompt "hi"`)
	}
}
