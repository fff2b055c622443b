package replay_test

import (
	"bufio"
	"io"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pirig/pirig/replay"
	"github.com/pirig/pirig/wire"
)

func runConfig(t *testing.T, config replay.Config, args string, env ...string) (output string, status int) {
	var combined strings.Builder
	status = replay.Process{Config: config, Args: strings.Fields("--no-session " + args), Env: env, Stdout: &combined, Stderr: &combined}.Run(t.Context())
	return combined.String(), status
}

func TestEachFieldOfConfigEqualsItsVariable(t *testing.T) {
	for variable, config := range map[string]replay.Config{
		"VERSION=0.84.0":            {Version: "0.84.0"},
		"FIXTURE=" + golden("tool"): {Fixture: golden("tool")},
		"FAULTS=crlf noise":         {Faults: []string{"crlf", "noise"}},
		"STRICT=1":                  {Strict: new(true)},
		"SEED=2":                    {Seed: new(int64(2))},
	} {
		const args = "--mode json --unknown-flag=1 -p hello"
		base := replay.Config{Seed: new(int64(1))}
		if config.Seed == nil {
			config.Seed = base.Seed
		}
		baseOutput, _ := runConfig(t, base, args)
		expected, _ := runConfig(t, base, args, "FAKEPI_"+variable)
		actual, _ := runConfig(t, config, args)
		expect(t, variable, actual, expected)
		expect(t, variable+" has an effect", actual != baseOutput, true)
	}
}

func TestAMisspelledVariableIsAnError(t *testing.T) {
	output, status := runConfig(t, replay.Config{}, "-p hello", "FAKEPI_FAULT=crash")
	expect(t, "output", output, `fakepi: unknown variable FAKEPI_FAULT="crash"; did you mean FAKEPI_FAULTS?`+"\n")
	expect(t, "status", status, replay.ExitBadSetting)

	output, _ = runConfig(t, replay.Config{}, "-p hello", "FAKEPI_FAULT=", "FAKEPI_BIN=fakepi", "FAKEPI_PATH=bin", "FAKEPI_SCRUB=1", "FAKEPI_CONTROL_HANDSHAKE=0")
	expect(t, "output with other variables", output, "You said: hello\n")
}

func TestAnEmptyVariableDoesNotOverrideConfig(t *testing.T) {
	output, _ := runConfig(t, replay.Config{Version: "0.84.0"}, "--version", "FAKEPI_VERSION=")
	expect(t, "version", output, "0.84.0\n")
}

func TestAnInvalidConfigIsRefused(t *testing.T) {
	for expected, config := range map[string]replay.Config{
		"absent.yaml": {Fixture: "absent.yaml"},
		`"9.9.9"`:     {Version: "9.9.9"},
		`"retri"`:     {Faults: []string{"retri"}},
		"Pace":        {Pace: -time.Second},
		"GateTimeout": {GateTimeout: new(-time.Second)},
	} {
		output, status := runConfig(t, config, "-p hello")
		expect(t, "status", status, replay.ExitBadSetting)
		contains(t, "stderr", output, expected)
	}
}

// startWithConfig is start for a test on a fake clock, which needs pipes that are not files.
func startWithConfig(t *testing.T, config replay.Config) *pi {
	stdinReader, stdinWriter := io.Pipe()
	stdoutReader, stdoutWriter := io.Pipe()
	p := &pi{t: t, stdin: stdinWriter, stdout: bufio.NewReader(stdoutReader), status: make(chan int, 1)}
	p.launch(replay.Process{Config: config, Args: []string{"--mode", "rpc"}, Stdin: stdinReader}, stdoutWriter)
	return p
}

func TestConfigSetsTheDelaysAndTheDirectories(t *testing.T) {
	home, journal := t.TempDir(), t.TempDir()
	synctest.Test(t, func(t *testing.T) {
		p := startWithConfig(t, replay.Config{Home: home, Journal: journal, Pace: time.Second, GateTimeout: new(time.Hour), Faults: []string{"hold"}})
		p.send(prompt("hello"))
		p.until(wire.TypeAgentStart)
		startTime := time.Now()
		p.until(wire.TypeTurnStart)
		expect(t, "interval between records", time.Since(startTime), time.Second)
		p.until(wire.TextDelta)
		startTime = time.Now()
		status, _ := p.wait()
		expect(t, "status", status, replay.ExitMismatch)
		expect(t, "time at the gate", time.Since(startTime), time.Hour)
	})
	for _, pattern := range []string{filepath.Join(home, "sessions", "*", "*.jsonl"), filepath.Join(journal, "*.jsonl")} {
		files, _ := filepath.Glob(pattern)
		expect(t, pattern, len(files), 1)
	}
}

func TestASlowAckDoesNotWaitForTheHoldOfALaterPrompt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := startWithConfig(t, replay.Config{Home: t.TempDir(), Faults: []string{"slow-ack:delay=500ms", "hold:turn=2"}})
		startTime := time.Now()
		p.send(`{"id":"first","type":"prompt","message":"one"}`)
		synctest.Wait()
		p.send(`{"id":"second","type":"prompt","message":"two"}`)
		expect(t, "id", p.until(wire.CmdPrompt).Get("id").Str, "second")
		p.until(wire.TextDelta)
		expect(t, "id", p.until(wire.CmdPrompt).Get("id").Str, "first")
		expect(t, "time of the first prompt's response", time.Since(startTime), 500*time.Millisecond)
		p.send(wire.CmdAbort)
		expect(t, "the hold lasted until the abort", p.until(wire.TypeAgentSettled).Get("aborted").Bool(), true)
	})
}
