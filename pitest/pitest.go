// Package pitest puts a fake pi in a Go test.
//
//	pi := pitest.New(t, "testdata/hello.jsonl", pitest.Faults("retry"))
//	answer, err := adapter.Ask(pi.Path, "hello")
//	prompts := pi.Prompts()
//
// The test binary is the fake, so there is nothing to build and no TestMain to write.
// Each [Pi] has its own directory and sets no environment variable, so tests may run in parallel.
// When the test ends, processes that still run are killed, and the test fails if the
// client did what the fixture does not allow or if a fault never fired.
//
// # Real pi
//
// With [RealPi] or PIRIG_PI=latest, real pi plays the same scenario and faults, without a key.
// [Pi.RunPrompt] and [Pi.GetModelRequests] test an extension, which has no adapter.
//
// # Recording
//
// With [RecordMode] or PIRIG_RECORD=1, a test that names a transcript or a directory, and has no
// faults, runs real pi instead: $AGENTPROTO_PI_BIN, or pi on PATH. If the test passes, the scrubbed
// recording replaces the fixture, unless "pirig diff" finds them equal.
// Real pi runs tools with your rights and spends your keys.
package pitest

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/pirig/pirig/internal/sandbox"
	"github.com/pirig/pirig/replay"
	"github.com/pirig/pirig/transcript"
	"github.com/pirig/pirig/wire"
)

// A Pi is a fake pi that belongs to one test. It can be started any number of times.
type Pi struct {
	// Path is the program. It needs no environment.
	Path string
	// Script is a launcher for clients that run "node <path of pi>".
	Script string

	t         testing.TB
	piSandbox *sandbox.Sandbox
	driver    *sandbox.Driver
}

// An Option changes a setting of the fake.
type Option func(*config)

type config struct {
	settings, faults []string
	recordMode       Mode
	waitTimeout      time.Duration
	realPi, cwd      string
	extensions, args []string
}

func set(name, value string) Option {
	return func(c *config) { c.settings = append(c.settings, name+"="+value) }
}

// Faults injects faults such as "retry" or "crash:at=tool_execution_start". "pirig faults" lists them.
func Faults(specs ...string) Option { return func(c *config) { c.faults = append(c.faults, specs...) } }

// Version makes the fake behave as that version of pi. The default is the transcript's, or else the newest.
func Version(version string) Option { return set(replay.EnvVersion, version) }

// Lenient lets a prompt that the fixture does not expect take the next turn.
func Lenient() Option { return set(replay.EnvStrict, "0") }

// ApplyEdits makes the fake perform the fixture's write and edit calls in pi's working directory.
func ApplyEdits() Option { return set(replay.EnvApplyEdits, "1") }

// Pace sets the interval between records.
func Pace(interval time.Duration) Option { return set(replay.EnvPace, interval.String()) }

// Seed fixes ids, timestamps and random choices.
func Seed(seed int64) Option { return set(replay.EnvSeed, strconv.FormatInt(seed, 10)) }

// GateTimeout is how long the fake waits for the client to act before that is a mismatch. 0 disables the timeout.
func GateTimeout(timeout time.Duration) Option {
	return set(replay.EnvGateTimeout, timeout.String())
}

