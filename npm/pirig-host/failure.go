package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/pirig/pirig/internal/sys/safefile"
)

// reportFailure saves a scrubbed copy of each journal to a file that outlives the test.
// It returns the paths of the files, and failure without the secrets of any process.
func (pi *instance) reportFailure(failure error) (paths []string, _ error) {
	if pi.recording != nil {
		return nil, failure // it quotes only scrubbed files
	}
	journals, err := pi.piSandbox.Journals()
	for index, journal := range journals {
		path := filepath.Join(os.TempDir(), fmt.Sprintf("%s-%d.jsonl", pi.timelinePrefix, index+1))
		if writeErr := safefile.Write(path, true, journal.Bytes()); writeErr != nil {
			err = errors.Join(err, fmt.Errorf("cannot save the timeline: %w", writeErr))
		} else {
			paths = append(paths, path)
		}
	}
	return paths, pi.piSandbox.RedactError(errors.Join(failure, err))
}
