package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/pirig/pirig/cmd/pirig/internal/render"
	"github.com/pirig/pirig/internal/pi/args"
	"github.com/pirig/pirig/internal/pi/executable"
	"github.com/pirig/pirig/internal/realpi"
	"github.com/pirig/pirig/internal/scrub"
	"github.com/pirig/pirig/internal/shim"
	"github.com/pirig/pirig/internal/sys/safefile"
	"github.com/pirig/pirig/internal/transcriptdir"
	"github.com/pirig/pirig/recorder"
	"github.com/pirig/pirig/replay"
	"github.com/pirig/pirig/scenario"
	"github.com/pirig/pirig/transcript"
)

// selectOutputDirectory returns the absolute directory to which the shim records, or "" if it replays.
func (f *shimFlags) selectOutputDirectory() (string, error) {
	if f.cmd.Flags().Changed("record") {
		if f.recordDirectory == "" {
			return "", errors.New("--record is empty: name a directory")
		}
		paths, err := transcriptdir.ListTranscripts(f.recordDirectory)
		if err != nil {
			return "", err
		}
		if len(paths) > 0 && !f.force {
			return "", fmt.Errorf("--record %s already has transcripts; name another directory, or replace them with --force", f.recordDirectory)
		}
		return filepath.Abs(f.recordDirectory)
	}
	mode, err := transcriptdir.ParseMode(f.recordMode)
	if err != nil || mode == transcriptdir.None {
		return "", err
	}
	fixture := f.fake.getenv(replay.EnvFixture)
	if fixture == "" || scenario.IsFile(fixture) || transcriptdir.HasTranscriptExtension(fixture) {
		return "", fmt.Errorf("--record-mode %s needs a directory as --fixture", mode)
	}
	paths, err := transcriptdir.ListTranscripts(fixture)
	if err != nil || !mode.ShouldRecord(len(paths)) {
		return "", err
	}
	if f.fake.getenv(replay.EnvFaults) != "" {
		return "", fmt.Errorf("--record-mode %s would record real pi, which --fault does not apply to; record %s without --fault", mode, fixture)
	}
	return fixture, nil
}

func (f *shimFlags) writeRecordingShim(pirig, outputDirectory string) error {
	targetArgs, err := f.getRecordTargetArgs()
	if err != nil {
		return err
	}
	oldPaths, err := transcriptdir.ListTranscripts(outputDirectory)
	if err := errors.Join(err, transcriptdir.CheckReplaceable(oldPaths...)); err != nil {
		return err
	}
	recording := transcriptdir.NewShimRecording(outputDirectory, f.directory)
	command := []string{"record", "--output", outputDirectory, "--shim-state", recording.StateDirectory}
	settings := shim.Settings{Pirig: slices.Concat(command, targetArgs, []string{"--"})}
	f.scrubbed.configureShim(&settings)
	if err := shim.Write(f.directory, pirig, settings); err != nil {
		return err
	}
	return recording.Reset()
}

// getRecordTargetArgs returns the flags of the record command that select pi. Real pi is resolved now, before the shim is on PATH.
func (f *shimFlags) getRecordTargetArgs() (flags []string, err error) {
	if f.target.cwd != "" {
		cwd, err := filepath.Abs(f.target.cwd)
		if err != nil {
			return nil, err
		}
		flags = append(flags, "--cwd", cwd)
	}
	if f.cmd.Flags().Changed("record-mode") { // the fake's settings are for replay
		flags = append(flags, "--shim-journal", f.fake.getenv(replay.EnvJournal))
	} else {
		for _, setting := range replay.Settings {
			for _, entry := range f.fake.env {
				if value, ok := strings.CutPrefix(entry, setting.Env+"="); ok {
					flags = append(flags, "--"+setting.Flag+"="+value)
				}
			}
		}
		if f.target.pi == "" && len(f.fake.env) > 0 {
			return flags, replay.Check(f.fake.env)
		}
		if _, err := f.target.liveScenario(); err != nil {
			return nil, err
		}
	}
	pi := f.target.pi
	if realpi.IsVersion(pi) {
		_, err = realpi.Find(f.cmd.Context(), pi, f.cmd.ErrOrStderr())
	} else if pi, err = shim.FindRealPi(cmp.Or(pi, os.Getenv(executable.EnvVariable)), f.directory); err != nil {
		err = fmt.Errorf("%w; name one with --pi", err)
	}
	return append(flags, "--pi", pi), err
}

// shimRecordFlags are the hidden flags that a recording shim passes to the record command.
type shimRecordFlags struct{ stateDirectory, journalDirectory string }

func (f *shimRecordFlags) addFlags(cmd *cobra.Command) {
	for name, value := range map[string]*string{"shim-state": &f.stateDirectory, "shim-journal": &f.journalDirectory} {
		cmd.Flags().StringVar(value, name, "", "")
		cmd.Flags().Lookup(name).Hidden = true
	}
}

// recordProcess is [record]. Under a shim, it also numbers the transcript in the directory opts.Output and commits it.
func (f *shimRecordFlags) recordProcess(cmd *cobra.Command, opts recorder.Options) (result recorder.Result, err error) {
	if f.stateDirectory == "" || !args.Parse(opts.Args).StartsSession() {
		return record(cmd, opts)
	}
	recording := transcriptdir.Recording{Directory: opts.Output, StateDirectory: f.stateDirectory}
	if opts.Output, err = recording.StartProcess(); err != nil {
		return result, err
	}
	// A client may send SIGTERM when pi's stdout closes, which must not interrupt the commit.
	ignoredSignals := make(chan os.Signal, 1)
	signal.Notify(ignoredSignals, recorder.Forwarded...)
	defer signal.Stop(ignoredSignals)
	if result, err = record(cmd, opts); err != nil {
		return result, err
	}
	recorded, err := transcript.ReadFile(result.Path)
	if err != nil {
		return result, err
	}
	if f.journalDirectory != "" { // so that "pirig check JOURNAL" works in every record mode
		err = safefile.Write(scrub.ProcessFile(f.journalDirectory), false, recorded.Bytes())
	}
	if !hasNormalExit(recorded) {
		return result, err
	}
	finalPath, commitErr := recording.CommitProcess(result.Path, func(oldPath, _ string) bool {
		old, err := transcript.ReadFile(oldPath)
		return err == nil && len(render.Diff(old, recorded)) == 0
	})
	if commitErr == nil && finalPath != result.Path {
		notice(cmd, "%s is up to date", finalPath)
	}
	return result, errors.Join(err, commitErr)
}

// hasNormalExit reports whether the recorded pi exited with status 0 or because of SIGTERM, the ways in which clients end it.
func hasNormalExit(t *transcript.Transcript) bool {
	return slices.ContainsFunc(t.Entries, func(e transcript.Entry) bool {
		return e.Kind == transcript.Exit && (e.Data == "SIGTERM" || e.Data == "" && (e.Code == 0 || e.Code == 128+int(syscall.SIGTERM)))
	})
}
