package replay_test

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tidwall/gjson"
	"pgregory.net/rapid"

	_ "github.com/pirig/pirig/internal/testutil/fixedseed"
	"github.com/pirig/pirig/replay"
	"github.com/pirig/pirig/replay/fault"
	"github.com/pirig/pirig/wire"
)

// A reactive client sends its next command whenever the fake has written, or has been idle for a millisecond of fake time.
// That makes it diverge from a fixture in every way.
type reactive struct {
	commands []string
	wrote    chan struct{}
}

func (c *reactive) Write(data []byte) (int, error) {
	select {
	case c.wrote <- struct{}{}:
	default:
	}
	return len(data), nil
}

func (c *reactive) Read(buffer []byte) (int, error) {
	select {
	case <-c.wrote:
	case <-time.After(time.Millisecond):
	}
	if len(c.commands) == 0 {
		return 0, io.EOF
	}
	n := copy(buffer, c.commands[0]+"\n")
	c.commands = c.commands[1:]
	return n, nil
}

// damage drops, repeats and swaps lines and breaks fields, as careless editing would.
func damage(t *rapid.T, lines []string) []string {
	lines = slices.Clone(lines)
	for range rapid.IntRange(0, 4).Draw(t, "damages") {
		i, j := rapid.IntRange(1, len(lines)-1).Draw(t, "line"), rapid.IntRange(1, len(lines)-1).Draw(t, "other")
		switch rapid.IntRange(0, 3).Draw(t, "how") {
		case 0:
			lines[i] = ""
		case 1:
			lines[i] = lines[j]
		case 2:
			lines[i], lines[j] = lines[j], lines[i]
		case 3:
			key := rapid.SampledFrom([]string{"message", "role", "content", "contentIndex", "entry", "id", "result", "data", "toolCallId"}).Draw(t, "key")
			lines[i] = strings.Replace(lines[i], `"`+key+`":`, `"`+key+`":null,"was":`, 1)
		}
	}
	return lines
}

func drawFaults(t *rapid.T) (faults []string) {
	for range rapid.IntRange(0, 3).Draw(t, "faults") {
		kind := rapid.SampledFrom(fault.Catalogue).Draw(t, "fault")
		if kind.Name == "freeze" || kind.Name == "close-stdin" || kind.Name == "ignore-term" { // these are meant not to end
			continue
		}
		spec := kind.Name + ":turn=all"
		for _, key := range kind.Keys {
			switch key.Name {
			case "delay":
				spec += ",delay=1ms"
			case "size":
				spec += ",size=1KB"
			case "nth":
				spec += fmt.Sprint(",nth=", rapid.IntRange(1, 3).Draw(t, "nth"))
			case "at":
				placed := spec + ",at=" + rapid.SampledFrom(fault.Positions).Draw(t, "at")
				if _, err := fault.Parse(placed); err == nil {
					spec = placed
				}
			}
		}
		faults = append(faults, spec)
	}
	return faults
}

// Whatever the recording, the faults and the client, the fake ends in order once its stdin does.
func TestTheFakeNeverPanicsOrHangs(t *testing.T) {
	goldens, _ := filepath.Glob("../golden/*/*.jsonl")
	probes, _ := filepath.Glob("../golden/*/probes/*.jsonl")
	others := []string{prompt("hi"), `{"type":"steer","message":"s"}`, `{"type":"follow_up","message":"f"}`, `{"type":"bash","command":"x"}`}
	for _, c := range wire.Commands {
		if c.Name != wire.CmdExportHTML {
			others = append(others, `{"type":"`+c.Name+`"}`)
		}
	}
	others = append(others, slices.Repeat([]string{`{"type":"abort"}`, others[1], others[0]}, 8)...)
	dir := t.TempDir()
	rapid.Check(t, func(rt *rapid.T) {
		lines := strings.Split(read(t, rapid.SampledFrom(append(goldens, probes...)).Draw(rt, "golden")), "\n")
		client := new(reactive)
		for _, line := range lines {
			if in := gjson.Get(line, "in"); in.IsObject() && !wire.IsQuery(in.Get("type").Str) && rapid.IntRange(0, 5).Draw(rt, "skip") < 5 {
				client.commands = append(append(client.commands, in.Raw), rapid.SliceOfN(rapid.SampledFrom(others), 0, 3).Draw(rt, "others")...)
			}
		}
		fixture := filepath.Join(dir, "damaged.jsonl")
		if err := os.WriteFile(fixture, []byte(strings.Join(damage(rt, lines), "\n")), 0o600); err != nil {
			t.Fatal(err)
		}
		env := []string{
			replay.EnvFixture + "=" + fixture, replay.EnvHome + "=" + dir, replay.EnvFaults + "=" + strings.Join(drawFaults(rt), " "),
			replay.EnvVersion + "=" + rapid.SampledFrom([]string{"", "", "0.80.3", "0.80.6", "1.11.0"}).Draw(rt, "version"),
			replay.EnvPace + "=" + rapid.SampledFrom([]string{"", "20us"}).Draw(rt, "pace"),
		}
		var timeoutErr error
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
			defer cancel()
			client.wrote = make(chan struct{}, 1)
			replay.Process{Args: []string{"--mode", "rpc", "--no-session"}, Env: env, Dir: dir, Stdin: client, Stdout: client}.Run(ctx)
			timeoutErr = ctx.Err()
			time.Sleep(time.Second) // advances the fake clock, so that the last read of stdin returns
		})
		if timeoutErr != nil {
			rt.Fatalf("the fake did not end: %q", env)
		}
	})
}
