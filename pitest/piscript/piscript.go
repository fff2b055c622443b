// Package piscript gives [testscript] scenarios a fake pi. "pirig test" runs the same scenarios without Go.
//
//	testscript.Run(t, piscript.With(testscript.Params{Dir: "testdata"}))
//
// The test binary is the fake, so there is nothing to build. [Help] describes the commands.
package piscript

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/pirig/pirig/internal/backend"
	"github.com/pirig/pirig/internal/sandbox"
	"github.com/pirig/pirig/replay"
)

// Help describes the commands that [With] adds.
const Help = `  pi-fake [--fault F]... [--pi-version V] [--strict=false] [FIXTURE]
        Make pi a new fake: on PATH, in $PI, $PI_JS and the variables that adapters read.
        It also takes --apply-edits, --pace, --seed and --gate-timeout, and writes
        to $PI_JOURNAL. A mismatch or a fault that never fired fails the script at its end.
        With --pi P or $PIRIG_PI, real pi plays the scenario, and the script is skipped if it cannot.
  [!] pi-sent [-count=N] TYPE [REGEXP]
        Assert that the fake has received a command of that type whose JSON matches.
  [!] pi-check
        Check for mismatches and unfired faults now instead of at the end, and write them to stderr.
` + controlHelp + `  status N PROGRAM [ARG]...
        Like exec, but the program must exit with status N.`

// With returns p with the commands of [Help] added. Its own commands and Setup are kept.
func With(p testscript.Params) testscript.Params {
	commands := map[string]func(*testscript.TestScript, bool, []string){"pi-fake": fake, "pi-sent": sent, "pi-check": check, "status": status}
	maps.Copy(commands, getControlCommands())
	maps.Copy(commands, p.Cmds)
	setup := p.Setup
	p.Cmds = commands
	p.Setup = func(env *testscript.Env) error {
		s := &state{t: env.T()}
		env.Values[stateKey{}] = s
		env.Defer(func() {
			if err := s.close(); err != nil {
				env.T().Fatal("the fake pi: ", err)
			}
		})
		if setup == nil {
			return nil
		}
		return setup(env)
	}
	return p
}

type stateKey struct{}

// state holds the fakes of one script, the current one last.
type state struct {
	t     testscript.T
	fakes []*fakePi
}

type fakePi struct {
	*sandbox.Sandbox
	expected string // what "! pi-check" found
}

func (s *state) close() (err error) {
	for _, f := range s.fakes {
		err = errors.Join(err, f.Close())
		if problems := f.Check(); problems != nil && problems.Error() != f.expected {
			err = errors.Join(err, problems)
		}
	}
	return err
}

func stateOf(ts *testscript.TestScript) *state { return ts.Value(stateKey{}).(*state) }

func current(ts *testscript.TestScript) *fakePi {
	fakes := stateOf(ts).fakes
	if len(fakes) == 0 {
		ts.Fatalf("no fake has been created: call pi-fake first")
	}
	return fakes[len(fakes)-1]
}

// parse reads flags at any position, and returns the other arguments.
func parse(ts *testscript.TestScript, flags *flag.FlagSet, args []string) (rest []string) {
	flags.SetOutput(io.Discard)
	for {
		if ts.Check(flags.Parse(args)); flags.NArg() == 0 {
			return rest
		}
		rest, args = append(rest, flags.Arg(0)), flags.Args()[1:]
	}
}

