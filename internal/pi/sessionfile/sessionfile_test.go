package sessionfile_test

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/pirig/pirig/internal/pi/sessionfile"
)

func TestNamesAreEncodedAsInPi(t *testing.T) {
	for actual, expected := range map[string]string{
		sessionfile.EncodeDirectoryName("/home/a/b.c"):              "--home-a-b.c--",
		sessionfile.EncodeDirectoryName(`C:\a\b`):                   "--C--a-b--",
		sessionfile.FormatFileName("2026-01-02T03:04:05.678Z", "x"): "2026-01-02T03-04-05-678Z_x.jsonl",
	} {
		if actual != expected {
			t.Errorf("name is %q, expected %q", actual, expected)
		}
	}
}

func TestFilesAreFoundByHeaderAndSortedByModTime(t *testing.T) {
	directory := t.TempDir()
	for i, file := range [][2]string{
		{"3_copy.jsonl", `{"type":"session","id":"a"}`},
		{"1_a.jsonl", `{"type":"session","id":"a"}`},
		{"2_renamed.jsonl", "\uFEFF" + `{"type":"session","id":"b","cwd":"/w"}` + "\r\n{}\r\n[]"},
		{"4_b.jsonl", `{"type":"message","id":"b"}`},
		{"5_b.txt", `{"type":"session","id":"b"}`},
	} {
		path := filepath.Join(directory, file[0])
		if err := os.WriteFile(path, []byte(file[1]), 0o600); err != nil {
			t.Fatal(err)
		}
		if err := os.Chtimes(path, time.Time{}, time.Unix(int64(1+i), 0)); err != nil {
			t.Fatal(err)
		}
	}
	files := sessionfile.ListFiles(filepath.Join(directory, "missing"), directory)
	for id, expected := range map[string]string{"a": "1_a.jsonl", "b": "2_renamed.jsonl", "c": "."} {
		file, isFound := sessionfile.FindFile(files, id, func(f sessionfile.File) bool { return f.ID == id })
		if filepath.Base(file.Path) != expected || isFound != (id != "c") {
			t.Errorf("FindFile(%s) = %+v, %t; expected %s", id, file, isFound, expected)
		}
	}
	var actual []string
	for _, file := range sessionfile.SortByModTime(files) {
		actual = append(actual, filepath.Base(file.Path))
		file.Read(func(f sessionfile.File) bool { return f.Cwd == "/w" }, func(line []byte) { actual = append(actual, string(line)) })
	}
	if expected := []string{"4_b.jsonl", "2_renamed.jsonl", "{}", "[]", "1_a.jsonl", "3_copy.jsonl"}; !slices.Equal(actual, expected) {
		t.Errorf("names and entries are %q, expected %q", actual, expected)
	}
}
