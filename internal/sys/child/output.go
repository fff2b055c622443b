package child

import (
	"io"
	"sync/atomic"
	"time"
)

// DrainTimeout bounds the time that [Output.Drain] spends blocked on an empty pipe.
const DrainTimeout = 500 * time.Millisecond

// An Output is the read end of a child's stdout or stderr.
type Output struct {
	io.ReadCloser
	inRead   atomic.Bool
	consumed <-chan struct{} // nil before Consume
}

func newOutput(pipe io.ReadCloser) *Output { return &Output{ReadCloser: pipe} }

func (o *Output) Read(buffer []byte) (int, error) {
	o.inRead.Store(true)
	defer o.inRead.Store(false)
	return o.ReadCloser.Read(buffer)
}

// Consume calls read on a new goroutine, and then discards the remaining output so that
// the child does not block. The returned channel is closed at the end of the output.
// Call it at most once, before [Output.Drain].
func (o *Output) Consume(read func(io.Reader)) <-chan struct{} {
	o.consumed = RunAsync(func() {
		read(o)
		_, _ = io.Copy(io.Discard, o)
	})
	return o.consumed
}

// Drain waits until the consumer has read what the exited child wrote, and closes the pipe.
// A descendant can hold the pipe open indefinitely, so the consumer's time in Read is bounded
// by [DrainTimeout]. Its time outside Read is not, so a slow consumer loses no output.
func (o *Output) Drain() {
	if o.consumed == nil {
		closeAll(o)
		return
	}
	const sampleCount = 10
	for blockedCount := 0; blockedCount < sampleCount && !WaitForClose(o.consumed, DrainTimeout/sampleCount); {
		if o.inRead.Load() {
			blockedCount++
		}
	}
	closeAll(o)
	<-o.consumed
}
