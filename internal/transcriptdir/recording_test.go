package transcriptdir_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pirig/pirig/internal/sys/safefile"
	"github.com/pirig/pirig/internal/sys/textfile"
	"github.com/pirig/pirig/internal/transcriptdir"
)

const header = `{"pirig":1,"pi":"1.11.0","argv":[]}` + "\n"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// A testRecording has transcripts that consist of a header and one word. Words that differ only in case are equal.
type testRecording struct {
	transcriptdir.Recording
	t *testing.T
}

// newRecording starts a run on a directory with the given files, each as name=word.
func newRecording(t *testing.T, files ...string) testRecording {
	r := testRecording{transcriptdir.Recording{Directory: t.TempDir(), StateDirectory: t.TempDir()}, t}
	for _, file := range files {
		name, word, _ := strings.Cut(file, "=")
		r.writeWord(filepath.Join(r.Directory, name), word)
	}
	r.reset()
	return r
}

func (r testRecording) reset() {
	if err := r.Reset(); err != nil {
		r.t.Fatal(err)
	}
}

func (r testRecording) writeWord(path, word string) {
	if err := safefile.Write(path, false, []byte(header+word)); err != nil {
		r.t.Error(err)
	}
}

func (r testRecording) startProcess(word string) string {
	path := must(r.StartProcess())
	r.writeWord(path, word)
	return path
}

func (r testRecording) commitProcess(path string) {
	must(r.CommitProcess(path, func(oldPath, newPath string) bool {
		return strings.EqualFold(must(textfile.Read(oldPath)), must(textfile.Read(newPath)))
	}))
}

func (r testRecording) assertFiles(expected string) {
	r.t.Helper()
	var files []string
	for _, entry := range must(os.ReadDir(r.Directory)) {
		files = append(files, entry.Name()+"="+strings.TrimPrefix(must(textfile.Read(filepath.Join(r.Directory, entry.Name()))), header))
	}
	if actual := strings.Join(files, " "); actual != expected {
		r.t.Errorf("expected %s, actual %s", expected, actual)
	}
}

func TestFirstRecordingNeedsNoCommit(t *testing.T) {
	r := newRecording(t)
	r.startProcess("a")
	r.commitProcess(r.startProcess("b"))
	r.assertFiles("1.jsonl=a 2.jsonl=b")
}

func TestOldTranscriptStaysUntilItsProcessCommits(t *testing.T) {
	r := newRecording(t, "0.jsonl=a", "1.jsonl=b", "10.jsonl=d", "9.jsonl.gz=c")
	first, second := r.startProcess("w"), r.startProcess("x")
	r.assertFiles("0.jsonl=a 1.jsonl=b 1.jsonl.partial=w 10.jsonl=d 2.jsonl.partial=x 9.jsonl.gz=c")
	r.commitProcess(second)
	r.assertFiles("1.jsonl=a 1.jsonl.partial=w 2.jsonl=x")
	r.commitProcess(first)
	third := r.startProcess("y")
	r.assertFiles("1.jsonl=w 2.jsonl=x 3.jsonl.gz=c 3.jsonl.partial=y")
	r.commitProcess(third)
	r.assertFiles("1.jsonl=w 2.jsonl=x 3.jsonl.gz=y")
}

func TestEqualRecordingKeepsContentModeAndModificationTime(t *testing.T) {
	r := newRecording(t, "1.jsonl=a", "2.jsonl=b")
	expected := map[string]os.FileInfo{}
	for _, path := range must(transcriptdir.ListTranscripts(r.Directory)) {
		must(0, os.Chmod(path, 0o644))
		must(0, os.Chtimes(path, time.Time{}, time.Unix(1e9, 0)))
		expected[path] = must(os.Stat(path))
	}
	r.reset()
	r.commitProcess(r.startProcess("A"))
	r.commitProcess(r.startProcess("B"))
	r.assertFiles("1.jsonl=a 2.jsonl=b")
	for path, info := range expected {
		if actual := must(os.Stat(path)); actual.Mode() != info.Mode() || !actual.ModTime().Equal(info.ModTime()) {
			t.Errorf("%s: expected %v %v, actual %v %v", path, info.Mode(), info.ModTime(), actual.Mode(), actual.ModTime())
		}
	}
}

func TestConcurrentProcessesGetConsecutiveNumbers(t *testing.T) {
	const processCount = 9
	r := newRecording(t, "1.jsonl=old", "2.jsonl=old")
	var processes sync.WaitGroup
	var expected []string
	for index := range processCount {
		expected = append(expected, fmt.Sprintf("%d.jsonl=new", index+1))
		processes.Go(func() { r.commitProcess(r.startProcess("new")) })
	}
	processes.Wait()
	r.assertFiles(strings.Join(expected, " "))
}
