//go:build live && linux

package bench

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pirig/pirig/scenario"
)

// newProseScenario returns the words of the go command's manual, which repeat as those of a real answer do.
func newProseScenario(words int) *scenario.Scenario {
	text := string(must(os.ReadFile(getGorootPath("src", "cmd", "go", "alldocs.go"))))
	say := scenario.Words(strings.Repeat(text, words/strings.Count(text, " ")+1))[:words]
	return &scenario.Scenario{Turns: []scenario.Turn{{Replies: []scenario.Reply{{Say: say}}}}}
}

// BenchmarkCommands times the commands that read a file, on a conversation and on one ten times as large.
func BenchmarkCommands(b *testing.B) {
	fakepi, pirig := getProgram(b, "fakepi"), getProgram(b, "pirig")
	source := string(must(os.ReadFile(getGorootPath("src", "net", "http", "server.go"))))
	for _, shape := range []struct {
		name string
		size int
		make func(n int) (s *scenario.Scenario, prompts int)
	}{
		{"deltas", 10_000, func(n int) (*scenario.Scenario, int) { return newProseScenario(n), 1 }},
		{"turns", 1000, func(n int) (*scenario.Scenario, int) { return newToolScenario(1, "ok"), n }},
		{"line-bytes", 1_000_000, func(n int) (*scenario.Scenario, int) {
			return newToolScenario(1, strings.Repeat(source, n/len(source)+1)[:n]), 1
		}},
	} {
		var commands [2]map[string][]string
		for i, n := range []int{shape.size, 10 * shape.size} {
			s, prompts := shape.make(n)
			dir := b.TempDir()
			fake, out := newFake(b, fakepi, saveScenario(b, s), coalesceSetting), filepath.Join(dir, "out")
			runPrompts(fake, prompts, "--session-dir", dir)
			file, session := recordPrompts(b, pirig, fake, prompts), must(filepath.Glob(filepath.Join(dir, "*.jsonl")))[0]
			commands[i] = map[string][]string{
				"show":      {"show", file},
				"show-html": {"show", file, "--html", out, "--force"},
				"diff":      {"diff", file, file},
				"check":     {"check", file},
				"scrub":     {"scrub", file, "-o", out, "--force"},
				"import":    {"import", session, "-o", out, "--force"},
				"run":       append([]string{"run", "--json", "--fixture", file, "--fault", coalesceFault}, slices.Repeat([]string{"hello"}, prompts)...),
			}
		}
		for _, c := range slices.Sorted(maps.Keys(commands[0])) {
			b.Run(shape.name+"/"+c, func(b *testing.B) {
				var sizes [2]times
				for b.Loop() {
					for range 3 {
						for i := range sizes {
							sizes[i].measure(func() { runCommand(b, append([]string{pirig}, commands[i][c]...)...) })
						}
					}
				}
				b.ReportMetric(float64(shape.size), "size")
				b.ReportMetric(sizes[0].median(), "ms")
				b.ReportMetric(sizes[1].median(), "ms-at-10x")
			})
		}
	}
}
