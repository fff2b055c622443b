//go:build live && linux

package bench

import (
	"testing"

	"github.com/pirig/pirig/wire"
)

// BenchmarkCompat times "pirig compat" on each golden version against its own baseline, beside one start of that pi.
func BenchmarkCompat(b *testing.B) {
	pirig := getProgram(b, "pirig")
	for _, v := range wire.Golden {
		b.Run(v.String(), func(b *testing.B) {
			real := newRealPi(b, v, newTextScenario(1))
			var runs, starts times
			for b.Loop() {
				for range 3 {
					starts.measure(func() { real.start().stop() })
					runs.measure(func() {
						runCommand(b, pirig, "compat", "--pi", v.String(), "--against", v.String(), "--fail-on", "additive")
					})
				}
			}
			b.ReportMetric(runs.median()/1000, "s")
			b.ReportMetric(starts.median(), "pi-start-ms")
		})
	}
}
