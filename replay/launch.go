package replay

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"golang.org/x/term"

	"github.com/pirig/pirig/internal/control"
	"github.com/pirig/pirig/internal/fixture"
	"github.com/pirig/pirig/internal/inject"
	"github.com/pirig/pirig/internal/pi/args"
	"github.com/pirig/pirig/internal/pi/config"
	"github.com/pirig/pirig/internal/pi/filetool"
	"github.com/pirig/pirig/internal/pi/record"
	"github.com/pirig/pirig/internal/pi/skill"
	"github.com/pirig/pirig/internal/process"
	"github.com/pirig/pirig/internal/scrub"
	"github.com/pirig/pirig/internal/sys/textfile"
	"github.com/pirig/pirig/internal/transcriptdir"
	"github.com/pirig/pirig/replay/fault"
	"github.com/pirig/pirig/replay/internal/connection"
	"github.com/pirig/pirig/replay/internal/server"
	"github.com/pirig/pirig/replay/internal/session"
	"github.com/pirig/pirig/replay/internal/stamp"
	"github.com/pirig/pirig/replay/internal/state"
	"github.com/pirig/pirig/transcript"
	"github.com/pirig/pirig/wire"
)

// A launch is the start of one fake: from its arguments and settings to a server.
type launch struct {
	Process
	process       *process.Process
	argv          args.CommandLine
	pi            config.Process // with the fake's home as the default agent directory
	control       *control.Link
	home          string // absolute, and never empty
	fixture       *fixture.Fixture
	directory     *fixture.Directory // nil unless the fixture is a directory
	processNumber int                // under Config.Home, or 0
}

// checkSetting ends the process if err is not nil.
func (l *launch) checkSetting(err error) {
	if err != nil {
		l.process.Fail(ExitBadSetting, err)
	}
}

// refuse ends the process as pi does when it cannot start.
func (l *launch) refuse(message string) {
	l.process.WriteStderr(message + "\n")
	l.process.Exit(1)
}

// reportDiagnostics writes pi's warnings and errors, and ends the process if there is an error.
func (l *launch) reportDiagnostics(diagnostics ...args.Diagnostic) {
	for _, diagnostic := range diagnostics {
		l.process.WriteStderr(diagnostic.String() + "\n")
	}
	if args.HasError(diagnostics) {
		l.process.Exit(1)
	}
}

func (l *launch) printAndExit(text string) {
	l.process.WriteLine(text)
	l.process.Exit(0)
}

// start is the first task of the process.
func (l *launch) start() {
	l.argv = args.Parse(l.Args)
	if l.proxy == nil && l.argv.HasFlag("help") && !l.argv.HasFlag("version") && !args.HasError(l.argv.Diagnostics) {
		l.printAndExit(formatHelp())
	}
	l.checkSetting(checkVariableNames(l.Env))
	l.checkSetting(l.Config.applyEnvironment(config.Environment(l.Env).Get))
	l.resolveDirectories()
	isInformational := !l.argv.StartsSession() || args.HasError(l.argv.Diagnostics)
	if isInformational {
		l.processNumber = 1
	} else if l.Config.Home != "" {
		var err error
		l.processNumber, err = countProcess(l.home)
		if err != nil {
			l.checkSetting(fmt.Errorf("%s (--home): %w; name a writable directory", EnvHome, err))
		}
	}
	if l.Config.Control != "" && !isInformational {
		l.connectToTest()
	}
	l.loadFixture()
	l.argv = args.ParseAs(l.Args, l.fixture.Version)
	l.pi.Args = l.argv
	if l.proxy == nil { // real pi reports its own
		l.reportDiagnostics(l.argv.Diagnostics...)
	}
	source := stamp.New()
	if l.Config.Seed != nil {
		source = stamp.NewSeeded(uint64(*l.Config.Seed))
	}
	conditions := inject.Conditions{Fixture: l.fixture, IsRPC: isInformational || l.argv.GetMode() == args.ModeRPC, ProcessNumber: l.processNumber, Seed: source.Seed}
	faults := l.parseFaults(conditions)
	if l.proxy != nil && isInformational && !l.argv.HasFlag("version") {
		l.proxy.start(l, inject.New(nil, conditions, l.process), source)
	}
	l.runUtilityCommand(source)
	l.openJournal(l.fixture.Version)
	l.process.AddNote(transcript.NoteTurns, strconv.Itoa(l.fixture.CountRequiredTurns()))
	injector := inject.New(faults, conditions, l.process)
	if l.proxy != nil {
		l.proxy.start(l, injector, source)
	}
	l.startServer(injector, source)
}

