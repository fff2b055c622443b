// Package sessionfile names, lists and reads pi's session files.
//
// A session file is JSONL: a header, then one entry a line. Its default path is
// sessions/--<cwd>--/<time>_<id>.jsonl under pi's agent directory.
// As in pi, files and directories that cannot be read are skipped.
package sessionfile

import (
	"bufio"
	"bytes"
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/pirig/pirig/wire"
)

// EncodeDirectoryName returns the name of the directory that holds the sessions of the working directory cwd.
func EncodeDirectoryName(cwd string) string {
	if strings.HasPrefix(cwd, "/") || strings.HasPrefix(cwd, `\`) {
		cwd = cwd[1:]
	}
	return "--" + replaceWithDash(cwd, `/\:`) + "--"
}

func replaceWithDash(text, characters string) string {
	for _, character := range characters {
		text = strings.ReplaceAll(text, string(character), "-")
	}
	return text
}

// FormatFileName returns the name of the file of the session id, which was created at an ISO 8601 timestamp.
func FormatFileName(timestamp, id string) string {
	return replaceWithDash(timestamp, ":.") + "_" + id + ".jsonl"
}

// ListDirectories returns the session directories under root, one for each working directory.
func ListDirectories(root string) (directories []string) {
	entries, _ := os.ReadDir(root)
	for _, entry := range entries {
		directories = append(directories, filepath.Join(root, entry.Name()))
	}
	return directories
}

// A File is a session file.
type File struct {
	Path    string
	ModTime int64  // in Unix nanoseconds; set by [SortByModTime]
	ID, Cwd string // from the header; set by [File.Read]
}

// ListFiles returns the session files of each directory in turn, in descending order of name, which is newest first.
func ListFiles(directories ...string) (files []File) {
	for _, directory := range directories {
		entries, _ := os.ReadDir(directory)
		for _, entry := range slices.Backward(entries) {
			if strings.HasSuffix(entry.Name(), ".jsonl") && !entry.IsDir() {
				files = append(files, File{Path: filepath.Join(directory, entry.Name())})
			}
		}
	}
	return files
}

// SortByModTime sets each file's ModTime, sorts files in place by [CompareModTime], and returns them.
func SortByModTime(files []File) []File {
	for i, file := range files {
		if info, err := os.Stat(file.Path); err == nil {
			files[i].ModTime = info.ModTime().UnixNano()
		}
	}
	slices.SortFunc(files, CompareModTime)
	return files
}

// CompareModTime orders files by descending ModTime, then by descending name.
func CompareModTime(a, b File) int {
	return cmp.Or(cmp.Compare(b.ModTime, a.ModTime), strings.Compare(filepath.Base(b.Path), filepath.Base(a.Path)))
}

// FindFile returns the first of files whose header satisfies match.
// Files whose names contain the session id idHint, if it is not "", are tried first, so that few are opened.
func FindFile(files []File, idHint string, match func(File) bool) (File, bool) {
	for _, expectHint := range []bool{true, false} {
		for _, file := range files {
			hasHint := idHint != "" && strings.Contains(filepath.Base(file.Path), "_"+idHint)
			if hasHint == expectHint && file.Read(match, nil) {
				return file, true
			}
		}
	}
	return File{}, false
}

// Read sets ID and Cwd, and reports whether the file has a session header and then satisfies match.
// If so, it calls visitEntry, unless that is nil, with each further line, which is valid during the call only.
func (f *File) Read(match func(File) bool, visitEntry func(line []byte)) bool {
	source, err := os.Open(f.Path)
	if err != nil {
		return false
	}
	defer source.Close()
	lines := bufio.NewScanner(source) // its first buffer is smaller than a wire.Reader's, and there can be thousands of files
	lines.Buffer(nil, wire.DefaultMaxLine)
	lines.Scan()
	header := gjson.ParseBytes(bytes.TrimPrefix(lines.Bytes(), []byte("\uFEFF")))
	f.ID, f.Cwd = header.Get("id").Str, header.Get("cwd").Str
	if header.Get("type").Str != wire.TypeSession || f.ID == "" || !match(*f) {
		return false
	}
	for visitEntry != nil && lines.Scan() {
		visitEntry(lines.Bytes())
	}
	return true
}
