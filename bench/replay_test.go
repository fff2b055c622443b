//go:build live && linux

package bench

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pirig/pirig/replay"
	"github.com/pirig/pirig/scenario"
	"github.com/pirig/pirig/wire"
)

func newTextScenario(deltas int) *scenario.Scenario {
	words := scenario.Words("Each line is read, and a \"strict\" reader returns an error, as the café example shows.\n")
	say := slices.Repeat(words, deltas/len(words)+1)[:deltas]
	return &scenario.Scenario{Turns: []scenario.Turn{{Repeat: true, Replies: []scenario.Reply{{Say: say}}}}}
}

// newToolScenario is a scenario whose every turn makes n calls that have this result.
func newToolScenario(n int, result string) *scenario.Scenario {
	calls := slices.Repeat([]scenario.Tool{{Name: "grep", Result: wire.Text(result)}}, n)
	return &scenario.Scenario{Turns: []scenario.Turn{{Repeat: true, Replies: []scenario.Reply{{Tools: calls}, {Say: scenario.Words("Done.")}}}}}
}

func saveScenario(b *testing.B, s *scenario.Scenario) string {
	path := filepath.Join(b.TempDir(), "scenario.json")
	check(os.WriteFile(path, must(s.JSON()), 0o600))
	return path
}

// runPrompts runs a process for some prompts, from its spawn to its exit, and returns its peak memory.
func runPrompts(p program, prompts int, args ...string) (mebibytes float64) {
	c := p.start(args...)
	for range prompts {
		c.exchange(encodePrompt("hello"), settled)
	}
	mebibytes = c.mebibytes("status", "VmHWM")
	c.stop()
	return mebibytes
}

// BenchmarkLongTurn times a whole process on a turn of 100,000 deltas: real pi on the
// scripted model, the fake on the recording of that and on the scenario, and cat on the recording.
func BenchmarkLongTurn(b *testing.B) {
	s := newTextScenario(100_000)
	fakepi, real := getProgram(b, "fakepi"), newRealPi(b, wire.Newest, s)
	recording := recordPrompts(b, getProgram(b, "pirig"), real, 1)
	replayed, rendered := newFake(b, fakepi, recording), newFake(b, fakepi, saveScenario(b, s))
	copying := program{argv: []string{must(exec.LookPath("sh")), "-c", `exec cat "$0"`, recording}, env: os.Environ()}
	var pi, fake, fromScenario, cat times
	for b.Loop() {
		for range 7 {
			pi.measure(func() { runPrompts(real, 1) })
			for range 9 {
				fake.measure(func() { runPrompts(replayed, 1) })
				fromScenario.measure(func() { runPrompts(rendered, 1) })
				cat.measure(func() { copying.start().stop() })
			}
		}
	}
	b.ReportMetric(float64(must(os.Stat(recording)).Size())/1e6, "MB")
	b.ReportMetric(pi.median(), "pi-ms")
	b.ReportMetric(fake.median(), "fake-ms")
	b.ReportMetric(fromScenario.median(), "scenario-ms")
	b.ReportMetric(cat.median(), "cat-ms")
	b.ReportMetric(pi.median()/fake.median(), "pi/fake")
}

// BenchmarkGrowth times the fake on an input and on ten times that. A ratio near 10 or below is linear.
func BenchmarkGrowth(b *testing.B) {
	fakepi, pirig := getProgram(b, "fakepi"), getProgram(b, "pirig")
	described := func(s *scenario.Scenario, prompts int, settings ...string) func() float64 {
		p := newFake(b, fakepi, saveScenario(b, s), append([]string{coalesceSetting}, settings...)...)
		return func() float64 { return runPrompts(p, prompts) }
	}
	recorded := func(s *scenario.Scenario, prompts int) func() float64 {
		p := newFake(b, fakepi, recordPrompts(b, pirig, newFake(b, fakepi, saveScenario(b, s), coalesceSetting), prompts), coalesceSetting)
		return func() float64 { return runPrompts(p, prompts) }
	}
	for _, c := range []struct {
		name    string
		size    int
		prepare func(n int) func() float64
	}{
		{"turns", 1000, func(n int) func() float64 { return described(newToolScenario(1, "ok"), n) }},
		{"recorded-turns", 1000, func(n int) func() float64 { return recorded(newToolScenario(1, "ok"), n) }},
		{"turns-with-faults", 1000, func(n int) func() float64 {
			return described(newToolScenario(1, "ok"), n, coalesceSetting+" overflow:turn=all,delay=0s continue:turn=all noise:turn=all")
		}},
		{"turns-with-journal", 1000, func(n int) func() float64 {
			return described(newToolScenario(1, "ok"), n, replay.EnvJournal+"="+b.TempDir())
		}},
		{"deltas", 100_000, func(n int) func() float64 { return described(newTextScenario(n), 1) }},
		{"deltas-with-journal", 100_000, func(n int) func() float64 { return described(newTextScenario(n), 1, replay.EnvJournal+"="+b.TempDir()) }},
		{"tools", 1000, func(n int) func() float64 { return described(newToolScenario(n, "ok"), 1) }},
		{"recorded-tools", 1000, func(n int) func() float64 { return recorded(newToolScenario(n, "ok"), 1) }},
		{"line-bytes", 5_000_000, func(n int) func() float64 { return described(newToolScenario(1, strings.Repeat("x", n)), 1) }},
		{"session-files", 1000, func(n int) func() float64 {
			p, dir := newFake(b, fakepi, ""), b.TempDir()
			runPrompts(p, 1, "--session-dir", dir)
			session := must(os.ReadFile(must(filepath.Glob(filepath.Join(dir, "*")))[0]))
			for i := range n {
				check(os.WriteFile(filepath.Join(dir, fmt.Sprint(i, ".jsonl")), session, 0o600))
			}
			return func() float64 { return runPrompts(p, 1, "--session-dir", dir, "--continue") }
		}},
	} {
		b.Run(c.name, func(b *testing.B) {
			small, large := c.prepare(c.size), c.prepare(10*c.size)
			var once, tenfold times
			var memory [2]float64
			for b.Loop() {
				for range 3 {
					once.measure(func() { memory[0] = small() })
					tenfold.measure(func() { memory[1] = large() })
				}
			}
			b.ReportMetric(float64(c.size), "size")
			b.ReportMetric(once.median(), "ms")
			b.ReportMetric(tenfold.median()/once.median(), "time-at-10x")
			b.ReportMetric(memory[1]/memory[0], "memory-at-10x")
		})
	}
}
