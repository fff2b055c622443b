package acp

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	sdk "github.com/coder/acp-go-sdk"
	"github.com/tidwall/gjson"

	"github.com/pirig/pirig/wire"
)

// maxMessageBytes is the longest line that the SDK reads.
const maxMessageBytes = 10<<20 - 1

// flushTimeout bounds the wait for the last responses, which a client may never read.
const flushTimeout = 2 * time.Second

// Text chunks are written together: once they fill chunkBufferSize, or after chunkFlushDelay.
const chunkBufferSize, chunkFlushDelay = 32 << 10, time.Millisecond

// A line stands between the SDK and the client. The SDK ignores a message that it
// cannot parse and hangs up at one that is too long: a line answers them instead.
// It also knows whether every request has been answered.
type line struct {
	in      *wire.Reader
	ready   <-chan struct{}
	pending []byte
	failed  atomic.Pointer[error] // why the input ended, if not at its end

	writing          sync.Mutex
	out              *bufio.Writer // only text chunks stay in its buffer
	chunks           textChunkEncoder
	isFlushScheduled bool
	pendingResponses atomic.Int64 // a scheduled flush counts as one
	responseWritten  chan struct{}
}

// newLine returns a line that reads nothing until ready is closed.
func newLine(in io.Reader, out io.Writer, ready <-chan struct{}) *line {
	return &line{in: wire.NewReader(in, 0), out: bufio.NewWriterSize(out, chunkBufferSize), ready: ready, responseWritten: make(chan struct{}, 1)}
}

func (l *line) Read(p []byte) (int, error) {
	<-l.ready
	for len(l.pending) == 0 {
		message, err := l.in.NextRaw()
		if err != nil {
			if !errors.Is(err, io.EOF) {
				l.failed.Store(&err)
			}
			return 0, err
		}
		if message = bytes.TrimPrefix(message, []byte("\uFEFF")); len(bytes.TrimSpace(message)) > 0 && l.admit(message) {
			l.pending = message
		}
	}
	n := copy(p, l.pending)
	l.pending = l.pending[n:]
	return n, nil
}

// admit reports whether the SDK can take a message, and answers it if not.
func (l *line) admit(message []byte) bool {
	if !json.Valid(message) {
		return l.reject("", codeParse, "the line is not valid JSON: send one JSON-RPC message a line")
	}
	id, method := gjson.GetBytes(message, "id"), gjson.GetBytes(message, "method")
	isRequest := id.Type != gjson.Null && method.Str != ""
	switch {
	case method.Str == "" && (method.Exists() || !id.Exists()):
		return l.reject(id.Raw, codeInvalidRequest, "the line is not a JSON-RPC request, notification or response; batches are not supported")
	case len(message) > maxMessageBytes:
		if !isRequest {
			id.Raw = ""
		}
		return l.reject(id.Raw, codeInvalidRequest, fmt.Sprintf("the message has %d bytes and the limit is 10 MiB: send a link in place of a large file", len(message)))
	case isRequest:
		l.pendingResponses.Add(1)
	}
	return true
}

func (l *line) reject(id string, code int, message string) bool {
	l.pendingResponses.Add(1)
	reason, _ := json.Marshal(sdk.NewRequestError(code, message, errorData{Kind: kindMessage}))
	_, _ = fmt.Fprintf(l, `{"jsonrpc":"2.0","id":%s,"error":%s}`+"\n", cmp.Or(id, "null"), reason)
	return false
}

// Write takes one whole message.
func (l *line) Write(message []byte) (int, error) {
	l.writing.Lock()
	defer l.writing.Unlock()
	n, _ := l.out.Write(message) // Flush returns the same error
	err := l.out.Flush()
	if !gjson.GetBytes(message, "method").Exists() {
		l.markWritten()
	}
	return n, err
}

// writeTextChunk sends update if it is a chunk of plain text, and reports whether it is.
func (l *line) writeTextChunk(sessionID sdk.SessionId, update sdk.SessionUpdate) bool {
	l.writing.Lock()
	defer l.writing.Unlock()
	message, isTextChunk := l.chunks.appendNotification(l.out.AvailableBuffer(), sessionID, update)
	if !isTextChunk {
		return false
	}
	_, _ = l.out.Write(message) // a notification has nobody to report an error to
	if !l.isFlushScheduled {
		l.isFlushScheduled = true
		l.pendingResponses.Add(1)
		time.AfterFunc(chunkFlushDelay, l.flushChunks)
	}
	return true
}

func (l *line) flushChunks() {
	l.writing.Lock()
	defer l.writing.Unlock()
	_ = l.out.Flush()
	l.isFlushScheduled = false
	l.markWritten()
}

func (l *line) markWritten() {
	l.pendingResponses.Add(-1)
	select {
	case l.responseWritten <- struct{}{}:
	default:
	}
}

// finish waits for the pending responses.
func (l *line) finish() error {
	for timeout, waiting := time.After(flushTimeout), true; waiting && l.pendingResponses.Load() > 0; {
		select {
		case <-l.responseWritten:
		case <-timeout:
			waiting = false
		}
	}
	if err := l.failed.Load(); err != nil {
		return fmt.Errorf("cannot read from the client: %w", *err)
	}
	return nil
}
