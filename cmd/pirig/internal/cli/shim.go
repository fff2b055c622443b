package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pirig/pirig/internal/backend"
	"github.com/pirig/pirig/internal/realpi"
	"github.com/pirig/pirig/internal/shim"
	"github.com/pirig/pirig/internal/transcriptdir"
	"github.com/pirig/pirig/replay"
)

type shimFlags struct {
	cmd      *cobra.Command
	target   *targetFlags
	scrubbed scrubFlags

	recordDirectory, recordMode string
	force                       bool

	directory string // the shim's, absolute
	fake      target // its env has the fake's settings only
}

func shimCommand() *cobra.Command {
	var f shimFlags
	f.cmd = &cobra.Command{
		Use:   "shim DIR",
		Short: "Write a directory whose pi plays a fixture, or records real pi",
		Long: `Write DIR/pi, DIR/pi.js (for "node pi.js") and DIR/pi.cmd, with their settings
beside them, so that they work under an empty environment. Put DIR first on PATH,
or give DIR/pi to the program under test. Each call starts a new run, and
renames earlier journals to *.jsonl.old.

On Windows DIR has npm's launchers (pi, pi.cmd and pi.ps1), and the executable,
whose path is printed, is DIR\libexec\pi.exe.

With --pi, real pi plays the scenario: it gets no key, its model requests go to
loopback, and a tool call returns the scenario's result unless it has "execute: true".

With --record OUT, DIR/pi runs real pi and records process N to OUT/N.jsonl.
That directory can then be the fixture. With --fixture OUT, --record-mode chooses
between recording and replay. An old transcript is replaced only by a complete
new one that "pirig diff" finds different.`,
		Example: `  pirig shim bin --fixture chat.yaml --fault retry
  PATH="$PWD/bin:$PATH" npm test

  pirig shim bin --fixture chat.yaml --fault retry --pi latest

  pirig shim bin --record fixtures/resume
  pirig shim bin --fixture fixtures/resume --record-mode once`,
		Args: requireArgs(cobra.ExactArgs(1), "one directory for the shim"),
		RunE: func(_ *cobra.Command, args []string) error { return f.writeShim(args[0]) },
	}
	f.target = addTargetFlags(f.cmd)
	flags := f.cmd.Flags()
	flags.StringVar(&f.recordDirectory, "record", "", "record real pi to this `directory`")
	flags.BoolVar(&f.force, "force", false, "let --record replace the transcripts in its directory")
	flags.StringVar(&f.recordMode, "record-mode", string(transcriptdir.None),
		"the `mode` for the --fixture directory: once records if it has no transcript, replace always records, none replays")
	markConflict(f.cmd, "record", "record-mode")
	markConflict(f.cmd, "force", "record-mode")
	f.scrubbed.add(f.cmd)
	return f.cmd
}

func (f *shimFlags) writeShim(directory string) (err error) {
	if f.directory, err = filepath.Abs(directory); err != nil {
		return err
	}
	if f.fake.env, err = f.target.fake.settings(); err != nil {
		return err
	}
	pirig, err := os.Executable()
	if err != nil {
		return err
	}
	outputDirectory, err := f.selectOutputDirectory()
	if err != nil {
		return err
	}
	if outputDirectory != "" {
		err = f.writeRecordingShim(pirig, outputDirectory)
	} else {
		err = f.writePlayingShim(pirig)
	}
	if err != nil {
		return err
	}
	if err := archiveJournals(f.cmd, f.fake.getenv(replay.EnvJournal), f.fake.getenv(replay.EnvFixture)); err != nil {
		return err
	}
	_, err = fmt.Fprintln(f.cmd.OutOrStdout(), shim.Binary(f.directory))
	return err
}

// findFakeExecutable returns the fakepi that is installed beside pirig, which starts faster, or else pirig.
func findFakeExecutable(pirig string) string {
	fake := filepath.Join(filepath.Dir(pirig), fakeCommand+strings.TrimPrefix(filepath.Base(shim.Binary("")), "pi"))
	if info, err := os.Stat(fake); err == nil && info.Mode().IsRegular() {
		return fake
	}
	return pirig
}

// openBackend returns the fake, or the real pi that --pi names. With --record-mode, --pi is only the pi to record.
func (f *shimFlags) openBackend() (b backend.Backend, err error) {
	spec := f.target.pi
	switch flags := f.cmd.Flags(); {
	case flags.Changed("record-mode"):
		return b, nil
	case f.target.cwd != "" || f.force:
		return b, errors.New("--cwd and --force apply to recording; use them with --record or --record-mode")
	case flags.Changed("pi") && spec == "":
		return b, errors.New("--pi is empty: name a path, a name on PATH, or a version")
	case spec != "" && !realpi.IsVersion(spec):
		if spec, err = shim.FindRealPi(spec, f.directory); err != nil {
			return b, err
		}
	}
	return backend.Open(f.cmd.Context(), spec, f.cmd.ErrOrStderr())
}

// writePlayingShim validates the fake's settings and writes the shim. Unless they name a home, the home is in the shim.
func (f *shimFlags) writePlayingShim(program string) error {
	b, err := f.openBackend()
	if err != nil {
		return err
	} else if !b.IsReal() {
		program = findFakeExecutable(program)
	}
	settings := b.GetSettings(f.fake.env)
	defaultHome := filepath.Join(f.directory, "fakepi-home")
	if f.fake.getenv(replay.EnvHome) == "" {
		settings.Env = append(settings.Env, replay.EnvHome+"="+defaultHome)
	}
	if err := b.Check(settings.Env); err != nil {
		return err
	}
	for _, path := range transcriptdir.ListPartialFiles(f.fake.getenv(replay.EnvFixture)) {
		notice(f.cmd, "%s is an incomplete recording and is not replayed; delete it, or remove .partial from its name to use it", path)
	}
	f.scrubbed.configureShim(&settings)
	if err := shim.Write(f.directory, program, settings); err != nil {
		return err
	}
	return replay.ResetCount(defaultHome)
}
