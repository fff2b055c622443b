package scrub

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/pirig/pirig/internal/entryline"
	"github.com/pirig/pirig/internal/sys/safefile"
	"github.com/pirig/pirig/transcript"
)

// A Writer writes a transcript incrementally. Whenever the process is killed,
// the file is readable, contains every finished message and every note, and
// contains no part of an open message. It is safe for concurrent use.
type Writer struct {
	mu          sync.Mutex
	file        *os.File
	path        string
	header      transcript.Header // not scrubbed
	writtenArgv []string
	filter      *filter // nil if nothing is scrubbed
	buffer      []byte
	err         error

	initialSecretCount   int // when the header was written
	rescannedSecretCount int // at the last [Writer.rescanFile]
	rescannedBytes       int64
}

// Create starts a transcript that only its owner can read, and creates its directory.
// With a nil Scrubber, entries are written unchanged. Unless force is set, an
// existing file is an error that wraps [os.ErrExist].
func Create(path string, force bool, h transcript.Header, s *Scrubber) (*Writer, error) {
	w := &Writer{path: path, header: h}
	if s != nil {
		s.registerArgs(h.Argv)
		h = s.scrubHeader(h)
		w.filter, w.writtenArgv = newFilter(s, w.appendEntry), h.Argv
		w.filter.emitRecord = w.appendRecord
		w.initialSecretCount, w.rescannedSecretCount = s.secrets.count, s.secrets.count
	}
	file, err := safefile.Create(path, force, transcript.AppendHeader(nil, h))
	if err != nil {
		return nil, err
	}
	w.file = file
	return w, nil
}

// ProcessFile returns the path of this process's transcript in a directory that
// has one for each process. The paths sort in the order of the calls.
func ProcessFile(directory string) string {
	return filepath.Join(directory, fmt.Sprintf("%s-%d.jsonl", time.Now().UTC().Format("20060102T150405.000000000"), os.Getpid()))
}

// Write adds an entry. It is in the file on return, unless it belongs to or
// follows a message, a tool's output or a line of stderr that is still open. A
// note is never queued, so it can precede entries that were written before it.
// After an error, every call returns that error.
func (w *Writer) Write(e transcript.Entry) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case w.err != nil:
	case w.filter == nil:
		w.appendEntry(e)
	default:
		w.filter.pushEntry(e)
	}
	if w.flushBuffer() == nil && w.filter != nil && w.filter.secrets.count > w.rescannedSecretCount {
		w.err = w.rescanFile()
	}
	return w.err
}

const maxBufferSize = 256 << 10

func (w *Writer) appendEntry(e transcript.Entry) {
	w.buffer = transcript.AppendEntry(w.buffer, e)
	w.flushFullBuffer()
}

// appendRecord is [filter.emitRecord].
func (w *Writer) appendRecord(e transcript.Entry, segments []segment) {
	w.buffer = entryline.AppendPrefix(w.buffer, e.At, string(e.Kind))
	for _, s := range segments {
		w.buffer = append(append(w.buffer, s.literal...), s.getText()...)
	}
	w.buffer = append(append(w.buffer, e.Data...), entryline.Suffix...)
	w.flushFullBuffer()
}

func (w *Writer) flushFullBuffer() {
	if len(w.buffer) >= maxBufferSize {
		_ = w.flushBuffer() // kept in w.err
	}
}

func (w *Writer) flushBuffer() error {
	if w.err == nil && len(w.buffer) > 0 {
		_, w.err = w.file.Write(w.buffer)
	}
	w.buffer = w.buffer[:0]
	return w.err
}

// Close writes the queued entries and closes the file. If a secret was registered
// after the header was written, the complete file is scrubbed again.
func (w *Writer) Close() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if errors.Is(w.err, os.ErrClosed) {
		return nil
	}
	if w.filter != nil && w.err == nil {
		w.filter.flushAll()
	}
	err := errors.Join(w.flushBuffer(), w.file.Close())
	w.err = os.ErrClosed
	if err != nil || w.filter == nil || w.filter.secrets.count == w.initialSecretCount {
		return err
	}
	return w.rewriteFile()
}
