//go:build live && linux

package bench

import (
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"github.com/pirig/pirig/internal/shim"
	"github.com/pirig/pirig/scenario"
	"github.com/pirig/pirig/wire"
)

// BenchmarkStart times each program from its spawn to its response to get_state. The programs take turns, and the figures are medians.
func BenchmarkStart(b *testing.B) {
	fakepi, pirig := getProgram(b, "fakepi"), getProgram(b, "pirig")
	shimDir, emptyProgram := filepath.Join(b.TempDir(), "shim"), filepath.Join(b.TempDir(), "empty")
	runCommand(b, "go", "build", "-o", emptyProgram, "./testdata/empty")
	must(exec.Command(pirig, "shim", shimDir, "--fixture", getGoldenPath("tool")).Output())
	contestants := []struct {
		name string
		program
		rounds int
		times
		memory float64
	}{
		{name: "empty", program: program{argv: []string{emptyProgram}}, rounds: 300},
		{name: "fake", program: newFake(b, fakepi, getGoldenPath("tool")), rounds: 300},
		{name: "shim", program: program{argv: []string{shim.Binary(shimDir)}}, rounds: 300},
		{name: "node", program: program{argv: []string{must(exec.LookPath("node")), "testdata/minimal.mjs"}}, rounds: 10},
		{name: "pi", program: newRealPi(b, wire.Newest, &scenario.Scenario{}), rounds: 10},
	}
	for b.Loop() {
		for round := range contestants[0].rounds {
			for i := range contestants {
				c := &contestants[i]
				if round%(contestants[0].rounds/c.rounds) != 0 {
					continue
				}
				var running *child
				c.measure(func() {
					running = c.start()
					running.exchange(getState, "")
				})
				if i > 0 {
					c.memory = max(c.memory, running.mebibytes("status", "VmHWM"))
				}
				running.stop()
			}
		}
	}
	empty, fake, shim, pi := contestants[0], contestants[1], contestants[2], contestants[4]
	for _, c := range contestants {
		b.ReportMetric(c.median(), c.name+"-ms")
	}
	b.ReportMetric(fake.median()/empty.median(), "fake/empty")
	b.ReportMetric(shim.median()/empty.median(), "shim/empty")
	b.ReportMetric(pi.median()/fake.median(), "pi/fake")
	b.ReportMetric(fake.memory, "fake-MiB")
	b.ReportMetric(pi.memory, "pi-MiB")
}

// BenchmarkCrowd keeps 500 fakes alive at once, and has each play a tool turn.
func BenchmarkCrowd(b *testing.B) {
	fake := newFake(b, getProgram(b, "fakepi"), getGoldenPath("tool"))
	alone := fake.start()
	expected := alone.exchange(encodePrompt("run echo hi"), settled)
	alone.stop()
	for b.Loop() {
		var (
			crowd [500]*child
			wg    sync.WaitGroup
		)
		for i := range crowd {
			crowd[i] = fake.start()
		}
		for _, c := range crowd {
			wg.Go(func() {
				if actual := c.exchange(encodePrompt("run echo hi"), settled); actual != expected {
					b.Errorf("a fake wrote %d bytes, and one alone %d", actual, expected)
				}
			})
		}
		wg.Wait()
		var resident, proportional float64
		for _, c := range crowd {
			resident += c.mebibytes("status", "VmHWM")
			proportional += c.mebibytes("smaps_rollup", "Pss")
		}
		for _, c := range crowd {
			c.stop()
		}
		b.ReportMetric(resident, "sum-of-peaks-MiB")
		b.ReportMetric(proportional, "pss-MiB")
	}
}
