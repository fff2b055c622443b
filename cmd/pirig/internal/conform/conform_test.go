package conform

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/pirig/pirig/internal/pi/config"
	"github.com/pirig/pirig/internal/process"
	"github.com/pirig/pirig/internal/shim"
	"github.com/pirig/pirig/replay/fault"
	"github.com/pirig/pirig/wire"
)

// options grades this binary as an adapter with a bug, on the cases that the patterns match.
func options(t *testing.T, acp bool, bug string, only ...string) Options {
	t.Helper()
	self, err := os.Executable()
	cases, onlyErr := Only(Cases(), only)
	if err = errors.Join(err, onlyErr); err != nil {
		t.Fatal(err)
	}
	opts := Options{Command: []string{self, "adapter", bug, promptField}, Self: self, Versions: []wire.Version{wire.Newest}, Cases: cases, Seed: DefaultSeed}
	opts.Timeout = 3 * time.Minute // on a loaded machine, the default is too short for real pi, and for huge-line under -race
	if acp {
		opts.Command, opts.Contract = []string{self, "agent", bug}, ContractACP
	}
	return opts
}

func run(t *testing.T, opts Options) *Report {
	t.Helper()
	r, err := Run(t.Context(), opts)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func problems(r *Report) map[string]Problem {
	found := map[string]Problem{}
	for _, c := range r.Failures() {
		found[c.Name] = c.Problem
	}
	return found
}

// together runs subtests at once whatever -parallel says, since they mostly wait.
func together[T any](t *testing.T, rows []T, name func(T) string, test func(*testing.T, T)) {
	done := make(chan bool)
	for _, row := range rows {
		go func() { done <- t.Run(name(row), func(t *testing.T) { test(t, row) }) }()
	}
	for range rows {
		<-done
	}
}

func TestEveryFaultHasARuleAndACase(t *testing.T) {
	manual, err := os.ReadFile("../../../../docs/conform.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range names(Cases()) {
		if !strings.Contains(string(manual), "`"+name+"`") {
			t.Errorf("the manual gives no rule for %s", name)
		}
	}
	for _, kind := range fault.Catalogue {
		if rules[kind.Name].right == "" || !slices.Contains(names(Cases()), kind.Name) {
			t.Errorf("%s has no rule or no case", kind.Name)
		}
	}
	if len(rules) != len(fault.Catalogue) {
		t.Errorf("%d rules for %d faults", len(rules), len(fault.Catalogue))
	}
	for _, c := range append(Cases(), Explore(500, 7)...) {
		if len(c.faults()) != len(c.Faults) {
			t.Errorf("%s: %q does not parse", c.Name, c.Faults)
		}
	}
}

func TestACorrectAdapterPasses(t *testing.T) {
	t.Parallel()
	type row struct {
		acp     bool
		variant string
		only    []string
		passes  int
	}
	text := []string{"u2028", "retry-partial", "continue", "crash"}
	for _, r := range []row{{false, "none", nil, 40}, {true, "none", nil, 48}, {false, "adds-notices", text, 5}, {false, "prints-ascii-json", text, 5}, {false, "no-environment", text, 5}} {
		actual := run(t, options(t, r.acp, r.variant, r.only...))
		for _, c := range actual.Failures() {
			t.Errorf("%+v: %s: %s", r, c.Name, c.Detail)
		}
		if actual.Passed < r.passes {
			t.Errorf("%+v: only %d cases passed", r, actual.Passed)
		}
	}
}

func TestEachPlantedBugFailsForThatBug(t *testing.T) {
	t.Parallel()
	type row struct {
		acp      bool
		bug      string
		expected map[string]Problem
	}
	rows := []row{
		{false, "ends-at-agent-end", map[string]Problem{"overflow": EndedEarly, "continue": EndedEarly}},
		{false, "needs-a-run", map[string]Problem{"no-run": Hung}},
		{false, "misses-exit", map[string]Problem{"crash": Hung, "start-fail": Hung}},
		{false, "stderr-unread", map[string]Problem{"stderr-flood": Hung}},
		{false, "exit-is-success", map[string]Problem{"crash": FailureAsSuccess, "crash-status-0": FailureAsSuccess, "torn-line": FailureAsSuccess}},
		{false, "ignores-stop-reason", map[string]Problem{"provider-error": FailureAsSuccess, "retry-exhausted": FailureAsSuccess, "overflow-fails": FailureAsSuccess}},
		{false, "hides-cause", map[string]Problem{"provider-error": CauseLost, "reject": CauseLost, "start-fail": CauseLost, "crash": CauseLost}},
		{false, "ignores-dialogs", map[string]Problem{"dialog": DialogUnanswered, "dialog-before-ack": DialogUnanswered}},
		{false, "ignores-ids", map[string]Problem{"stray-response": SuccessAsFailure}},
		{false, "trusts-every-line", map[string]Problem{"noise": Crashed, "bad-json": Crashed}},
		{false, "splits-at-u2028", map[string]Problem{"u2028": Hung}}, // agent_end holds the text too
		{false, "decodes-each-delta", map[string]Problem{"u2028": LostText}},
		{false, "short-lines", map[string]Problem{"huge-line": SuccessAsFailure}},
		{false, "leaves-pi", map[string]Problem{"ignore-term": LeftProcess}},
		{true, "ignores-cancel", map[string]Problem{"hold": Hung}},
		{true, "forgets-cancel", map[string]Problem{"cancel": CancelLost, "cancel-in-tool": CancelLost, "cancel-in-retry": CancelLost}},
		{true, "stays-cancelled", map[string]Problem{"cancel": SuccessAsFailure}},
		{true, "mixes-turns", map[string]Problem{"unsolicited": RepeatedText}},
		{true, "hides-length", map[string]Problem{"length": FailureAsSuccess}},
		{true, "ignores-stop-reason", map[string]Problem{"provider-error": FailureAsSuccess}},
		{true, "misses-exit", map[string]Problem{"crash": Hung}},
		{true, "trusts-every-line", map[string]Problem{"bad-json": Crashed}},
	}
	name := func(r row) string { return map[bool]string{true: "acp/"}[r.acp] + r.bug }
	together(t, rows, name, func(t *testing.T, r row) {
		only := []string{"retry"} // which none of these bugs touches
		for name := range r.expected {
			only = append(only, name)
		}
		opts := options(t, r.acp, r.bug, only...)
		actual := run(t, opts)
		if diff := cmp.Diff(r.expected, problems(actual)); diff != "" {
			t.Errorf("-expected +actual:\n%s%+v", diff, actual.Failures())
		}
		for _, c := range actual.Failures() {
			if c.Pi == "" || c.Adapter == "" || c.Right == "" || !strings.HasPrefix(c.Reproduce, "pirig conform --only "+c.Name+" ") {
				t.Errorf("the failure is not explained: %+v", c)
			}
		}
	})
}

func TestAFailedPlainTurnStopsTheRun(t *testing.T) {
	for bug, expected := range map[string]Problem{"prints-twice": RepeatedText, "trims-deltas": LostText} {
		r := run(t, options(t, false, bug))
		if diff := cmp.Diff(map[string]Problem{Plain: expected}, problems(r)); diff != "" || r.Passed > 0 || !strings.Contains(r.Stopped(), "plain turn failed") {
			t.Errorf("%s: %s, %q, -expected +actual:\n%s", bug, r.Summary(), r.Stopped(), diff)
		}
	}
}

// shell grades a line of sh, in which $0 is the right adapter's program.
func shell(t *testing.T, script string, only ...string) Options {
	t.Helper()
	if runtime.GOOS == "windows" {
		t.Skip("it needs sh")
	}
	opts := options(t, false, "", only...)
	opts.Command = []string{"sh", "-c", script, opts.Self}
	return opts
}

func TestTheAnswerAloneDoesNotPassWithoutTheFake(t *testing.T) {
	if r := run(t, shell(t, "echo "+firstAnswer.String())); !r.NeverStarted() || r.Passed > 0 || r.Failed != 1 {
		t.Errorf("actual %+v", r.Cases[0])
	}
}

func TestAHangThatOccursOnceIsAFailure(t *testing.T) {
	t.Parallel()
	// Only the second of its runs, which is the tool case, never exits.
	count := filepath.Join(t.TempDir(), "count")
	opts := shell(t, `"$0" adapter none hello; echo >> `+shellQuote(count)+`; [ $(wc -l < `+shellQuote(count)+`) != 2 ] || sleep 3600`, "tool")
	r := run(t, opts)
	if runs, _ := os.ReadFile(count); r.Passed != 1 || problems(r)["tool"] != Hung || len(runs) != 2 {
		t.Errorf("expected a hang in the second of 2 runs, actual %s after %d runs", r.Summary(), len(runs))
	}
}

func TestAnAgentHasTheWholeTimeoutToStopItsProcessesAfterTheEndOfStdin(t *testing.T) {
	t.Parallel()
	// The first run sends SIGTERM after 1.5s, which leaves the sleep behind. The retry waits for up to 4.5s.
	opts := shell(t, `"$0" agent none; sleep 100 & sleep 2; kill $!`, Plain)
	opts.Contract, opts.Grace = ContractACP, 500*time.Millisecond
	if r := run(t, opts); r.Passed != 1 || r.Failed != 0 {
		t.Errorf("expected a pass, actual %+v", r.Cases[0])
	}
}

func TestTheHangTimeoutIsTheDocumentedMultipleOfTheGracePeriod(t *testing.T) {
	for name, expected := range map[string]time.Duration{"tool": 6300 * time.Millisecond, "drop": 18300 * time.Millisecond, "huge-line": 18300 * time.Millisecond} {
		index := slices.IndexFunc(Cases(), func(c Case) bool { return c.Name == name })
		run := caseRun{grader: &grader{Options: Options{Grace: 2 * time.Second}}, Case: Cases()[index], pi: &target{plainDuration: 100 * time.Millisecond}}
		run.journal.finished = true
		if actual := run.computeHangTimeout(); actual != expected {
			t.Errorf("%s: expected %v, actual %v", name, expected, actual)
		}
	}
}

func TestALeftProcessOutlastsALongGracePeriod(t *testing.T) {
	t.Parallel()
	settingsPath := filepath.Join(t.TempDir(), "settings")
	opts := shell(t, `cp "$(dirname {pi})"/`+shim.SettingsFile+` `+shellQuote(settingsPath)+`; "$0" adapter none hello`, "ignore-term")
	opts.Grace = time.Hour
	if r := run(t, opts); r.Passed != 2 {
		t.Fatalf("expected 2 passes, actual %+v", r.Cases)
	}
	var settings shim.Settings
	data, err := os.ReadFile(settingsPath)
	if err = errors.Join(err, wire.Unmarshal(data, &settings)); err != nil {
		t.Fatal(err)
	}
	actual := process.ParseExitDelay(config.Environment(settings.Env).Get(process.EnvExitDelay))
	if longestWait := opts.Timeout + 9*opts.Grace; actual <= longestWait {
		t.Errorf("the exit delay is %v, expected more than %v", actual, longestWait)
	}
}

func TestTheAdapterGetsAScratchHomeAndNoKey(t *testing.T) {
	for _, name := range []string{"OPENAI_API_KEY", "HF_TOKEN", "AWS_PROFILE", "PI_CODING_AGENT_DIR", "FAKEPI_FAULTS", "KEPT"} {
		t.Setenv(name, "crash")
	}
	t.Chdir(t.TempDir())
	opts := shell(t, `set -e; env > env; [ {pi} = "$(command -v pi)" ] && [ -f {pi.js} ] && npm view pi version 2>&1 | grep -q "pirig conform" && read prompt && "$0" adapter none "$prompt"`, Plain)
	if r := run(t, opts); r.Passed != 1 {
		t.Fatalf("%+v", r.Cases[0])
	}
	data, err := os.ReadFile("env")
	if err != nil {
		t.Fatal(err)
	}
	env := map[string]string{}
	for line := range strings.Lines(string(data)) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		if env[name] = value; (value == "crash") != (name == "KEPT") {
			t.Errorf("the adapter has %s", line)
		}
	}
	pi := env["AGENTPROTO_PI_BIN"]
	if env["KEPT"] == "" || pi == "" || env["PI_ACP_PI_COMMAND"] != pi || env["PI_COMMAND"] != pi {
		t.Errorf("actual %q", env)
	}
	if _, err := os.Stat(env["HOME"]); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("the home %s is still there: %v", env["HOME"], err)
	}
}

