package compat

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/pirig/pirig/internal/normalize"
	"github.com/pirig/pirig/internal/realpi"
	"github.com/pirig/pirig/internal/scrub"
	"github.com/pirig/pirig/scenario"
	"github.com/pirig/pirig/transcript"
	"github.com/pirig/pirig/wire"
)

// DefaultTimeout is how long pi may take over one step of a conversation, on a machine that is not overloaded.
const DefaultTimeout = 15 * time.Second

// An Observation is what one pi did in every conversation.
type Observation struct {
	Name string `json:"pi"`           // its version, or the path of its executable
	API  string `json:"api,omitzero"` // [Options.API], unless it is the default
	Runs []Run  `json:"-"`
	// Commands has pi's response to each command that its package declares and no conversation uses.
	Commands map[string]string `json:"commands,omitzero"`
	// Client has the turns of pirig's own client, if [Options.Client] asked for them.
	Client []ClientTurn `json:"client,omitzero"`
}

// A Run is one conversation. The transcript is scrubbed, and may be nil or partial if Err is set.
type Run struct {
	Name       string
	Transcript *transcript.Transcript
	Err        error
}

func (r Run) normal() Run {
	if r.Transcript != nil {
		r.Transcript = (&normalize.Normalizer{Estimates: true}).Transcript(r.Transcript)
	}
	return r
}

func (o *Observation) run(name string) Run {
	for _, r := range o.Runs {
		if r.Name == name {
			return r
		}
	}
	return Run{Name: name, Err: errors.New("there is no recording")}
}

func conversations() []realpi.Conversation {
	return slices.Concat(realpi.Conversations(), realpi.Probes())
}

// Options adjusts [Observe]. The zero value is the default.
type Options struct {
	API      string                             // the models' API in the conversations that are not about one. Default: [scenario.APICompletions]
	Timeout  time.Duration                      // Default: [DefaultTimeout]
	Client   bool                               // also drive pirig's own client
	Progress func(done, total int, last string) // called from any goroutine
}

// Observe plays every conversation on prog, several at once. A
// conversation that fails is part of the result; the error is for a pi that cannot be started.
func Observe(ctx context.Context, prog realpi.Program, opts Options) (*Observation, error) {
	all := conversations()
	o := &Observation{Name: prog.Name(), API: normalizeAPI(opts.API), Runs: make([]Run, len(all))}
	declared, hasDeclared := declaredConversation(prog)
	if hasDeclared {
		all, o.Runs = append(all, declared), append(o.Runs, Run{})
	}
	// One more than there are processors, because each pi waits at times.
	runner := &jobRunner{minTimeout: cmp.Or(opts.Timeout, DefaultTimeout), maxConcurrency: runtime.GOMAXPROCS(0) + 1}
	var jobs []job
	for i, c := range all {
		c.Scenario = c.Scenario.WithAPI(o.API)
		jobs = append(jobs, job{name: c.Name, do: func(ctx context.Context, timeout time.Duration) (bool, error) {
			r := playOn(ctx, prog, c, timeout)
			if o.Runs[i] = r; r.Transcript == nil {
				return false, r.Err
			}
			runner.observeStartup(r)
			return errors.Is(r.Err, realpi.ErrHung), nil
		}})
	}
	if opts.Client { // early because it is the longest, but not before pi has been timed
		jobs = slices.Insert(jobs, len(jobs)/2, job{name: "pirig's client", do: func(ctx context.Context, timeout time.Duration) (_ bool, err error) {
			o.Client, err = driveClient(ctx, prog, o.API, timeout)
			return len(clientFailures(o.Client)) > 0, err
		}})
	}
	if err := runner.run(ctx, jobs, opts.Progress); err != nil {
		return nil, fmt.Errorf("running %s: %w", o.Name, err)
	}
	o.scrubUserData()
	o.takeDeclared()
	return o, nil
}

// scrubUserData removes the secrets and the home directory of the user, which pi's scratch
// environment does not contain. It takes two passes, so that a secret detected in one run is removed from all.
func (o *Observation) scrubUserData() {
	opts := scrub.Options{Env: os.Environ()}
	o.Name = scrub.NewRedactor(opts)(o.Name)
	scrubber := scrub.New(opts)
	for range 2 {
		for i, r := range o.Runs {
			if r.Transcript != nil {
				o.Runs[i].Transcript = scrubber.Transcript(r.Transcript)
			}
		}
		for i, turn := range o.Client {
			o.Client[i].Actual = scrubber.Text(turn.Actual)
		}
	}
}

func playOn(ctx context.Context, prog realpi.Program, c realpi.Conversation, timeout time.Duration) Run {
	var scrubber *scrub.Scrubber
	t, err := c.Run(ctx, prog, func(t *realpi.Target) {
		t.Version, t.Timeout = "", timeout // assume nothing of this version
		scrubber = scrub.New(scrub.Options{Env: t.Env, Args: t.Args, Cwd: t.Dir, InstallDir: packageDir(prog)})
	})
	if t == nil {
		return Run{Name: c.Name, Err: err}
	}
	t.Pi = prog.Version
	return Run{c.Name, scrubber.Transcript(t), err}
}

// rpcTypes is the file in which pi's package declares its commands.
const rpcTypes = "dist/modes/rpc/rpc-types.d.ts"

// packageDir returns the directory of prog's package, or "".
func packageDir(prog realpi.Program) string {
	dir, _ := filepath.EvalSymlinks(prog.Argv[len(prog.Argv)-1])
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, rpcTypes)); err == nil && dir != "" {
			return dir
		}
	}
	return ""
}

const declaredProbe = "declared-commands"

var (
	commandUnion = regexp.MustCompile(`(?s)type RpcCommand =.*?\n(export|$)`)
	commandName  = regexp.MustCompile(`\btype: "(\w+)"`)
)

// declaredConversation sends each command that prog declares and pirig does not know, if there is
// one. Nothing on the wire lists the commands, so that is the only way to detect a new one.
func declaredConversation(prog realpi.Program) (realpi.Conversation, bool) {
	c := realpi.Conversation{Name: declaredProbe, Scenario: new(scenario.Scenario)}
	if dir := packageDir(prog); dir != "" {
		source, _ := os.ReadFile(filepath.Join(dir, rpcTypes))
		for _, m := range commandName.FindAllSubmatch(commandUnion.Find(source), -1) {
			if _, known := wire.LookupCommand(string(m[1])); !known {
				c.Steps = append(c.Steps, realpi.Call(string(m[1])))
			}
		}
	}
	return c, len(c.Steps) > 0
}

// takeDeclared turns the run of [declaredConversation], which no other pi shares, into Commands.
func (o *Observation) takeDeclared() {
	r := o.run(declaredProbe)
	if r.Transcript == nil {
		return
	}
	o.Runs, o.Commands = o.Runs[:len(o.Runs)-1], map[string]string{}
	for _, e := range r.Transcript.Entries {
		if e.Kind == transcript.Out && wire.TypeOf(e.Data) == wire.TypeResponse && !strings.HasPrefix(gjson.Get(e.Data, "error").Str, "Unknown command") {
			o.Commands[gjson.Get(e.Data, "command").Str] = e.Data
		}
	}
}
