//go:build live && linux

package bench

import "testing"

// BenchmarkConform times the default cases on one version, with pirig's own client as the adapter.
func BenchmarkConform(b *testing.B) {
	pirig := getProgram(b, "pirig")
	var runs times
	for b.Loop() {
		for range 3 {
			runs.measure(func() { runCommand(b, pirig, "conform", "--", pirig, "run", "{prompt}") })
		}
	}
	b.ReportMetric(runs.median(), "ms")
}