func TestAnInterruptEndsTheRun(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	opts := options(t, false, "misses-exit", "crash")
	opts.Grace, opts.Timeout, opts.Progress = time.Hour, time.Hour, func(int, int, string) { time.AfterFunc(100*time.Millisecond, cancel) }
	if _, err := Run(ctx, opts); !errors.Is(err, context.Canceled) {
		t.Errorf("actual %v", err)
	}
}

func TestCasesThatNeedAnIdleTimeoutAreOptIn(t *testing.T) {
	t.Parallel()
	opts := options(t, false, "none", "stall")
	if r := run(t, opts); r.Skipped != 1 {
		t.Errorf("without the option: %s", r.Summary())
	}
	opts.Grace, opts.IdleTimeout = 500*time.Millisecond, time.Millisecond
	if actual := problems(run(t, opts)); actual["stall"] != Hung {
		t.Errorf("an adapter with no idle timeout actual %v", actual)
	}
}

func TestAnExploredFailureShrinksToItsCause(t *testing.T) {
	t.Parallel()
	opts := options(t, false, "ignores-ids")
	opts.Cases = Explore(20, DefaultSeed)
	if !cmp.Equal(opts.Cases, Explore(30, DefaultSeed)[:20], cmp.AllowUnexported(Case{})) || slices.Equal(opts.Cases[0].Faults, Explore(1, 2)[0].Faults) {
		t.Error("a case must depend on the seed and its number alone")
	}
	opts.Cases = slices.DeleteFunc(Explore(200, DefaultSeed), func(c Case) bool { return !strings.Contains(c.About, "stray-response") })[:5]
	failures := run(t, opts).Failures()
	if len(failures) == 0 {
		t.Fatal("nothing failed")
	}
	for _, c := range failures {
		if len(c.Faults) != 1 || !strings.HasPrefix(c.Faults[0], "stray-response") || !strings.Contains(c.Reproduce, "--fault "+shellQuote(c.Faults[0])) {
			t.Errorf("%s: %s", c.Name, c.Reproduce)
		}
	}
}

func TestShardsShareOutEveryCaseOnce(t *testing.T) {
	var actual []string
	for i := range 4 {
		actual = append(actual, names(Shard(Cases(), i+1, 4))...)
	}
	if diff := cmp.Diff(slices.Sorted(slices.Values(names(Cases()))), slices.Sorted(slices.Values(actual))); diff != "" {
		t.Error(diff)
	}
}
