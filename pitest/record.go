package pitest

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/pirig/pirig/internal/shim"
	"github.com/pirig/pirig/internal/sys/safefile"
	"github.com/pirig/pirig/internal/transcriptdir"
	"github.com/pirig/pirig/transcript"
)

// EnvRecord is the variable that overrides the [RecordMode] of every test.
// Its value is a [Mode]. 1 means replace, and 0 means none.
const EnvRecord = transcriptdir.EnvRecord

// A Mode says when a test records real pi instead of replaying its fixture.
type Mode string

// The record modes.
const (
	RecordNone    = Mode(transcriptdir.None)    // never; the default
	RecordOnce    = Mode(transcriptdir.Once)    // if the fixture has no transcript
	RecordReplace = Mode(transcriptdir.Replace) // always
)

// RecordMode sets when the test records. A test with faults or with a scenario never records.
func RecordMode(mode Mode) Option { return func(c *config) { c.recordMode = mode } }

const module = "github.com/pirig/pirig"

// shouldRecord reports whether the test records fixture, which is an absolute path or "".
func (c config) shouldRecord(fixture string) (bool, error) {
	mode, err := transcriptdir.SelectMode(os.Getenv(EnvRecord), string(c.recordMode))
	if err != nil {
		return false, fmt.Errorf("%s or RecordMode: %w", EnvRecord, err)
	}
	if !isRecordable(fixture) || len(c.faults) > 0 {
		return false, nil
	}
	paths, err := listFixtureFiles(fixture)
	if err != nil || !mode.ShouldRecord(len(paths)) {
		return false, err
	}
	return true, transcriptdir.CheckReplaceable(paths...)
}

// isRecordable reports whether fixture is, or can become, an uncompressed transcript or a directory.
func isRecordable(fixture string) bool {
	if info, err := os.Stat(fixture); err == nil {
		return info.IsDir() || isTranscript(fixture)
	}
	return fixture != "" && (isTranscript(fixture) || filepath.Ext(fixture) == "")
}

func isTranscript(path string) bool { return filepath.Ext(path) == ".jsonl" }

// listFixtureFiles returns the existing transcripts of a recordable fixture.
func listFixtureFiles(fixture string) ([]string, error) {
	if !isTranscript(fixture) {
		return transcriptdir.ListTranscripts(fixture)
	}
	if _, err := os.Stat(fixture); errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return []string{fixture}, nil
}

// startRecording makes the sandbox's pi a recorder. That is the pirig program, so that
// users of this package do not build the recorder and the comparison into their tests.
func (p *Pi) startRecording(fixture string) {
	p.t.Helper()
	realPi, err := shim.FindRealPi(os.Getenv("AGENTPROTO_PI_BIN"), p.piSandbox.Bin)
	p.must(err)
	pirig, err := findPirig(filepath.Dir(p.piSandbox.Bin))
	p.must(err)
	p.must(shim.Write(p.piSandbox.Bin, pirig, shim.Settings{Pirig: []string{"record", "--output", p.piSandbox.Journal, "--pi", realPi, "--"}}))
	p.t.Cleanup(func() {
		p.t.Helper()
		defer func() { p.must(p.piSandbox.Close()) }()
		if p.t.Failed() || p.t.Skipped() {
			p.t.Logf("pitest: the test did not pass, so %s is unchanged", fixture)
			return
		}
		isEqual := func(oldPath, newPath string) bool {
			return exec.Command(pirig, "diff", "--no-scrub", oldPath, newPath).Run() == nil
		}
		p.must(saveRecordings(fixture, filepath.Join(filepath.Dir(p.piSandbox.Bin), "recording"), p.Journals(), isEqual))
		p.t.Logf("pitest: recorded %s", fixture)
	})
}

// findPirig returns the pirig on PATH, or else builds the one of this package's module in directory.
func findPirig(directory string) (string, error) {
	if path, err := exec.LookPath("pirig"); err == nil {
		return path, nil
	}
	source, err := readOutput(exec.Command("go", "list", "-m", "-f", "{{.Dir}}", module))
	if err == nil {
		_, err = readOutput(exec.Command("go", "build", "-C", source, "-buildvcs=false", "-o", directory+string(filepath.Separator), "./cmd/pirig"))
	}
	if err != nil {
		return "", fmt.Errorf("recording needs pirig: go install %s/cmd/pirig@latest\n%w", module, err)
	}
	return exec.LookPath(filepath.Join(directory, "pirig"))
}

func readOutput(cmd *exec.Cmd) (string, error) {
	stdout, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("%s: %s", cmd, bytes.TrimSpace(exit.Stderr))
	}
	return string(bytes.TrimSpace(stdout)), err
}

// saveRecordings replaces the transcripts of fixture, except those for which isEqual returns true.
func saveRecordings(fixture, stateDirectory string, recordings []*transcript.Transcript, isEqual func(oldPath, newPath string) bool) error {
	switch {
	case len(recordings) == 0:
		return fmt.Errorf("nothing started pi, so %s was not recorded", fixture)
	case isTranscript(fixture) && len(recordings) > 1:
		return fmt.Errorf("pi was started %d times, and %s can hold one transcript; name a directory as the fixture", len(recordings), fixture)
	case isTranscript(fixture) && isEqual(fixture, recordings[0].Path):
		return nil
	case isTranscript(fixture):
		return safefile.Write(fixture, true, recordings[0].Bytes())
	}
	recording := transcriptdir.Recording{Directory: fixture, StateDirectory: stateDirectory}
	if err := recording.Reset(); err != nil {
		return err
	}
	// Every new file is written before the first commit changes an old one.
	var paths []string
	for _, t := range recordings {
		path, err := recording.StartProcess()
		if err == nil {
			err = safefile.Write(path, false, t.Bytes())
		}
		if err != nil {
			return err
		}
		paths = append(paths, path)
	}
	for _, path := range paths {
		if _, err := recording.CommitProcess(path, isEqual); err != nil {
			return err
		}
	}
	return nil
}
