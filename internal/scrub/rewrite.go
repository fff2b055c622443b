package scrub

import (
	"errors"
	"os"
	"path/filepath"
	"strconv"

	"github.com/pirig/pirig/internal/sys/safefile"
	"github.com/pirig/pirig/transcript"
)

// A value can occur in a prompt and be detected as a secret only later, in
// API_KEY=value. The earlier copies must be removed immediately, because many
// clients kill pi, and then the file is never closed.

// A Writer reads at most freeRescanBytes + rescanBytesPerByte × the file's size, so that
// its time stays linear. Beyond that budget, only [Writer.Close] rewrites the file.
const (
	freeRescanBytes    = 1 << 28
	rescanBytesPerByte = 16
)

// rescanFile rewrites the file if it contains a registered secret.
func (w *Writer) rescanFile() error {
	w.rescannedSecretCount = w.filter.secrets.count
	info, err := os.Stat(w.path)
	if err != nil || !info.Mode().IsRegular() || w.rescannedBytes > freeRescanBytes+rescanBytesPerByte*info.Size() {
		return nil
	}
	w.rescannedBytes += info.Size()
	found := false
	err = readEntries(w.path, func(e transcript.Entry) { found = found || len(w.filter.secrets.findEdits(e.Data)) > 0 })
	for _, arg := range w.writtenArgv {
		found = found || len(w.filter.secrets.findEdits(arg)) > 0
	}
	if err != nil || !found {
		return err
	}
	w.rescannedBytes += 4 * info.Size() // a rewrite costs several scans
	if err := errors.Join(w.file.Close(), w.rewriteFile()); err != nil {
		return err
	}
	w.file, err = os.OpenFile(w.path, os.O_WRONLY|os.O_APPEND, 0)
	return err
}

// rewriteFile streams the file through a second Writer, and replaces it with the result.
func (w *Writer) rewriteFile() error {
	path, err := filepath.EvalSymlinks(w.path)
	if err != nil || safefile.CheckFree(path) == nil {
		return nil // it was removed, or is not a regular file
	}
	next, err := Create(path+".tmp"+strconv.Itoa(os.Getpid()), false, w.header, w.filter.Scrubber)
	if err != nil {
		return err
	}
	defer os.Remove(next.path)
	next.filter.keepOrder = true
	err = readEntries(path, next.filter.pushEntry)
	next.filter.flushAll()
	if err := errors.Join(err, next.flushBuffer(), next.file.Close()); err != nil {
		return err
	}
	w.writtenArgv = next.writtenArgv
	return os.Rename(next.path, path)
}

func readEntries(path string, visit func(transcript.Entry)) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	reader, err := transcript.NewReader(path, file)
	if err != nil {
		return err
	}
	for entry, err := range reader.Entries() {
		if err != nil {
			return err
		}
		visit(entry)
	}
	return nil
}