func fake(ts *testscript.TestScript, neg bool, args []string) {
	values := map[string]string{replay.EnvStrict: "1"}
	flags := flag.NewFlagSet("", flag.ContinueOnError)
	var realPi string
	flags.StringVar(&realPi, "pi", "", "")
	for _, s := range replay.Settings {
		set := func(value string) error {
			if s.Env == replay.EnvFaults {
				value = strings.TrimSpace(values[s.Env] + " " + value)
			}
			values[s.Env] = value
			return nil
		}
		switch {
		case s.Env == replay.EnvJournal || s.Env == replay.EnvHome || s.Env == replay.EnvControl:
		case s.IsBoolean():
			flags.BoolFunc(s.Flag, "", set)
		default:
			flags.Func(s.Flag, "", set)
		}
	}
	if args = parse(ts, flags, args); neg || len(args) > 1 {
		ts.Fatalf("usage: pi-fake [flags] [FIXTURE]")
	} else if len(args) == 1 {
		values[replay.EnvFixture] = args[0]
	}
	if fixture := values[replay.EnvFixture]; fixture != "" {
		values[replay.EnvFixture] = ts.MkAbs(fixture)
	}
	if realPi != "" && filepath.Base(realPi) != realPi {
		realPi = ts.MkAbs(realPi)
	}
	var settings []string
	for name, value := range values {
		settings = append(settings, name+"="+value)
	}

	dir, err := os.MkdirTemp(ts.Getenv("WORK"), ".pi-fake-")
	ts.Check(err)
	piSandbox, err := sandbox.New(dir)
	ts.Check(err)
	piSandbox.Backend, err = sandbox.SelectBackend(cmp.Or(os.Getenv(backend.EnvPi), realPi))
	ts.Check(err)
	skipIfUnsupported(ts, piSandbox.InstallSelf(settings))
	s := stateOf(ts)
	s.fakes = append(s.fakes, &fakePi{Sandbox: piSandbox})
	environment, err := piSandbox.Env(ts.Getenv("PATH"))
	ts.Check(err)
	for _, entry := range append(environment, "PI="+piSandbox.Pi(), "PI_JS="+piSandbox.Script(), "PI_JOURNAL="+piSandbox.Journal) {
		name, value, _ := strings.Cut(entry, "=")
		ts.Setenv(name, value)
	}
}

func sent(ts *testscript.TestScript, neg bool, args []string) {
	flags := flag.NewFlagSet("", flag.ContinueOnError)
	count := flags.Int("count", -1, "")
	if args = parse(ts, flags, args); len(args) < 1 || len(args) > 2 || neg && *count >= 0 {
		ts.Fatalf("usage: pi-sent [-count=N] TYPE [REGEXP], or ! pi-sent TYPE [REGEXP]")
	}
	pattern, err := regexp.Compile(strings.Join(args[1:], ""))
	ts.Check(err)
	piSandbox := current(ts)
	lines, err := piSandbox.Received(args[0])
	ts.Check(err)
	n := len(slices.DeleteFunc(lines, func(line string) bool { return !pattern.MatchString(line) }))
	if *count >= 0 && n != *count || *count < 0 && neg != (n == 0) {
		all, err := piSandbox.Received()
		ts.Check(err)
		ts.Logf("[received]\n%s", strings.Join(all, "\n"))
		ts.Fatalf("%d of the commands that pi received match %s", n, strings.Join(args, " "))
	}
}

func check(ts *testscript.TestScript, neg bool, args []string) {
	if len(args) > 0 {
		ts.Fatalf("usage: [!] pi-check")
	}
	f := current(ts)
	err := f.Check()
	if err == nil {
		if neg {
			ts.Fatalf("expected a mismatch or an unfired fault, but there is no mismatch, and every fault has fired")
		}
		return
	}
	f.expected = err.Error() // reported now, so not again at the end
	if fmt.Fprintln(ts.Stderr(), err); !neg {
		ts.Fatalf("%v", err)
	}
}

func status(ts *testscript.TestScript, neg bool, args []string) {
	if neg || len(args) < 2 {
		ts.Fatalf("usage: status N PROGRAM [ARG]...")
	}
	expected, err := strconv.Atoi(args[0])
	if err != nil {
		ts.Fatalf("invalid exit status %q: expected an integer; usage: status N PROGRAM [ARG]...", args[0])
	}
	actual := 0
	err = ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.Exited() {
		actual = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if actual != expected {
		ts.Fatalf("expected exit status %d, actual %d", expected, actual)
	}
}

// skipIfUnsupported skips the script if err names a feature that real pi lacks, and otherwise fails it on an error.
func skipIfUnsupported(ts *testscript.TestScript, err error) {
	if unsupported, ok := errors.AsType[*backend.UnsupportedError](err); ok {
		stateOf(ts).t.Skip(unsupported)
	}
	ts.Check(err)
}
