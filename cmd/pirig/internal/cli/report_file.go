package cli

import (
	"bytes"
	"fmt"
	"io"
	"os"

	"github.com/pirig/pirig/internal/sys/safefile"
	"github.com/pirig/pirig/internal/sys/textfile"
)

// A reportFile is the destination of a flag such as --html. An empty path means that the flag is not set.
type reportFile struct {
	path  string
	force bool
	// isReport reports whether text is a report of this kind that pirig wrote.
	isReport func(text string) bool
}

// checkReplaceable returns an error if the file exists, is not empty and is not an earlier report, unless force is set.
func (f reportFile) checkReplaceable() error {
	if f.force || safefile.CheckFree(f.path) == nil {
		return nil
	}
	text, err := textfile.Read(f.path)
	if err != nil || text == "" || f.isReport(text) {
		return err
	}
	return fmt.Errorf("%s: %w, and is not a pirig report of this format; choose another name, or replace it with --force", f.path, os.ErrExist)
}

func (f reportFile) writeReport(render func(io.Writer) error) error {
	if f.path == "" {
		return nil
	}
	var report bytes.Buffer
	if err := render(&report); err != nil {
		return err
	}
	if err := f.checkReplaceable(); err != nil {
		return err
	}
	return safefile.Write(f.path, true, report.Bytes())
}
