package replay_test

import (
	"context"
	"io"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pirig/pirig/replay"
	"github.com/pirig/pirig/wire"
)

func TestRunEndsWithItsContextWhileStdinBlocks(t *testing.T) {
	for _, args := range []string{"--mode rpc", "--mode json", "-p hello"} {
		synctest.Test(t, func(t *testing.T) {
			stdin, writer := io.Pipe()
			defer writer.Close()
			ctx, cancel := context.WithCancel(t.Context())
			status := make(chan int, 1)
			// Without a Close method, the fake cannot interrupt the read.
			process := replay.Process{Args: strings.Fields(args), Env: environ(t, nil), Stdin: struct{ io.Reader }{stdin}, Stdout: io.Discard}
			go func() { status <- process.Run(ctx) }()
			synctest.Wait()
			expect(t, args+": exits before the context ends", len(status), 0)
			cancel()
			expect(t, args+": status", <-status, 128+9)
		})
	}
}

func TestANilStdinIsEmpty(t *testing.T) {
	for args, expected := range map[string]string{"--mode rpc": "", "-p hello": "You said: hello\n"} {
		var stdout strings.Builder
		expect(t, args+": status", replay.Process{Args: strings.Fields(args), Env: environ(t, nil), Stdout: &stdout}.Run(t.Context()), 0)
		expect(t, args+": stdout", stdout.String(), expected)
	}
}

func TestParallelSeededProcessesEachKeepASessionFile(t *testing.T) {
	const processCount = 50
	home := t.TempDir()
	// Every process has selected its file before any of them writes one.
	var processes []*pi
	for range processCount {
		p := start(t, "", "HOME="+home, "SEED=1")
		p.send(wire.CmdGetState)
		processes = append(processes, p)
	}
	for _, p := range processes {
		p.until(wire.CmdGetState)
	}
	for _, p := range processes {
		p.turn("hi")
	}
	files, _ := filepath.Glob(filepath.Join(home, "sessions", "*", "*.jsonl"))
	expect(t, "session files", len(files), processCount)
}

func TestTheRecordedSessionIDIsNotReplacedInText(t *testing.T) {
	recording := strings.ReplaceAll(read(t, golden("plain")), "Hello", "Run the test suite")
	_, rest, _ := strings.Cut(recording, `"sessionId":"`)
	recordedID, _, _ := strings.Cut(rest, `"`)
	p := start(t, "", "FIXTURE="+write(t, "f.jsonl", strings.ReplaceAll(recording, recordedID, "test")))
	const expected = "Run the test suite from pi."
	expect(t, "deltas", p.turn("hello"), expected)
	expect(t, "message", p.call(wire.CmdGetLastAssistantText).Get("text").Str, expected)
}

func TestFailCommandFailsOnlyThePromptOfItsTurn(t *testing.T) {
	p := start(t, "", "FAULTS=fail-command:command=prompt,turn=2")
	for _, expected := range []bool{true, false, true, true} {
		p.send(prompt("hi"))
		isAccepted := p.until(wire.CmdPrompt).Get("success").Bool()
		expect(t, "success", isAccepted, expected)
		if isAccepted {
			p.until(wire.TypeAgentSettled)
		}
	}
}

func TestAProcessThatOutlivesItsClientExitsAfterTheExitDelay(t *testing.T) {
	for _, faultName := range []string{"ignore-term", "close-stdin"} {
		for value, expected := range map[string]time.Duration{"": 45 * time.Second, "1h": time.Hour} {
			synctest.Test(t, func(t *testing.T) {
				p := start(t, "--no-session", "FAULTS="+faultName, "INTERNAL_EXIT_DELAY="+value)
				startTime := time.Now()
				p.turn("hello")
				p.end()
				expect(t, faultName+": lifetime", time.Since(startTime), expected)
			})
		}
	}
}
