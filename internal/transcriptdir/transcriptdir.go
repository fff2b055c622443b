// Package transcriptdir lists and re-records a directory fixture, which has one transcript for each pi process.
package transcriptdir

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/pirig/pirig/internal/suggest"
	"github.com/pirig/pirig/internal/sys/safefile"
	"github.com/pirig/pirig/internal/sys/textfile"
	"github.com/pirig/pirig/transcript"
)

// A Mode says when real pi is recorded instead of the fixture being replayed.
type Mode string

// The record modes.
const (
	None    Mode = "none"    // never
	Once    Mode = "once"    // if the fixture has no transcript
	Replace Mode = "replace" // always
)

// ParseMode returns the mode with the given name.
func ParseMode(name string) (Mode, error) {
	names := []string{string(Once), string(Replace), string(None)}
	if !slices.Contains(names, name) {
		return "", fmt.Errorf("unknown record mode %q; %s", name, suggest.Hint(name, names))
	}
	return Mode(name), nil
}

// EnvRecord is the variable that overrides the record mode of every test.
const EnvRecord = "PIRIG_RECORD"

// SelectMode returns the mode of a test. override, the value of [EnvRecord], takes precedence
// over the test's own mode. In it, 1 means replace and 0 means none.
func SelectMode(override, testMode string) (Mode, error) {
	if enabled, err := strconv.ParseBool(override); err == nil && enabled {
		return Replace, nil
	} else if err == nil {
		return None, nil
	}
	return ParseMode(cmp.Or(override, testMode, string(None)))
}

// ShouldRecord reports whether the mode records a fixture that has transcriptCount transcripts.
func (m Mode) ShouldRecord(transcriptCount int) bool {
	return m == Replace || m == Once && transcriptCount == 0
}

// HasTranscriptExtension reports whether path ends in .jsonl or .jsonl.gz.
func HasTranscriptExtension(path string) bool {
	return strings.HasSuffix(strings.TrimSuffix(path, ".gz"), ".jsonl")
}

// ListTranscripts returns the paths of the transcripts in directory, in replay order:
// by name, with 2.jsonl before 10.jsonl. A directory that does not exist has none.
func ListTranscripts(directory string) ([]string, error) {
	entries, err := os.ReadDir(directory)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var paths []string
	for _, entry := range entries {
		if name := entry.Name(); name[0] != '.' && HasTranscriptExtension(name) {
			paths = append(paths, filepath.Join(directory, name))
		}
	}
	numbers := regexp.MustCompile(`\d+`)
	padNumbers := func(path string) string {
		return numbers.ReplaceAllStringFunc(filepath.Base(path), func(digits string) string { return fmt.Sprintf("%020s", digits) })
	}
	slices.SortFunc(paths, func(a, b string) int { return strings.Compare(padNumbers(a), padNumbers(b)) })
	return paths, nil
}

// CheckReplaceable returns an error if one of the files is neither empty nor a transcript.
// A transcript with an invalid entry is replaceable.
func CheckReplaceable(paths ...string) error {
	for _, path := range paths {
		text, err := textfile.Read(path)
		if err != nil {
			return err
		}
		if _, err := transcript.NewReader(path, strings.NewReader(text)); err != nil && text != "" {
			return fmt.Errorf("%s is not a pirig transcript, and a recording would replace it; move it or name another fixture", path)
		}
	}
	return nil
}

// copyTranscript gives destination the text, permissions and modification time of source.
// It does not touch a destination that already has that text.
func copyTranscript(source, destination string) error {
	text, err := textfile.Read(source)
	if err != nil {
		return err
	}
	if existing, err := textfile.Read(destination); err == nil && existing == text {
		return nil
	}
	info, err := os.Stat(source)
	if err != nil {
		return err
	}
	if err := safefile.Write(destination, true, []byte(text)); err != nil {
		return err
	}
	return errors.Join(os.Chmod(destination, info.Mode()), os.Chtimes(destination, info.ModTime(), info.ModTime()))
}
