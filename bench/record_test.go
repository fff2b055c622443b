//go:build live && linux

package bench

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/pirig/pirig/scenario"
	"github.com/pirig/pirig/wire"
)

// wrapWithRecorder returns p behind "pirig record". output is a file, or a directory that exists.
func wrapWithRecorder(b *testing.B, pirig string, p program, output string) program {
	launcher := filepath.Join(b.TempDir(), "pi")
	check(os.WriteFile(launcher, []byte("#!/bin/sh\nexec '"+strings.Join(p.argv, "' '")+"' \"$@\"\n"), 0o700))
	return program{[]string{pirig, "record", "-o", output, "--pi", launcher, "--"}, p.env, p.dir}
}

// recordPrompts returns a recording of p.
func recordPrompts(b *testing.B, pirig string, p program, prompts int) string {
	path := filepath.Join(b.TempDir(), "recording.jsonl")
	runPrompts(wrapWithRecorder(b, pirig, p, path), prompts)
	return path
}

// newReadScenario is a scenario whose model has pi read 50 KB of source that is full of the words "key" and "secret".
func newReadScenario() *scenario.Scenario {
	args := `{"path":` + wire.Quote(getGorootPath("src", "crypto", "tls", "common.go")) + `}`
	return must(scenario.Parse("reading", `{"turns":[{"repeat":true,"replies":[{"tools":[{"name":"read","args":`+args+`}]},{"say":"Done."}]}]}`))
}

// BenchmarkRecord times the first turn of real pi, from the prompt to agent_end, by turns direct and recorded.
// The scripted model answers at once, so no time of a provider's hides the recorder's.
// pi's own time varies by more than the recorder adds, so it takes many pairs.
func BenchmarkRecord(b *testing.B) {
	for _, v := range []wire.Version{wire.Newest, wire.Oldest} {
		for _, c := range []struct {
			name string
			*scenario.Scenario
		}{{"short", newTextScenario(3)}, {"2000-deltas", newTextScenario(2000)}, {"read-50KB", newReadScenario()}} {
			b.Run(v.String()+"/"+c.name, func(b *testing.B) {
				var direct, recorded, limit times
				for b.Loop() {
					direct, recorded, limit = measureRecording(b, v, c.Scenario, 151)
				}
				low, ratio, high := recorded.computeRatio(direct)
				b.ReportMetric(direct.median(), "direct-ms")
				b.ReportMetric(ratio, "recorded/direct")
				b.ReportMetric(low, "at-least")
				b.ReportMetric(high, "at-most")
				_, limitRatio, _ := limit.computeRatio(direct)
				b.ReportMetric(limitRatio, "limit/direct")
			})
		}
	}
}

// measureRecording times the first turn of roundCount real pi processes of each kind: direct, recorded, and behind cat.
// limit is the last of these plus one write of the recording, which the recorder must finish before the turn ends.
func measureRecording(b *testing.B, v wire.Version, s *scenario.Scenario, roundCount int) (direct, recorded, limit times) {
	real, output := newRealPi(b, v, s), filepath.Join(b.TempDir(), "recording.jsonl")
	recorder := wrapWithRecorder(b, getProgram(b, "pirig"), real, output)
	catPath := must(exec.LookPath("cat"))
	proxied := program{append([]string{"/bin/sh", "-c", `"$@" | "$0"`, catPath}, real.argv...), real.env, real.dir}
	var turns [3]times
	for round := range roundCount {
		children := [3]*child{real.start(), recorder.start(), proxied.start()}
		for _, running := range children {
			running.exchange(getState, "")
		}
		for offset := range children {
			i := (round + offset) % len(children)
			time.Sleep(40 * time.Millisecond) // until the other pi's compiler threads are idle
			turns[i].measure(func() { children[i].exchange(encodePrompt("hello"), `"willRetry"`) })
		}
		for _, running := range children {
			running.stop()
		}
		recording := must(os.ReadFile(output))
		check(os.Remove(output))
		start := time.Now()
		check(os.WriteFile(output, recording, 0o600))
		turns[2][round] += time.Since(start)
		check(os.Remove(output))
	}
	return turns[0], turns[1], turns[2]
}

// BenchmarkRecordMemory gives the recorder's peak memory for a session and for one ten times as long.
func BenchmarkRecordMemory(b *testing.B) {
	fakepi, pirig := getProgram(b, "fakepi"), getProgram(b, "pirig")
	recorder := wrapWithRecorder(b, pirig, newFake(b, fakepi, saveScenario(b, newTextScenario(1000)), coalesceSetting), b.TempDir())
	for b.Loop() {
		b.ReportMetric(runPrompts(recorder, 100), "MiB-100-turns")
		b.ReportMetric(runPrompts(recorder, 1000), "MiB-1000-turns")
	}
}
