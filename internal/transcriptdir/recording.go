package transcriptdir

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/gofrs/flock"
)

// partialSuffix follows the name of a transcript that has not yet replaced its predecessor.
const partialSuffix = ".partial"

// A Recording replaces the transcripts of Directory with those of the processes of one test run.
// Process N gets the file N.jsonl. Several processes may use one Recording at the same time.
//
// Nothing signals the end of the run, so each commit treats the processes started so far as the
// complete run. Until the first commit, the old transcripts are untouched. After it, Directory has
// one transcript for each started process: the new one if it is committed, otherwise the old one.
// Old transcripts with higher numbers are kept in StateDirectory, and return if their process starts.
type Recording struct {
	Directory string
	// StateDirectory belongs to the Recording. [Recording.Reset] deletes its content.
	StateDirectory string
}

// NewShimRecording returns the Recording of a shim that records to directory.
func NewShimRecording(directory, shimDirectory string) Recording {
	return Recording{Directory: directory, StateDirectory: filepath.Join(shimDirectory, "pirig-recording")}
}

// getSelectedDirectory returns the directory with the transcript that each process number would get now.
func (r Recording) getSelectedDirectory() string {
	return filepath.Join(r.StateDirectory, "transcripts")
}

// getStartedDirectory returns the directory with one file for each started process, which holds its id.
func (r Recording) getStartedDirectory() string { return filepath.Join(r.StateDirectory, "started") }

// getCommitMarker returns the file that exists once a transcript is committed.
func (r Recording) getCommitMarker() string { return filepath.Join(r.StateDirectory, "committed") }

// Reset starts a new run, and deletes the partial files of an earlier one.
// The caller has checked the transcripts of Directory with [CheckReplaceable].
func (r Recording) Reset() error {
	oldPaths, err := ListTranscripts(r.Directory)
	if err != nil {
		return err
	}
	err = errors.Join(os.RemoveAll(r.StateDirectory), os.MkdirAll(r.getStartedDirectory(), 0o700))
	for index, path := range oldPaths {
		name := formatName(index + 1)
		if strings.HasSuffix(path, ".gz") {
			name += ".gz"
		}
		err = errors.Join(err, copyTranscript(path, filepath.Join(r.getSelectedDirectory(), name)))
	}
	for _, path := range ListPartialFiles(r.Directory) {
		err = errors.Join(err, os.Remove(path))
	}
	return err
}

// StartProcess returns the path to which the next process is recorded. If Directory had
// no transcript, that is the final path, so that the recording survives a SIGKILL.
func (r Recording) StartProcess() (path string, err error) {
	lock, err := r.acquireLock()
	if err != nil {
		return "", err
	}
	defer lock.Close()
	started, err := os.ReadDir(r.getStartedDirectory())
	if err != nil {
		return "", err
	}
	name := formatName(len(started) + 1)
	if err := os.WriteFile(filepath.Join(r.getStartedDirectory(), name), []byte(strconv.Itoa(os.Getpid())), 0o600); err != nil {
		return "", err
	}
	path = filepath.Join(r.Directory, name)
	if !fileExists(r.getSelectedDirectory()) {
		return path, nil
	}
	return path + partialSuffix, r.updateDirectory()
}

// ListProcesses returns the id of each process that has called [Recording.StartProcess], and the current path of its transcript.
func (r Recording) ListProcesses() (pids []int, paths []string) {
	for number := 1; ; number++ {
		text, err := os.ReadFile(filepath.Join(r.getStartedDirectory(), formatName(number)))
		if err != nil {
			return pids, paths
		}
		pid, _ := strconv.Atoi(string(text))
		path := filepath.Join(r.Directory, formatName(number))
		for _, suffix := range []string{partialSuffix, ".gz"} {
			if fileExists(path + suffix) {
				path += suffix
			}
		}
		pids, paths = append(pids, pid), append(paths, path)
	}
}

// CommitProcess accepts the complete transcript at a path from [Recording.StartProcess], and returns its final path.
// It keeps the old transcript if isEqual returns true for the two files.
func (r Recording) CommitProcess(path string, isEqual func(oldPath, newPath string) bool) (finalPath string, err error) {
	finalPath, isPartial := strings.CutSuffix(path, partialSuffix)
	if !isPartial {
		return path, nil
	}
	lock, err := r.acquireLock()
	if err != nil {
		return "", err
	}
	defer lock.Close()
	selectedPath := filepath.Join(r.getSelectedDirectory(), filepath.Base(finalPath))
	if fileExists(selectedPath + ".gz") {
		selectedPath, finalPath = selectedPath+".gz", finalPath+".gz"
	}
	if !fileExists(selectedPath) || !isEqual(selectedPath, path) {
		if err := copyTranscript(path, selectedPath); err != nil {
			return "", err
		}
	}
	if err := os.WriteFile(r.getCommitMarker(), nil, 0o600); err != nil {
		return "", err
	}
	if err := r.updateDirectory(); err != nil {
		return "", err
	}
	return finalPath, os.Remove(path)
}

// updateDirectory makes Directory hold the selected transcript of each started process, and no other.
// It does nothing before the first commit, and deletes no file unless every copy succeeded.
func (r Recording) updateDirectory() error {
	if !fileExists(r.getCommitMarker()) {
		return nil
	}
	selectedPaths, selectedErr := ListTranscripts(r.getSelectedDirectory())
	stalePaths, err := ListTranscripts(r.Directory)
	if err := errors.Join(selectedErr, err); err != nil {
		return err
	}
	for _, source := range selectedPaths {
		name := filepath.Base(source)
		if !fileExists(filepath.Join(r.getStartedDirectory(), strings.TrimSuffix(name, ".gz"))) {
			continue
		}
		destination := filepath.Join(r.Directory, name)
		if err := copyTranscript(source, destination); err != nil {
			return err
		}
		stalePaths = slices.DeleteFunc(stalePaths, func(path string) bool { return path == destination })
	}
	if err := CheckReplaceable(stalePaths...); err != nil {
		return err
	}
	for _, path := range stalePaths {
		err = errors.Join(err, os.Remove(path))
	}
	return err
}

func (r Recording) acquireLock() (*flock.Flock, error) {
	lock := flock.New(filepath.Join(r.StateDirectory, "lock"))
	if err := lock.Lock(); err != nil {
		return nil, fmt.Errorf("cannot lock the recording state: %w", err)
	}
	return lock, nil
}

// ListPartialFiles returns the paths of the transcripts in directory that were started and never committed.
func ListPartialFiles(directory string) (paths []string) {
	entries, _ := os.ReadDir(directory)
	for _, entry := range entries {
		digits, _, _ := strings.Cut(entry.Name(), ".")
		if number, err := strconv.Atoi(digits); err == nil && entry.Name() == formatName(number)+partialSuffix {
			paths = append(paths, filepath.Join(directory, entry.Name()))
		}
	}
	return paths
}

func formatName(processNumber int) string { return strconv.Itoa(processNumber) + ".jsonl" }

func fileExists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