// New returns a fake that plays the fixture: a transcript, a scenario, or a directory with a
// transcript for each process. With "" it answers "You said: <prompt>". A bad fixture or option ends the test.
func New(t testing.TB, fixture string, options ...Option) *Pi {
	t.Helper()
	c := config{settings: []string{replay.EnvStrict + "=1"}}
	for _, option := range options {
		option(&c)
	}
	piSandbox, err := sandbox.New(t.TempDir())
	pi := &Pi{t: t, piSandbox: piSandbox}
	if err == nil && fixture != "" {
		fixture, err = filepath.Abs(fixture)
	}
	pi.must(err)
	pi.Path, pi.Script = piSandbox.Pi(), piSandbox.Script()
	pi.driver, err = piSandbox.NewDriver(c.cwd, c.extensions, c.args)
	pi.must(err)
	shouldRecord, err := c.shouldRecord(fixture)
	pi.must(err)
	if shouldRecord {
		pi.startRecording(fixture)
		return pi
	}
	if _, err := os.Stat(fixture); isRecordable(fixture) && errors.Is(err, fs.ErrNotExist) {
		t.Fatalf("pitest: %s does not exist; to record it from real pi, run a test that has no faults with %s=1", fixture, EnvRecord)
	}
	piSandbox.Backend, err = sandbox.SelectBackend(cmp.Or(os.Getenv(EnvPi), c.realPi))
	pi.must(err)
	if len(c.extensions) > 0 && !piSandbox.Backend.IsReal() {
		t.Skipf("pitest: Extensions needs real pi: use the option RealPi, or set %s", EnvPi)
	}
	piSandbox.ScrubsOnRead = true
	pi.skipIfUnsupported(piSandbox.InstallSelf(append(c.settings, replay.EnvFixture+"="+fixture, replay.EnvFaults+"="+strings.Join(c.faults, " "))))
	piSandbox.Controller.Timeout = cmp.Or(c.waitTimeout, piSandbox.Controller.Timeout)
	t.Cleanup(func() {
		t.Helper()
		err := piSandbox.Close()
		if !t.Skipped() {
			err = errors.Join(err, piSandbox.Check())
		}
		if err != nil {
			t.Errorf("pitest: %v", err)
		}
	})
	return pi
}

func (p *Pi) must(err error) {
	if p.t.Helper(); err != nil {
		p.t.Fatalf("pitest: %v", err)
	}
}

// Env returns the test's environment with this pi first on PATH, and in AGENTPROTO_PI_BIN,
// PI_ACP_PI_COMMAND and PI_COMMAND. It is for an adapter that runs as a process of its own.
func (p *Pi) Env() []string {
	p.t.Helper()
	own, err := p.piSandbox.Env(os.Getenv("PATH"))
	p.must(err)
	others := slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return strings.HasPrefix(name, "FAKEPI_") || slices.ContainsFunc(own, func(ours string) bool { return strings.HasPrefix(ours, name+"=") })
	})
	return append(others, own...)
}

// Command returns a command that runs with [Pi.Env], and is killed when the test ends. The name "pi" is this pi.
func (p *Pi) Command(name string, args ...string) *exec.Cmd {
	if name == "pi" {
		name = p.Path
	}
	cmd := exec.CommandContext(p.t.Context(), name, args...)
	cmd.Env = p.Env()
	return cmd
}

// A Command is a line that pi has read. See [Pi.Commands] and [Pi.GetCommands].
type Command struct {
	Type string
	JSON string
}

// Text returns the string at a key, or at a path such as "images.0.mimeType".
func (c Command) Text(path string) string { return wire.StringAt(c.JSON, path) }

// Commands returns what pi has received, process by process, or only the commands of the given types.
// They come from the journal, so secrets are scrubbed, and the home and working directories are placeholders.
// One that came while a message was streaming shows once the message or the process has ended.
func (p *Pi) Commands(types ...string) []Command {
	p.t.Helper()
	lines, err := p.piSandbox.Received(types...)
	p.must(err)
	var commands []Command
	for _, line := range lines {
		commands = append(commands, Command{wire.TypeOf(line), line})
	}
	return commands
}

// Prompts returns the text of each prompt command.
func (p *Pi) Prompts() []string {
	p.t.Helper()
	var prompts []string
	for _, c := range p.Commands(wire.CmdPrompt) {
		prompts = append(prompts, c.Text("message"))
	}
	return prompts
}

// Journals returns a transcript of each process that was started, with its arguments, in order.
func (p *Pi) Journals() []*transcript.Transcript {
	p.t.Helper()
	journals, err := p.piSandbox.Journals()
	p.must(err)
	return journals
}