// resolveDirectories makes the home absolute, and the working directory what Node reports: a path without symbolic links.
func (l *launch) resolveDirectories() {
	var homeErr, absErr, linkErr error
	l.home, homeErr = filepath.Abs(cmp.Or(l.Config.Home, DefaultHome()))
	l.Dir, absErr = filepath.Abs(l.Dir)
	l.Dir, linkErr = filepath.EvalSymlinks(l.Dir)
	l.checkSetting(cmp.Or(homeErr, absErr, linkErr))
	l.pi = config.Process{Args: l.argv, Env: l.Env, Cwd: l.Dir, DefaultAgentDirectory: l.home}
}

func (l *launch) getUserHome() string {
	return cmp.Or(l.pi.Env.GetHome(), l.home)
}

func (l *launch) connectToTest() {
	env := l.Env
	if l.process.SelfArgv != nil {
		env = os.Environ() // without the settings of a shim
	}
	var err error
	l.control, err = control.Connect(l.Config.Control, l.process, l.Args, env, l.Dir)
	if err != nil {
		l.checkSetting(fmt.Errorf("%s (--control): %w; the test must listen there before pi starts", EnvControl, err))
	}
}

func (l *launch) loadFixture() {
	var version wire.Version
	var versionErr error
	if l.Config.Version != "" {
		version, versionErr = wire.ParseVersion(l.Config.Version)
	}
	if l.proxy != nil {
		l.checkSetting(CheckUpstream(l.Env))
		version = l.proxy.pi.Version
	}
	directories := scrub.Directories{Home: l.getUserHome(), Cwd: l.Dir}
	l.openFixture(func(path string, requested wire.Version) *fixture.Fixture {
		f, err := fixture.Load(path, cmp.Or(requested, version), directories)
		if errors.Is(err, os.ErrNotExist) {
			err = fmt.Errorf("%s (--fixture): %w; name an existing transcript, scenario or directory", EnvFixture, err)
		}
		l.checkSetting(err)
		return f
	})
	if l.fixture.Warning != "" {
		l.process.WriteStderr("fakepi: " + l.fixture.Warning + "\n")
	}
	isKnown := version.Compare(wire.Oldest) >= 0 && version.Compare(wire.LastKnown) <= 0
	if l.Config.Version != "" && (versionErr != nil || !isKnown && version != l.fixture.RecordedVersion) {
		l.checkSetting(fmt.Errorf("%s (--pi-version): unknown pi version %q; use a version from %s to %s", EnvVersion, l.Config.Version, wire.Oldest, wire.LastKnown))
	}
}

// openFixture loads the fixture or, if that is a directory, the transcript that this process starts with.
func (l *launch) openFixture(load func(path string, version wire.Version) *fixture.Fixture) {
	path := l.Config.Fixture
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		l.fixture = load(path, wire.Version{})
		return
	}
	if l.processNumber == 0 {
		l.checkSetting(fmt.Errorf("%s is a directory, with one transcript for each process; set %s (--home) to a directory, which stores the process count", path, EnvHome))
	}
	paths, err := transcriptdir.ListTranscripts(path)
	l.checkSetting(err)
	if l.processNumber > len(paths) {
		err = fmt.Errorf("%s has %d transcripts, one for each process, and this is process %d", path, len(paths), l.processNumber)
		if len(paths) == 0 {
			l.checkSetting(err)
		}
		l.openJournal(load(paths[0], wire.Version{}).Version) // for the mismatch
		l.process.Fail(ExitMismatch, err)
	}
	l.directory = &fixture.Directory{Paths: paths, ClaimDirectory: filepath.Join(l.home, claimDirectory), Load: load}
	l.fixture = l.directory.Open(l.processNumber-1, l.argv)
}

// parseFaults returns the faults of the fixture, and then those of the settings.
func (l *launch) parseFaults(conditions inject.Conditions) (faults []*fault.Fault) {
	addFaults := func(origin string, specifications []string) {
		parsed, err := fault.Parse(strings.Join(specifications, " "))
		if err != nil {
			l.checkSetting(fmt.Errorf("%s: %w", origin, err))
		}
		faults = append(faults, parsed...)
	}
	addFaults(l.fixture.Path+": faults", l.fixture.Faults)
	addFaults(EnvFaults+" (--fault)", l.Config.Faults)
	for _, f := range faults {
		l.checkSetting(conditions.Check(f))
	}
	for _, turn := range l.fixture.Turns {
		_, err := inject.ParseTurnFaults(turn.Location, turn.Source)
		l.checkSetting(err)
	}
	return faults
}

