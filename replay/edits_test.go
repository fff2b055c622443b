package replay_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pirig/pirig/replay"
	"github.com/pirig/pirig/wire"
)

// runInDirectory plays one prompt in the JSON mode, with edits applied in directory unless settings turn that off.
func runInDirectory(t *testing.T, directory, fixturePath string, settings ...string) (stdout, stderr string, status int) {
	var output, errorOutput strings.Builder
	status = replay.Process{
		Config: replay.Config{Fixture: fixturePath, ApplyEdits: true}, Args: []string{"--mode", "json", "go"},
		Env: environ(t, settings), Dir: directory, Stdout: &output, Stderr: &errorOutput,
	}.Run(t.Context())
	return output.String(), errorOutput.String(), status
}

func writeToolScenario(t *testing.T, tools string) string {
	return write(t, "tools.yaml", "turns: [{replies: [{tools: ["+tools+"]}, {say: Done.}]}]")
}

func TestApplyEditsPerformsWriteAndEdit(t *testing.T) {
	directory := t.TempDir()
	fixturePath := writeToolScenario(t, `{name: write, args: {path: sub/a.txt, content: "one\ntwo\n"}},
  {name: edit, args: {path: sub/a.txt, edits: [{oldText: two, newText: "2"}]}},
  {name: edit, args: {path: sub/a.txt, edits: [{oldText: absent, newText: x}]}},
  {name: write, args: {path: sub/a.txt, content: x}, isError: true, result: Denied},
  {name: bash, args: {command: touch b.txt}}`)
	runInDirectory(t, directory, fixturePath, "APPLY_EDITS=0")
	entries, _ := os.ReadDir(directory)
	expect(t, "file count without the setting", len(entries), 0)

	stdout, stderr, status := runInDirectory(t, directory, fixturePath)
	expect(t, "status with stderr "+stderr, status, 0)
	expect(t, "content", read(t, filepath.Join(directory, "sub", "a.txt")), "one\n2\n")
	contains(t, "stdout", stdout, "Successfully wrote to sub/a.txt", `"diff":" 1 one\n-2 two\n+2 2"`, "Could not find the exact text in sub/a.txt.")
	entries, _ = os.ReadDir(directory)
	expect(t, "file count", len(entries), 1)
}

func TestApplyEditsRejectsPathsOutsideTheWorkingDirectory(t *testing.T) {
	outside := t.TempDir()
	directory := filepath.Join(outside, "work")
	if err := os.Mkdir(directory, 0o700); err != nil {
		t.Fatal(err)
	}
	for name, target := range map[string]string{"parent": outside, "dangling": filepath.Join(outside, "a.txt")} {
		if err := os.Symlink(target, filepath.Join(directory, name)); err != nil {
			t.Skip("symbolic links are unavailable:", err)
		}
	}
	for _, path := range []string{"../a.txt", filepath.Join(outside, "a.txt"), "parent/a.txt", "dangling", "~/a.txt"} {
		_, stderr, status := runInDirectory(t, directory, writeToolScenario(t, "{name: write, args: {path: "+wire.Quote(path)+", content: x}}"))
		expect(t, "status for "+path, status, replay.ExitBadSetting)
		contains(t, "stderr", stderr, "tools.yaml:1", "--apply-edits", filepath.Base(path))
		entries, _ := os.ReadDir(outside)
		expect(t, "file count after "+path, len(entries), 1)
	}
	absolutePath := filepath.Join(directory, "parent", "work", "inside.txt")
	runInDirectory(t, directory, writeToolScenario(t, "{name: write, args: {path: "+wire.Quote(absolutePath)+", content: x}}"))
	expect(t, "content through a link that leads back inside", read(t, filepath.Join(directory, "inside.txt")), "x")
}

func TestApplyEditsReplaysTheEditsOfARecording(t *testing.T) {
	createDirectory := func() string { return filepath.Dir(write(t, "a.txt", "old\n")) }
	journal := t.TempDir()
	runInDirectory(t, createDirectory(), writeToolScenario(t, "{name: edit, args: {path: a.txt, edits: [{oldText: old, newText: new}]}}"), "JOURNAL="+journal)
	recordings, _ := filepath.Glob(filepath.Join(journal, "*.jsonl"))
	for _, version := range []string{"1.11.0", "0.80.3"} { // by playback, and by pi's logic
		directory := createDirectory()
		runInDirectory(t, directory, recordings[0], "VERSION="+version)
		expect(t, "content on "+version, read(t, filepath.Join(directory, "a.txt")), "new\n")
		_, stderr, status := runInDirectory(t, directory, recordings[0], "VERSION="+version)
		expect(t, "status of a second run on "+version, status, replay.ExitMismatch)
		contains(t, "stderr", stderr, "the fixture has a successful result, but the call failed: Could not find the exact text")
	}
}
