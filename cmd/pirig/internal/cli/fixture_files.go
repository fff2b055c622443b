package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/pirig/pirig/internal/transcriptdir"
	"github.com/pirig/pirig/scenario"
	"github.com/pirig/pirig/transcript"
)

// expandDirectories replaces each directory in paths by the files in and below it that
// satisfy isSelected. A directory with no such file is an error that names description.
func expandDirectories(paths []string, isSelected func(path string) bool, description string) ([]string, error) {
	var files []string
	for _, path := range paths {
		if info, err := os.Stat(path); err != nil || !info.IsDir() {
			files = append(files, path)
			continue
		}
		previousCount := len(files)
		err := fs.WalkDir(os.DirFS(path), ".", func(name string, entry fs.DirEntry, err error) error {
			if file := filepath.Join(path, name); err == nil && !entry.IsDir() && isSelected(file) {
				files = append(files, file)
			}
			return err
		})
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		if len(files) == previousCount {
			return nil, fmt.Errorf("the directory %s contains no %s", path, description)
		}
	}
	return files, nil
}

// isFixtureFile reports whether the fake would play the file, or it is a broken transcript or scenario.
func isFixtureFile(path string) bool { return isTranscriptFile(path) || isScenarioFile(path) }

// isTranscriptFile reports whether the file has a transcript's extension, or a transcript's header under any other name
// than that of an archived journal.
func isTranscriptFile(path string) bool {
	if transcriptdir.HasTranscriptExtension(path) {
		return true
	}
	if scenario.IsFile(path) || strings.HasSuffix(path, ".jsonl"+archiveSuffix) || !isRegularFile(path) {
		return false
	}
	_, err := transcript.ReadFile(path)
	if parseError, ok := errors.AsType[*transcript.Error](err); ok {
		return parseError.Line > 1
	}
	return err == nil
}

// isScenarioFile distinguishes a scenario, valid or not, from other YAML and JSON.
func isScenarioFile(path string) bool {
	if !scenario.IsFile(path) || !isRegularFile(path) {
		return false
	}
	data, err := os.ReadFile(path)
	if err != nil || regexp.MustCompile(`(?m)(^|\{)["']?turns["']?\s*:|"turns"\s*:\s*\[`).Match(data) {
		return true
	}
	_, err = scenario.ReadFile(path)
	return err == nil
}

func isRegularFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}
