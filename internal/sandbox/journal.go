package sandbox

import (
	"errors"
	"slices"

	"github.com/pirig/pirig/internal/control/controller"
	"github.com/pirig/pirig/internal/scrub"
	"github.com/pirig/pirig/internal/sys/terminal"
	"github.com/pirig/pirig/internal/transcriptdir"
	"github.com/pirig/pirig/internal/validate"
	"github.com/pirig/pirig/transcript"
	"github.com/pirig/pirig/wire"
)

// readJournals returns the journals as they are on disk, in the order of the starts of their processes.
func (b *Sandbox) readJournals() (journals []*transcript.Transcript, err error) {
	paths, err := transcriptdir.ListTranscripts(b.Journal)
	if err != nil {
		return nil, err
	}
	for _, path := range paths {
		t, err := transcript.ReadFile(path)
		if err != nil {
			return nil, err
		}
		journals = append(journals, t)
	}
	return journals, nil
}

func getScrubOptions(process controller.Process) scrub.Options {
	opts := scrub.Options{Args: process.Argv, Cwd: process.Cwd}
	for name, value := range process.Env {
		opts.Env = append(opts.Env, name+"="+value)
	}
	slices.Sort(opts.Env) // a placeholder depends on which variable registers its value first
	return opts
}

// Journals returns what each process has written so far, scrubbed, in the order of their starts.
func (b *Sandbox) Journals() ([]*transcript.Transcript, error) {
	journals, err := b.readJournals()
	if err != nil || !b.ScrubsOnRead {
		return journals, err
	}
	processes, err := b.Controller.GetProcesses()
	if err != nil {
		return nil, err
	}
	for i, journal := range journals {
		var process controller.Process
		if index := slices.IndexFunc(processes, func(p controller.Process) bool { return p.PID == Pid(journal.Path) }); index >= 0 {
			process = processes[index]
		}
		scrubber, err := scrub.NewForJournal(getScrubOptions(process))
		if err != nil {
			return nil, err
		} else if scrubber != nil {
			journals[i] = scrubber.Transcript(journal)
		}
	}
	return journals, nil
}

// RedactError returns err without the secrets of any process that has connected to the controller, or of its journal.
func (b *Sandbox) RedactError(err error) error {
	if err == nil {
		return nil
	}
	processes, processesErr := b.Controller.GetProcesses()
	journals, _ := b.readJournals() // [Sandbox.Check] and [Sandbox.Journals] report the error
	message := errors.Join(err, processesErr).Error()
	for _, process := range processes {
		message = scrub.NewRedactor(getScrubOptions(process), journals...)(message)
	}
	return errors.New(message)
}

// Received returns the lines that the processes have read, without those of other types if any is given.
func (b *Sandbox) Received(types ...string) (lines []string, err error) {
	journals, err := b.Journals()
	for _, t := range journals {
		for _, e := range t.Entries {
			if e.Kind == transcript.In && (len(types) == 0 || slices.Contains(types, wire.TypeOf(e.Data))) {
				lines = append(lines, e.Data)
			}
		}
	}
	return lines, err
}

// Check returns an error for each mismatch, and for each fault that never fired. It requires [Sandbox.InstallSelf].
func (b *Sandbox) Check() error {
	journals, err := b.readJournals()
	if err == nil && len(journals) == 0 && b.hasFaults {
		return errors.New("the faults never fired, because nothing started the fake pi; give the adapter the fake's path or environment")
	}
	for _, f := range validate.Check(journals...) {
		switch f.Rule {
		case validate.RuleMismatch:
			err = errors.Join(err, errors.New("mismatch: "+terminal.EscapeControls(f.Message)))
		case validate.RuleNeverFired:
			err = errors.Join(err, errors.New(terminal.EscapeControls(f.Message)))
		}
	}
	return b.RedactError(err)
}
