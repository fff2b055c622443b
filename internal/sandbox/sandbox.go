// Package sandbox gives one test its own fake pi: a shim, a home and a journal, in one directory.
//
// A program that imports it becomes the fake, before its main or TestMain runs, when it
// is started as such a shim's pi. That is why a test needs no second build.
package sandbox

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/pirig/pirig/internal/backend"
	"github.com/pirig/pirig/internal/control/controller"
	"github.com/pirig/pirig/internal/scrub"
	"github.com/pirig/pirig/internal/shim"
	"github.com/pirig/pirig/replay"
	"github.com/pirig/pirig/transcript"
)

func init() {
	if settings, _ := shim.Current(); settings != nil && len(settings.Pirig) == 0 {
		go func() { os.Exit(backend.Main(os.Args[1:])) }() // this goroutine is tied to its thread, which is slow
		select {}
	}
}

// A Sandbox is the directories of one fake.
type Sandbox struct {
	Bin, Journal string
	// Backend plays the fixture of the next installation. The default is the fake.
	Backend backend.Backend
	// Controller controls the processes. It is set by [Sandbox.InstallSelf].
	Controller *controller.Controller
	// ScrubsOnRead moves the scrubbing of journals from each process, which it slows, to [Sandbox.Journals].
	// It suits a temporary directory whose files nothing else reads, and must be set before [Sandbox.InstallSelf].
	ScrubsOnRead bool
	driver       *Driver // nil until [Sandbox.NewDriver]
	home         string
	hasFaults    bool // the settings name a fault
}

// New makes a sandbox in dir, which exists. Its pi appears with [Sandbox.Install].
func New(dir string) (*Sandbox, error) {
	dir, err := filepath.Abs(dir)
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		return nil, err
	}
	b := &Sandbox{Bin: filepath.Join(dir, "bin"), Journal: filepath.Join(dir, "journal"), home: filepath.Join(dir, "fake")}
	return b, os.Mkdir(b.Journal, 0o700)
}

// Install makes program, a temporary file, the sandbox's pi, with these of the fake's settings, for the processes that start from now on.
// The settings stand beside it, since some clients pass on no environment.
func (b *Sandbox) Install(program string, settings []string) error {
	env := append(slices.Clone(settings), replay.EnvJournal+"="+b.Journal, replay.EnvHome+"="+b.home)
	return shim.WriteLinked(b.Bin, program, b.Backend.GetSettings(env))
}

// GetExecutable returns the file that [Sandbox.InstallSelf] links to. The default suits a test binary,
// which is temporary. An installed program replaces it with a function that returns a temporary copy.
var GetExecutable = os.Executable

// GetProxyExecutable is [GetExecutable] for real pi. That program must import this package.
var GetProxyExecutable = func() (string, error) { return GetExecutable() }

// InstallSelf checks the settings, and installs the running program.
func (b *Sandbox) InstallSelf(settings []string) error {
	getExecutable := GetExecutable
	if b.Backend.IsReal() {
		getExecutable = GetProxyExecutable
	}
	self, err := getExecutable()
	if err = errors.Join(err, b.Backend.Check(settings)); err != nil {
		return err
	}
	b.hasFaults = slices.ContainsFunc(settings, func(entry string) bool {
		faults, ok := strings.CutPrefix(entry, replay.EnvFaults+"=")
		return ok && faults != ""
	})
	b.Controller, err = controller.Listen(b.Backend.CheckTurns)
	if err != nil {
		return err
	}
	settings = slices.Concat(settings, scrub.FormatJournalEnv(b.ScrubsOnRead, nil), []string{replay.EnvControl + "=" + b.Controller.Path()})
	if err := b.Install(self, settings); err != nil {
		return errors.Join(err, b.Controller.Close())
	}
	return nil
}

// Pi returns the path of the program.
func (b *Sandbox) Pi() string { return shim.Binary(b.Bin) }

// Script returns the path of the launcher for "node pi.js".
func (b *Sandbox) Script() string { return shim.Script(b.Bin) }

// Env returns the variables through which clients find pi. Its PATH is the sandbox's
// directory followed by path. The error is that of [PrependPath].
func (b *Sandbox) Env(path string) ([]string, error) { return b.GetEnvWithPi(b.Pi(), path) }

// GetEnvWithPi is [Sandbox.Env] with pi as the value of the variables that name the program.
func (b *Sandbox) GetEnvWithPi(pi, path string) ([]string, error) {
	path, err := PrependPath(b.Bin, path)
	return []string{"AGENTPROTO_PI_BIN=" + pi, "PI_ACP_PI_COMMAND=" + pi, "PI_COMMAND=" + pi, "PATH=" + path}, err
}

// PrependPath returns the PATH value that searches a temporary directory before path. It fails if
// directory contains the list separator, because a lookup of pi would then skip the fake.
func PrependPath(directory, path string) (string, error) {
	if strings.ContainsRune(directory, os.PathListSeparator) {
		return "", fmt.Errorf("cannot add %q to PATH because it contains %q: set TMPDIR (TMP on Windows) to a directory without that character", directory, os.PathListSeparator)
	}
	return directory + string(os.PathListSeparator) + path, nil
}

// Close ends every process of the sandbox that still runs.
func (b *Sandbox) Close() error {
	if b.driver != nil {
		b.driver.close()
	}
	journals, err := b.readJournals()
	var pids []int
	for _, t := range journals {
		pids = append(pids, Pid(t.Path))
		for _, e := range t.Entries {
			if pid, err := strconv.Atoi(e.Data); err == nil && e.Topic == transcript.NoteChild {
				pids = append(pids, pid)
			}
		}
	}
	b.Kill(pids)
	if b.Controller != nil {
		err = errors.Join(err, b.Controller.Close())
	}
	return err
}
