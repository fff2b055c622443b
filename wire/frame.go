package wire

import (
	"bytes"
	"errors"
	"fmt"
	"io"
)

// DefaultMaxLine is the longest line that a [Reader] accepts unless told otherwise.
const DefaultMaxLine = 256 << 20

// ErrLineTooLong is wrapped by the error for a line above the limit.
var ErrLineTooLong = errors.New("line is too long")

// A stream has few lengths of line, so a buffer that is outgrown once makes a large step.
const firstBuffer, secondBuffer = 64 << 10, 1 << 20

// A Reader splits a stream into lines as pi does: on LF alone, so U+2028 and a
// lone CR stay inside a line, and a last line without LF counts.
type Reader struct {
	src     io.Reader
	limit   int
	buf     []byte // buf[start:] is read and not yet returned
	start   int
	scanned int // how many bytes of buf[start:] are known to hold no LF
	err     error
}

// NewReader returns a Reader that refuses lines longer than maxLine bytes, not
// counting the LF. Zero means [DefaultMaxLine].
func NewReader(src io.Reader, maxLine int) *Reader {
	if maxLine <= 0 {
		maxLine = DefaultMaxLine
	}
	return &Reader{src: src, limit: maxLine}
}

// Next returns the next line without its LF or CRLF; as in pi, a CR at the end of the stream is
// removed too. The bytes are valid until the next call.
// After the last line the error is [io.EOF]. Errors are final.
func (r *Reader) Next() ([]byte, error) {
	raw, err := r.NextRaw()
	return bytes.TrimSuffix(bytes.TrimSuffix(raw, []byte("\n")), []byte("\r")), err
}

// NextRaw is [Reader.Next] with the line's ending left on, if it has one.
func (r *Reader) NextRaw() ([]byte, error) {
	for {
		pending := r.buf[r.start:]
		i := bytes.IndexByte(pending[r.scanned:], '\n')
		length := len(pending)
		if i >= 0 {
			length = r.scanned + i
		}
		switch {
		case length > r.limit:
			r.buf, r.start, r.scanned = nil, 0, 0
			r.err = fmt.Errorf("%w: the limit is %d bytes", ErrLineTooLong, r.limit)
			return nil, r.err
		case i >= 0:
			return r.take(length + 1), nil
		case r.err != nil && length > 0:
			return r.take(length), nil
		case r.err != nil:
			return nil, r.err
		}
		r.scanned = length
		r.fill()
	}
}

// Ready reports whether a whole line is buffered, so that the next call will not block.
func (r *Reader) Ready() bool {
	return bytes.IndexByte(r.buf[r.start+r.scanned:], '\n') >= 0
}

func (r *Reader) take(n int) []byte {
	line := r.buf[r.start : r.start+n : r.start+n]
	r.start += n
	r.scanned = 0
	return line
}

func (r *Reader) fill() {
	pending := r.buf[r.start:]
	switch {
	case len(pending) == cap(r.buf):
		size := firstBuffer
		if len(pending) > 0 {
			size = max(2*len(pending), secondBuffer)
		}
		r.buf = append(make([]byte, 0, min(size, r.limit+1)), pending...)
	case r.start > 0:
		r.buf = r.buf[:copy(r.buf, pending)]
	}
	r.start = 0
	n, err := r.src.Read(r.buf[len(r.buf):cap(r.buf)])
	r.buf, r.err = r.buf[:len(r.buf)+n], err
}