func (l *launch) openJournal(version wire.Version) {
	if l.Config.Journal == "" {
		return
	}
	scrubber, err := scrub.NewForJournal(scrub.Options{Env: l.Env, Args: l.Args, Cwd: l.Dir})
	l.checkSetting(err)
	header := transcript.Header{Pi: version.String(), Argv: l.Args, Source: transcript.SourceFake}
	journal, err := scrub.Create(scrub.ProcessFile(l.Config.Journal), false, header, scrubber)
	if err != nil {
		l.checkSetting(fmt.Errorf("%s (--journal): %w; name a writable directory", EnvJournal, err))
	}
	l.process.SetJournal(journal)
}

func (l *launch) startServer(injector *inject.Injector, source *stamp.Source) {
	mode := l.argv.GetMode()
	if len(l.argv.Files) > 0 && mode == args.ModeRPC {
		l.refuse("Error: @file arguments are not supported in RPC mode")
	}
	store := l.newStore(source)
	first := l.openFirstSession(store)
	if name := strings.TrimSpace(l.argv.GetValue("name")); name != "" {
		first.SetName(name)
	} else if l.argv.HasFlag("name") {
		l.refuse("Error: --name requires a non-empty value")
	}
	initial := l.resolveInitialState(store, first)
	piState := state.New(initial, first)
	defer func() { piState.Session.Close() }()
	settings := l.newServerConfig(injector, piState)
	settings.Skills = loadSkills(store, l.argv.GetValues("skill"))
	settings.SystemPrompt = readPromptValues(store, l.argv.GetValue("system-prompt"))
	settings.SystemAddendum = readPromptValues(store, l.argv.GetValues("append-system-prompt")...)
	s := server.New(settings)
	if mode == args.ModeRPC {
		s.Serve()
	}
	s.Print(l.readPrompts())
}

func (l *launch) newServerConfig(injector *inject.Injector, piState *state.State) server.Config {
	return server.Config{
		Connection: connection.Config{
			Process: l.process, Control: l.control, Injector: injector, State: piState, Mode: l.argv.GetMode(),
			FileTools: record.IncludeIf(l.Config.ApplyEdits, filetool.Runner{Version: l.fixture.Version, Directory: l.Dir, Home: l.getUserHome()}),
			Pace:      connection.Pace{IsRecorded: l.Config.RecordedPace, Interval: l.Config.Pace}, GateTimeout: *cmp.Or(l.Config.GateTimeout, new(10*time.Second)),
		},
		Fixture: l.fixture, Directory: l.directory, Strictness: l.Config.getStrictness(), WaitsForControl: !l.Config.SkipsHandshake, Getenv: l.pi.Env.Get,
	}
}

func loadSkills(store *session.Store, paths []string) []skill.Skill {
	for i, path := range paths {
		paths[i] = store.ResolvePath(path)
	}
	return skill.Load(paths...)
}

// readPromptValues joins the values of a system prompt flag. As in pi, a value that names a file stands for its text.
func readPromptValues(store *session.Store, values ...string) string {
	for i, value := range values {
		if value == "" {
			continue
		}
		if text, err := textfile.Read(store.ResolvePath(value)); err == nil {
			values[i] = text
		}
	}
	return strings.Join(values, "\n\n")
}

// readPrompts returns the prompts of -p: stdin, the files and the first message as one prompt, and then each other message.
func (l *launch) readPrompts() []string {
	var first string
	if f, isFile := l.Stdin.(*os.File); l.Stdin != nil && (!isFile || !term.IsTerminal(int(f.Fd()))) {
		data, err := l.process.ReadStdin()
		l.checkSetting(err)
		first = strings.TrimSpace(string(data))
	} else if !l.argv.HasFlag("print", "mode") {
		l.checkSetting(errors.New("there is no interactive mode; use --mode rpc, --mode json or -p, or see --help"))
	}
	for _, name := range l.argv.Files {
		path := l.pi.ResolvePath(name)
		text, err := textfile.Read(path)
		if err != nil {
			l.refuse("Error: File not found: " + path)
		}
		first += `<file name="` + path + "\">\n" + text + "\n</file>\n"
	}
	return l.argv.GetPrompts(first)
}
