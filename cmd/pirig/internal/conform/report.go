package conform

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/pirig/pirig/replay/fault"
)

// A Verdict is the grade of one case.
type Verdict string

// The verdicts.
const (
	Pass Verdict = "pass"
	Fail Verdict = "fail"
	Skip Verdict = "skip"
)

// A Report is the result of a run, as --json prints it.
type Report struct {
	Command  string   `json:"command"`
	ACP      bool     `json:"acp"`
	JSONL    bool     `json:"jsonl"`
	Versions []string `json:"versions"`
	RealPi   bool     `json:"realPi"`
	Seed     int64    `json:"seed"`
	// Cases are in the order of [Options.Cases], and within a case in that of Versions.
	Cases   []Result `json:"cases"`
	Passed  int      `json:"passed"`
	Failed  int      `json:"failed"` // not counting those that are known
	Known   int      `json:"known"`
	Skipped int      `json:"skipped"`
	// Stale has a message for each entry of the baseline that no longer fails.
	Stale   []string `json:"stale"`
	Seconds float64  `json:"seconds"`
	// Comparison is set by [Compare].
	Comparison *Comparison `json:"against,omitzero"`
	// CleanupError is the error from removing the run's temporary directory. It changes no verdict.
	CleanupError error `json:"-"`
}

// A Result is the verdict of one case on one version.
type Result struct {
	Name    string      `json:"name"`
	Version string      `json:"version"`
	Verdict Verdict     `json:"verdict"`
	Detail  string      `json:"detail"`
	Group   fault.Group `json:"group"`
	Faults  []string    `json:"faults"`
	Seconds float64     `json:"seconds"`

	// The rest is set for a failure.
	Problem   Problem `json:"problem,omitzero"`
	Pi        string  `json:"pi,omitzero"`
	Adapter   string  `json:"adapter,omitzero"`
	Output    string  `json:"output,omitzero"`
	Stderr    string  `json:"stderr,omitzero"`
	Right     string  `json:"right,omitzero"`
	Reproduce string  `json:"reproduce,omitzero"`
	Known     bool    `json:"known,omitzero"`

	output []outputLine
}

func skipped(c Case, pi *target, reason string) Result {
	return Result{Name: c.Name, Version: pi.name, Group: c.Group, Faults: c.Faults, Verdict: Skip, Detail: reason}
}

const (
	rightStart = "Start pi from PATH, $AGENTPROTO_PI_BIN, $PI_ACP_PI_COMMAND or $PI_COMMAND, or put {pi} or {pi.js} in the command. An ACP agent needs --acp."
	rightSetup = "Answer initialize and session/new successfully. The agent has an empty home directory and no API key; pass a variable with -- env NAME=value COMMAND."
	rightTools = "Announce each tool call once, with its arguments and a unique id. Before the turn ends, report its result and its status under that id."
)

func (r *Result) fail(f caseFailure, pi, right, reproduce string, o *observation) {
	switch {
	case r.Name == npmShimCase.Name:
		right = rightNpmShim
	case f.problem == NeverStarted:
		right = rightStart
	case o.turns[0].isSetup && len(o.pi.fired) == 0:
		right = rightSetup
	case slices.Contains([]Problem{LostToolCall, UnfinishedToolCall, WrongToolID, WrongToolResult}, f.problem):
		right = rightTools
	}
	r.Verdict, r.Problem, r.Pi, r.Adapter, r.Right, r.Reproduce = Fail, f.problem, pi, f.reason, right, reproduce
	var texts []string
	for _, turn := range o.turns {
		texts = append(texts, excerpt(turn.text))
	}
	r.Output, r.Stderr = strings.TrimSpace(strings.Join(texts, "\n[second turn] ")), excerpt(o.stderr)
	r.Detail = fmt.Sprintf("%s: %s. pi: %s. Right: %s Reproduce: %s", r.Problem, r.Adapter, r.Pi, r.Right, r.Reproduce)
}

// excerpt keeps the two ends of a long text.
func excerpt(text string) string {
	const half = 200
	if text = strings.TrimSpace(text); len(text) > 2*half {
		text = text[:half] + " … " + text[len(text)-half:]
	}
	return strings.ToValidUTF8(text, "\uFFFD")
}

// A Fact is one labelled line of a failure.
type Fact struct{ Label, Text string }

// Facts returns what there is to say of a failure.
func (r Result) Facts() []Fact {
	facts := []Fact{{"pi", r.Pi}, {"adapter", r.Adapter}, {"output", r.Output}, {"stderr", r.Stderr}, {"right", r.Right}, {"again", r.Reproduce}}
	return slices.DeleteFunc(facts, func(f Fact) bool { return f.Text == "" })
}

