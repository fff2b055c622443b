//go:build live && linux

package bench

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/pirig/pirig/internal/realpi"
	"github.com/pirig/pirig/replay"
	"github.com/pirig/pirig/wire"
)

var releaseDirectory = flag.String("release", "", "the absolute path of a `directory` with the pirig and fakepi of an earlier release, for BenchmarkTable to compare with")

// A comparison holds the median times, in milliseconds, of the runs of a row and of its reference, which alternate.
type comparison struct {
	subject   float64
	reference float64 // 0 if it was not run
	limit     float64 // the part of subject that no implementation can avoid, or 0 if it was not measured
}

// BenchmarkTable prints the times that users wait for as a Markdown table. -short reduces the sizes, to check the benchmark itself.
func BenchmarkTable(b *testing.B) {
	table := "| Work | Time | Reference | Its time | Ratio | Goal | Limit |\n|---|---|---|---|---|---|---|\n"
	for _, row := range []struct {
		name, work, reference string
		maxRatio              float64
		measure               func(*testing.B) comparison
	}{
		{"node", "One test from Node", "a minimal Node fake", 1.0 / 3, measureNodeTest},
		{"pitest", "One test through `pitest`", "a minimal Node fake", 1.0 / 5, measurePitest},
		{"breakpoint", "A breakpoint and its resume, from Node", "a socket round trip", 3, measureBreakpoint},
		{"conform", "`conform --acp` on pi-acp", "the release, on the same cases", 0.5, measureConform},
		{"compat", "`compat` on pi " + wire.Newest.String(), "the release", 1, measureCompat},
		{"diff", "`diff` on 10,000 tool turns", "the release", 0.5, measureDiffOf("ok", "ok")},
		{"diff-changed", "The same, with another tool result in every turn", "the release", 0.5, measureDiffOf("ok", "no")},
		{"acp", "`acp` on 100,000 deltas", "`run`", 1.5, measureACP},
		{"journal", "A journal on 100,000 deltas", "no journal", 2, measureJournal},
		{"record-newest", "Recording 2,000 deltas of pi " + wire.Newest.String(), "pi alone", 1.1, measureRecorderOn(wire.Newest)},
		{"record-oldest", "Recording 2,000 deltas of pi " + wire.Oldest.String(), "pi alone", 1.1, measureRecorderOn(wire.Oldest)},
	} {
		var result comparison
		b.Run(row.name, func(b *testing.B) {
			for b.Loop() {
				result = row.measure(b)
			}
		})
		if result.reference > 0 {
			table += fmt.Sprintf("| %s | %s | %s | %s | %.2f | at most %.2f | %s |\n",
				row.work, formatMillis(result.subject), row.reference, formatMillis(result.reference), result.subject/result.reference, row.maxRatio, result.formatLimit())
		} else if result.subject > 0 {
			table += fmt.Sprintf("| %s | %s | | | | | |\n", row.work, formatMillis(result.subject))
		}
	}
	fmt.Print("\n", table, "\n")
}

func (c comparison) formatLimit() string {
	if c.limit == 0 {
		return ""
	}
	return fmt.Sprintf("%.2f (%s)", c.limit/c.reference, formatMillis(c.limit))
}

func formatMillis(milliseconds float64) string {
	if milliseconds >= 999.5 {
		return fmt.Sprintf("%.3g s", milliseconds/1000)
	}
	return fmt.Sprintf("%.3g ms", milliseconds)
}

// scaleCount returns a size or a number of rounds, reduced under -short.
func scaleCount(count int) int {
	if testing.Short() {
		return max(count/50, 1)
	}
	return count
}

// compareRuns alternates runReference, unless it is nil, and runSubject.
func compareRuns(roundCount int, runSubject, runReference func()) comparison {
	var subject, reference times
	for range scaleCount(roundCount) {
		if runReference != nil {
			reference.measure(runReference)
		}
		subject.measure(runSubject)
	}
	if runReference == nil {
		return comparison{subject: subject.median()}
	}
	return comparison{subject: subject.median(), reference: reference.median()}
}

// compareWithRelease calls run with the checkout's pirig and, before that in each round, with that of -release.
func compareWithRelease(b *testing.B, roundCount int, run func(pirig string)) comparison {
	var runRelease func()
	if *releaseDirectory != "" {
		runRelease = func() { run(filepath.Join(*releaseDirectory, "pirig")) }
	}
	pirig := getProgram(b, "pirig")
	return compareRuns(roundCount, func() { run(pirig) }, runRelease)
}

// getOutput returns the stdout of a command that exits with status 0, or with 1 for a negative verdict.
func getOutput(b *testing.B, argv ...string) string {
	var stderr strings.Builder
	cmd := exec.CommandContext(b.Context(), argv[0], argv[1:]...)
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil && cmd.ProcessState.ExitCode() != 1 || len(stdout) == 0 {
		b.Fatalf("%q: %v, %d bytes of stdout: %.2000s", argv, err, len(stdout), &stderr)
	}
	return string(stdout)
}

// readMedians runs a program that makes a comparison itself.
func readMedians(b *testing.B, argv ...string) comparison {
	output := getOutput(b, argv...)
	match := regexp.MustCompile(`(?m)^median \D*([\d.]+) ms, \D*([\d.]+) ms(?:, limit ([\d.]+) ms)?`).FindStringSubmatch(output)
	if match == nil || strings.Contains(output, "FAIL") {
		b.Fatalf("%q failed or printed no medians: %.2000s", argv, output)
	}
	parse := func(text string) float64 { return must(strconv.ParseFloat(cmp.Or(text, "0"), 64)) }
	return comparison{parse(match[1]), parse(match[2]), parse(match[3])}
}

