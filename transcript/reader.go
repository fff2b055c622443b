package transcript

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"strings"

	"github.com/pirig/pirig/internal/sys/textfile"
	"github.com/pirig/pirig/wire"
)

// ErrNoHeader is wrapped by the error for a file that does not start as a transcript does.
var ErrNoHeader = errors.New(`not a transcript: the first line must be a header such as {"pirig":1,...}; "pirig import" converts session files and raw logs`)

// maxLineLength leaves room for an entry around the longest record.
const maxLineLength = wire.DefaultMaxLine + 1<<10

// A Reader parses a transcript one entry at a time. CRLF, blank lines and the order
// of keys make no difference. An invalid line gives an [*Error], except for a
// truncated last line, which is skipped and reported by [Reader.TruncatedLine].
type Reader struct {
	// Header is the first line of the transcript.
	Header Header

	path          string
	nextLine      func() (string, error) // returns io.EOF after the last line
	lineNumber    int
	truncatedLine int
	err           error
	validator     recordValidator
}

// NewReader reads the header from source, which must be UTF-8 with no byte order mark.
// path names the source in errors.
func NewReader(path string, source io.Reader) (*Reader, error) {
	lines := wire.NewReader(source, maxLineLength)
	return newReader(path, func() (string, error) {
		raw, err := lines.NextRaw()
		return string(raw), err
	})
}

func newReader(path string, nextLine func() (string, error)) (*Reader, error) {
	r := &Reader{path: path, nextLine: nextLine}
	line, err := r.readLine()
	if errors.Is(err, io.EOF) {
		return nil, &Error{path, 1, ErrNoHeader}
	} else if err != nil {
		return nil, err
	}
	r.Header, err = parseHeader(line)
	if err != nil {
		return nil, &Error{path, r.lineNumber, err}
	}
	return r, nil
}

// Next returns the next entry, or [io.EOF] after the last one. After an error, every call returns that error.
func (r *Reader) Next() (Entry, error) {
	if r.err != nil {
		return Entry{}, r.err
	}
	entry, err := r.readEntry()
	r.err = err
	return entry, err
}

// Entries yields the remaining entries. An error other than [io.EOF] is yielded once, and ends the sequence.
func (r *Reader) Entries() iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		for {
			entry, err := r.Next()
			if errors.Is(err, io.EOF) || !yield(entry, err) || err != nil {
				return
			}
		}
	}
}

// TruncatedLine returns the number of a truncated last line, or 0. It is set once all entries have been read.
func (r *Reader) TruncatedLine() int { return r.truncatedLine }

func (r *Reader) readEntry() (Entry, error) {
	line, err := r.readLine()
	if err != nil {
		return Entry{}, err
	}
	entry, err := parseEntry(line, &r.validator)
	entry.Line = r.lineNumber
	if err == nil {
		return entry, nil
	}
	if errors.Is(err, wire.ErrNotObject) && line[0] == '{' {
		_, nextErr := r.readLine()
		if errors.Is(nextErr, io.EOF) {
			r.truncatedLine = entry.Line
			return Entry{}, io.EOF
		}
	}
	return Entry{}, &Error{r.path, entry.Line, err}
}

// readLine returns the next line that is not blank, without surrounding white space.
func (r *Reader) readLine() (string, error) {
	for {
		raw, err := r.nextLine()
		r.lineNumber++
		switch {
		case errors.Is(err, io.EOF):
			return "", io.EOF
		case errors.Is(err, wire.ErrLineTooLong) || len(raw) > maxLineLength+1:
			return "", &Error{r.path, r.lineNumber, fmt.Errorf("%w: the limit is %d bytes", wire.ErrLineTooLong, wire.DefaultMaxLine)}
		case err != nil:
			return "", fmt.Errorf("%s: %w", r.path, err)
		}
		if line := strings.TrimSpace(raw); line != "" {
			return line, nil
		}
	}
}

// ReadFile reads a complete .jsonl or .jsonl.gz file, which may have a byte order mark. See [Reader].
func ReadFile(path string) (*Transcript, error) {
	text, err := textfile.Read(path)
	if err != nil {
		return nil, err
	}
	return Parse(path, text)
}

// Parse reads a complete transcript from text, with which its entries share memory. path names it in errors. See [Reader].
func Parse(path, text string) (*Transcript, error) {
	const minEntryLength = len(`{"exit":0}`)
	maxEntryCount := min(strings.Count(text, "\n"), len(text)/minEntryLength)
	r, err := newReader(path, func() (line string, err error) {
		if text == "" {
			return "", io.EOF
		}
		line, text, _ = strings.Cut(text, "\n")
		return line, nil
	})
	if err != nil {
		return nil, err
	}
	t := &Transcript{Header: r.Header, Path: path, Entries: slices.Grow([]Entry(nil), maxEntryCount)}
	for entry, err := range r.Entries() {
		if err != nil {
			return nil, err
		}
		t.Entries = append(t.Entries, entry)
	}
	t.TruncatedLine = r.TruncatedLine()
	return t, nil
}