// Grade is the verdict, or "known" for a failure in the baseline.
func (r Result) Grade() string {
	if r.Known {
		return "known"
	}
	return string(r.Verdict)
}

func newReport(opts *Options, targets []*target, results []Result, took time.Duration) *Report {
	r := &Report{Command: shellLine(opts.Command), ACP: opts.Contract == ContractACP, JSONL: opts.Contract == ContractJSONL, Seed: opts.Seed, Cases: results, Seconds: took.Round(time.Millisecond).Seconds()}
	r.RealPi = len(opts.RealPis) > 0
	for _, pi := range targets {
		r.Versions = append(r.Versions, pi.name)
	}
	r.count()
	return r
}

func (r *Report) count() {
	r.Passed, r.Failed, r.Known, r.Skipped = 0, 0, 0, 0
	counts := map[string]*int{string(Pass): &r.Passed, string(Fail): &r.Failed, string(Skip): &r.Skipped, "known": &r.Known}
	for _, c := range r.Cases {
		*counts[c.Grade()]++
	}
}

// OK reports whether every failure is known and the baseline is up to date.
// A comparison is OK if a case passed and there is no difference, or if a difference was bisected.
func (r *Report) OK() bool {
	if c := r.Comparison; c != nil {
		return r.Passed > 0 && len(c.Differences) == 0 || c.Bisection != nil
	}
	return r.Failed == 0 && len(r.Stale) == 0
}

// isReported reports whether a failure needs the user's attention. In a comparison, one that both pis share does not.
func (r *Report) isReported(failure Result) bool {
	if r.Comparison == nil || failure.Name == Plain {
		return !failure.Known
	}
	return slices.ContainsFunc(r.Comparison.Differences, func(d Difference) bool { return d.Rule == ruleVerdict && d.Subject == failure.Name })
}

// NeverStarted reports whether nothing could be graded because the adapter did not start the fake.
func (r *Report) NeverStarted() bool { return r.Cases[0].Problem == NeverStarted }

// Stopped says why cases were not run, or is "".
func (r *Report) Stopped() string {
	if r.NeverStarted() {
		return "The adapter never started the fake pi, so no other case was run."
	}
	var versions []string
	for _, plain := range r.Cases[:len(r.Versions)] {
		if plain.Verdict == Fail {
			versions = append(versions, plain.Version)
		}
	}
	if len(versions) == 0 || len(r.Cases) == len(r.Versions) {
		return ""
	}
	return "The plain turn failed on pi " + strings.Join(versions, ", ") + ", so no other case was run there."
}

// Summary gives the counts in a line.
func (r *Report) Summary() string {
	known := ""
	if r.Known > 0 {
		known = fmt.Sprintf(", %d known to fail", r.Known)
	}
	return fmt.Sprintf("%d passed, %d failed%s, %d skipped in %.1fs", r.Passed, r.Failed, known, r.Skipped, r.Seconds)
}

// Failures lists the failures, the known ones too.
func (r *Report) Failures() []Result {
	return slices.DeleteFunc(slices.Clone(r.Cases), func(c Result) bool { return c.Verdict != Fail })
}

// groups is the order of a report, which keeps what real pi does apart from the rest.
var groups = []fault.Group{fault.Pi, fault.Pipe, fault.Process, fault.Mix}

var groupTitles = map[fault.Group]string{
	fault.Pi: "What real pi does", fault.Pipe: "What pipes, wrappers and other versions do", fault.Process: "What processes do", fault.Mix: "Combinations",
}

// A Section is the rows of one group.
type Section struct {
	Title string
	Rows  []Row
}

// A Row is one case on each version.
type Row []Result

// Remark names the problems of a row, or else why it was skipped.
func (row Row) Remark() string {
	var problems []string
	skip := ""
	for _, c := range row {
		if c.Verdict == Skip {
			skip = c.Detail
		} else if c.Verdict == Fail && !slices.Contains(problems, string(c.Problem)) {
			problems = append(problems, string(c.Problem))
		}
	}
	if len(problems) == 0 {
		return skip
	}
	return strings.Join(problems, ", ")
}

// Sections returns the matrix. If the plain turn failed on every version, that is all it has.
func (r *Report) Sections() []Section {
	rows := slices.Collect(slices.Chunk(r.Cases, len(r.Versions)))
	if r.Passed == 0 {
		rows = rows[:1]
	}
	var sections []Section
	for _, group := range groups {
		s := Section{Title: groupTitles[group]}
		for _, row := range rows {
			if row[0].Group == group {
				s.Rows = append(s.Rows, row)
			}
		}
		if len(s.Rows) > 0 {
			sections = append(sections, s)
		}
	}
	return sections
}
