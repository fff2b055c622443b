package realpi

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/tidwall/gjson"

	"github.com/pirig/pirig/internal/normalize"
	"github.com/pirig/pirig/transcript"
	"github.com/pirig/pirig/wire"
)

const puppetArg = "--puppet"

func TestMain(m *testing.M) {
	if slices.Contains(os.Args, puppetArg) {
		puppet()
	}
	os.Exit(m.Run())
}

// puppet answers every command. A prompt carries, in "now", the records to write at once
// and, in "later", what to write before the answer to each get_state, which is then busy.
func puppet() {
	var later []gjson.Result
	write := func(records gjson.Result) {
		for _, r := range records.Array() {
			fmt.Println(r.Raw)
		}
	}
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		command := gjson.Parse(lines.Text())
		busy := len(later) > 0
		switch command.Get("type").Str {
		case wire.CmdUIResponse:
			continue
		case "die":
			fmt.Fprint(os.Stderr, "dying")
			os.Exit(7)
		case "freeze":
			time.Sleep(time.Minute)
		case wire.CmdGetState:
			if busy {
				write(later[0])
				later = later[1:]
			}
		case wire.CmdPrompt:
			later = command.Get("later").Array()
		}
		fmt.Printf(`{"id":%s,"type":"response","command":%s,"data":{"isStreaming":%t}}`+"\n", command.Get("id").Raw, command.Get("type").Raw, busy)
		write(command.Get("now"))
	}
	os.Exit(0)
}

func puppetTarget(t *testing.T) Target {
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	return Target{Argv: []string{self, puppetArg}, Env: append(os.Environ(), "GORACE=atexit_sleep_ms=0")}
}

// outline names each entry: >command, a record's kind, or the entry's own kind.
func outline(t *transcript.Transcript) string {
	var names []string
	for _, e := range normalize.Transcript(t).Entries {
		switch e.Kind {
		case transcript.In:
			names = append(names, ">"+wire.TypeOf(e.Data))
		case transcript.Out:
			names = append(names, wire.KindOf(e.Data))
		case transcript.Exit:
			names = append(names, fmt.Sprint("exit:", e.Data, e.Code))
		default:
			names = append(names, string(e.Kind))
		}
	}
	return strings.Join(names, " ")
}

func TestIdleWaitsThroughWhatEventsDoNotShow(t *testing.T) {
	actual, err := Drive(t.Context(), puppetTarget(t),
		Post(wire.CmdPrompt, `"later":[[],[{"type":"agent_start"},{"type":"agent_end"}],[],[{"type":"compaction_start"},{"type":"compaction_end"}]]`),
		Idle(), Call("next"),
	)
	if err != nil {
		t.Fatal(err)
	}
	expected := ">prompt response agent_start agent_end compaction_start compaction_end >next response eof exit:0"
	if diff := cmp.Diff(expected, outline(actual)); diff != "" {
		t.Error(diff)
	}
	if strings.Contains(string(actual.Bytes()), normalize.ProbePrefix) {
		t.Error("the transcript holds a probe")
	}
}

func TestIdleDoesNotTrustTheFlagsWhileARecordIsOwed(t *testing.T) {
	for _, c := range []struct {
		version, end string
		asks         bool
	}{
		{"0.80.3", `{"type":"agent_end"}`, true},
		{"0.80.3", `{"type":"agent_end","willRetry":true}`, false},
		{"0.80.6", `{"type":"agent_end"}`, false},
	} {
		target := puppetTarget(t)
		target.Version = c.version
		_, err := Drive(t.Context(), target, Post(wire.CmdPrompt, `"now":[{"type":"agent_start"},`+c.end+`]`), Await(wire.TypeAgentEnd, 1),
			Step{"look once", func(ctx context.Context, s *Session) error {
				ctx, cancel := context.WithCancel(ctx)
				cancel()
				if _ = idle(ctx, s); (s.probes > 0) != c.asks {
					t.Errorf("%s after %s: %d probes", c.version, c.end, s.probes)
				}
				return nil
			}})
		if err != nil {
			t.Error(err)
		}
	}
}

func TestAnswerGoesToTheOpenDialog(t *testing.T) {
	actual, err := Drive(t.Context(), puppetTarget(t),
		Post(wire.CmdPrompt, `"now":[{"type":"extension_ui_request","id":"n","method":"notify"},{"type":"extension_ui_request","id":"d","method":"confirm"}]`),
		Answer(`"confirmed":true`),
	)
	if expected := `{"id":"d","type":"extension_ui_response","confirmed":true}`; err != nil || !strings.Contains(string(actual.Bytes()), expected) {
		t.Errorf("error %v, and no %s in\n%s", err, expected, actual.Bytes())
	}
}

func TestAFailedStepSaysWhyAndKeepsWhatWasSeen(t *testing.T) {
	actual, err := Drive(t.Context(), puppetTarget(t), Call("a"), Call("die"), Call("b"))
	if expected := ">a response >die err exit:7"; !errors.Is(err, ErrExited) || outline(actual) != expected {
		t.Errorf("actual %v and %q, expected ErrExited and %q", err, outline(actual), expected)
	}
}

func TestAProgramThatStopsReadingIsGivenUpAndEnded(t *testing.T) {
	target := puppetTarget(t)
	target.Timeout = 200 * time.Millisecond
	actual, err := Drive(t.Context(), target, Post("freeze"), Send(strings.Repeat("x", 1<<20)))
	if last := actual.Entries[len(actual.Entries)-1]; !errors.Is(err, ErrHung) || last.Kind != transcript.Exit {
		t.Errorf("actual %v and a last entry of kind %s, expected ErrHung and the exit", err, last.Kind)
	}
}

func TestAfterASignalStdinStaysOpen(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no SIGTERM")
	}
	actual, err := Drive(t.Context(), puppetTarget(t), Call("a"), Signal("SIGTERM"))
	if expected := ">a response signal exit:SIGTERM0"; err != nil || outline(actual) != expected {
		t.Errorf("actual %v and %q, expected %q", err, outline(actual), expected)
	}
}
