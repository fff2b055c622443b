package scrub_test

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"

	"github.com/pirig/pirig/internal/scrub"
	"github.com/pirig/pirig/transcript"
)

func createWriter(t testing.TB, s *scrub.Scrubber) (*scrub.Writer, string) {
	path := filepath.Join(t.TempDir(), "t.jsonl")
	w, err := scrub.Create(path, false, transcript.Header{}, s)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = w.Close() })
	return w, path
}

func writeLines(t testing.TB, w *scrub.Writer, lines ...string) {
	for _, e := range newTranscript(lines...).Entries {
		if err := w.Write(e); err != nil {
			t.Fatal(err)
		}
	}
}

func readLines(t *testing.T, path string) []string {
	tr, err := transcript.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return getLines(tr)
}

func TestNotesAndFinishedMessagesOvertakeWhatIsOpen(t *testing.T) {
	const bash, answer = `{"type":"bash_execution_update","delta":"a"}`, `{"type":"response","command":"bash"}`
	w, path := createWriter(t, scrub.New(scrub.Options{}))
	assertLines := func(expected ...string) {
		t.Helper()
		if diff := cmp.Diff(expected, readLines(t, path)); diff != "" {
			t.Error(diff)
		}
	}
	writeLines(t, w, bash, formatUpdate("a", "a"))
	_ = w.Write(transcript.Entry{Kind: transcript.Note, Topic: transcript.NoteWaiting, Data: "abort"})
	assertLines("abort")
	writeLines(t, w, messageEnd)
	assertLines("abort", formatUpdate("a", "a"), messageEnd)
	writeLines(t, w, answer)
	assertLines("abort", formatUpdate("a", "a"), messageEnd, bash, answer)
}

func TestASecretRecognisedLateIsRemovedFromEarlierLines(t *testing.T) {
	lines := []string{formatUpdate(key[:5], ""), formatUpdate(key[5:], key), messageEnd, "API_TOKEN=" + key, "more"}
	expected := []string{formatUpdate(placeholder, ""), formatUpdate("", placeholder), messageEnd, "API_TOKEN=" + placeholder, "more"}
	w, path := createWriter(t, scrub.New(scrub.Options{}))
	writeLines(t, w, lines...)
	beforeClose := readLines(t, path)
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	for _, actual := range [][]string{beforeClose, readLines(t, path), getLines(scrub.New(scrub.Options{}).Transcript(newTranscript(lines...)))} {
		if diff := cmp.Diff(expected, actual); diff != "" {
			t.Error(diff)
		}
	}
	if files, _ := filepath.Glob(filepath.Join(filepath.Dir(path), "*")); len(files) != 1 {
		t.Errorf("left behind: %q", files)
	}
}

func TestASecretThatOnlyTheClosingRecordContainsInFullIsNotWrittenInPart(t *testing.T) {
	partial := func(text string) string {
		return `{"type":"tool_execution_update","toolCallId":"1","text":"` + text + `"}`
	}
	end := func(text string) string {
		return `{"type":"tool_execution_end","toolCallId":"1","text":"` + text + `"}`
	}
	w, path := createWriter(t, scrub.New(scrub.Options{Env: []string{"HOME=/home/ada"}}))
	writeLines(t, w, partial("/home/ada db://u:"+key), end("/home/ada db://u:"+key+"9@host"))
	if diff := cmp.Diff([]string{partial("/__HOME__ db://u:" + placeholder), end("/__HOME__ db://u:" + placeholder + "@host")}, readLines(t, path)); diff != "" {
		t.Error(diff)
	}
}

func TestDeltasThatAreNotUTF8AreWrittenAsTextAndComeBackTheSame(t *testing.T) {
	bad := func(line string) string { return strings.ReplaceAll(line, "BAD", "\xff") }
	lines := []string{formatUpdate("a", ""), bad(formatUpdate("BAD", "")), formatUpdate("b", prefixes[1]), bad(formatUpdate("c", prefixes[1]+"BAD")), messageEnd}
	w, path := createWriter(t, scrub.New(scrub.Options{}))
	writeLines(t, w, lines...)
	if diff := cmp.Diff(lines, readLines(t, path)); diff != "" {
		t.Error(diff)
	}
	if file, _ := os.ReadFile(path); !utf8.Valid(file) {
		t.Errorf("the file is not UTF-8: %q", file)
	}
}

func TestALongRunningToolIsNotHeldForEver(t *testing.T) {
	w, path := createWriter(t, scrub.New(scrub.Options{}))
	for i := range 10 {
		writeLines(t, w, fmt.Sprintf(`{"type":"tool_execution_update","toolCallId":"1","text":"%s%d"}`, strings.Repeat("x", 1<<20), i))
	}
	if n := len(readLines(t, path)); n == 0 || n == 10 {
		t.Errorf("%d of 10 partial results were written", n)
	}
}

func TestTheSnapshotsOfAnOpenMessageShareTheirMemory(t *testing.T) {
	getHeapSize := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	w, path := createWriter(t, scrub.New(scrub.Options{}))
	const deltas, delta = 500, "one more \"line\" of an answer that goes on and on, and that each snapshot repeats\n"
	line := func(i int) string { return formatUpdate(delta, strings.Repeat(delta, i+1)) }
	before, size := getHeapSize(), int64(0)
	for i := range deltas {
		size += int64(len(line(i)))
		writeLines(t, w, line(i))
	}
	if held := getHeapSize() - before; held > size/5 {
		t.Errorf("%d bytes of snapshots are held in %d", size, held)
	}
	writeLines(t, w, messageEnd)
	for i, actual := range readLines(t, path)[:deltas] {
		if actual != line(i) {
			t.Fatalf("line %d is %s", i, actual)
		}
	}
}
