package cli

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/pirig/pirig/transcript"
)

const archiveSuffix = ".old"

// archiveJournals appends archiveSuffix to the name of each journal in directory, so that check sees
// only those of the new shim. It skips a journal that is the fixture or is in the fixture directory.
func archiveJournals(cmd *cobra.Command, directory, fixture string) error {
	entries, _ := os.ReadDir(directory) // the fake creates the directory, and reports one that it cannot use
	archivedCount := 0
	for _, entry := range entries {
		path := filepath.Join(directory, entry.Name())
		if !isJournal(path) || slices.Contains([]string{directory, path}, fixture) {
			continue
		}
		if err := os.Rename(path, path+archiveSuffix); err != nil {
			return err
		}
		archivedCount++
	}
	if archivedCount > 0 {
		notice(cmd, "%s: renamed %d earlier journals to *.jsonl.old", directory, archivedCount)
	}
	return nil
}

// isJournal reports whether path is a transcript with the name that pirig gives the file of one process.
func isJournal(path string) bool {
	if matches, _ := filepath.Match("????????T??????.?????????-*.jsonl", filepath.Base(path)); !matches {
		return false
	}
	_, err := transcript.ReadFile(path)
	return err == nil
}