func measureNodeScript(b *testing.B, script string, roundCount int) comparison {
	runCommand(b, "go", "run", "-C", "..", "./tools/npmpack", "-dev")
	return readMedians(b, "node", script, strconv.Itoa(scaleCount(roundCount)))
}

func measureNodeTest(b *testing.B) comparison {
	return measureNodeScript(b, "../npm/bench/speed.ts", 51)
}

func measureBreakpoint(b *testing.B) comparison {
	return measureNodeScript(b, "testdata/breakpoint.mjs", 201)
}

func measurePitest(b *testing.B) comparison {
	return readMedians(b, "go", "test", "-C", "testdata/pitest", "-rounds", strconv.Itoa(scaleCount(51)))
}

// measureConform takes as its limit the case drop alone, in which pi-acp hangs for the whole timeout.
func measureConform(b *testing.B) comparison {
	adapter := filepath.Join(must(realpi.InstallPackages(b.Context(), b.Output(), "pi-acp@0.0.34")), "node_modules", "pi-acp", "dist", "index.js")
	var selection []string // the cases of the first run, which is the release's
	if testing.Short() {
		selection = []string{"--only", "plain"}
	}
	result := compareWithRelease(b, 1, func(pirig string) {
		report := getOutput(b, slices.Concat([]string{pirig, "conform", "--acp", "--json"}, selection, []string{"--", "node", adapter})...)
		var names []string
		for _, name := range gjson.Get(report, "cases.#.name").Array() {
			names = append(names, name.Str)
		}
		if len(names) == 0 {
			b.Fatalf("the report of %s has no cases: %.2000s", pirig, report)
		}
		selection = []string{"--only", strings.Join(names, ",")}
	})
	var limit times
	limit.measure(func() {
		getOutput(b, getProgram(b, "pirig"), "conform", "--acp", "--only", "drop", "--", "node", adapter)
	})
	result.limit = limit.median()
	return result
}

func measureCompat(b *testing.B) comparison {
	installPi(b, wire.Newest)
	version := wire.Newest.String()
	return compareWithRelease(b, 1, func(pirig string) { runCommand(b, pirig, "compat", "--pi", version, "--against", version) })
}

// measureDiffOf compares two recordings, whose ids and times differ, with these tool results.
func measureDiffOf(resultA, resultB string) func(*testing.B) comparison {
	return func(b *testing.B) comparison {
		argv := []string{"diff"}
		for _, result := range []string{resultA, resultB} {
			fake := newFake(b, getProgram(b, "fakepi"), saveScenario(b, newToolScenario(1, result)), coalesceSetting)
			argv = append(argv, recordPrompts(b, getProgram(b, "pirig"), fake, scaleCount(10_000)))
		}
		expectedStatus := 0
		if resultA != resultB {
			expectedStatus = 1
		}
		return compareWithRelease(b, 3, func(pirig string) {
			cmd := exec.CommandContext(b.Context(), pirig, argv...)
			if err := cmd.Run(); cmd.ProcessState.ExitCode() != expectedStatus {
				b.Fatalf("%s: error %v, expected exit status %d", cmd, err, expectedStatus)
			}
		})
	}
}

func measureACP(b *testing.B) comparison {
	fixture := saveScenario(b, newProseScenario(scaleCount(100_000)))
	pirig := program{argv: []string{getProgram(b, "pirig")}, env: append(os.Environ(), replay.EnvHome+"="+b.TempDir())}
	cwd := wire.Quote(b.TempDir())
	return compareRuns(9, func() {
		agent := pirig.spawn("acp", "--fixture", fixture)
		sendRequest := func(method, params, resultKey string) {
			agent.exchange(fmt.Sprintf(`{"jsonrpc":"2.0","id":%[1]q,"method":%[1]q,"params":{%[2]s}}`, method, params), resultKey+`":`)
		}
		sendRequest("initialize", `"protocolVersion":1`, "protocolVersion")
		sendRequest("session/new", `"mcpServers":[],"cwd":`+cwd, "result")
		session := regexp.MustCompile(`"sessionId":"[^"]*"`).Find(agent.tail)
		sendRequest("session/prompt", string(session)+`,"prompt":[{"type":"text","text":"hello"}]`, "stopReason")
		agent.stop()
	}, func() { pirig.spawn("run", "--fixture", fixture, "hello").stop() })
}

func measureJournal(b *testing.B) comparison {
	fakepi, fixture := getProgram(b, "fakepi"), saveScenario(b, newProseScenario(scaleCount(100_000)))
	journaling, plain := newFake(b, fakepi, fixture, replay.EnvJournal+"="+b.TempDir()), newFake(b, fakepi, fixture)
	return compareRuns(9, func() { runPrompts(journaling, 1) }, func() { runPrompts(plain, 1) })
}

func measureRecorderOn(v wire.Version) func(*testing.B) comparison {
	return func(b *testing.B) comparison {
		direct, recorded, limit := measureRecording(b, v, newTextScenario(scaleCount(2000)), scaleCount(12))
		return comparison{subject: recorded.median(), reference: direct.median(), limit: limit.median()}
	}
}
