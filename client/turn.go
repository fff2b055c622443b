package client

import (
	"context"
	"errors"
	"iter"
	"sync"
	"time"

	"github.com/pirig/pirig/mapper"
	"github.com/pirig/pirig/wire"
)

// A Message is a user message.
type Message struct {
	Text   string
	Images []Image
}

// An Image is an attachment of a [Message].
type Image struct {
	MIMEType string `json:"mimeType"`
	Data     []byte `json:"data"` // the file's bytes, not base64
}

func (m Message) encodeFields() string {
	type image struct {
		Type string `json:"type"`
		Image
	}
	params := struct {
		Message wire.Text `json:"message"`
		Images  []image   `json:"images,omitzero"`
	}{Message: wire.Text(m.Text)}
	for _, img := range m.Images {
		params.Images = append(params.Images, image{"image", img})
	}
	fields, _ := encodeFields(params) // strings and bytes always encode
	return fields
}

// A Turn is all the activity that one prompt causes. It buffers its events until they
// are read, or until it has ended and is garbage collected.
type Turn struct {
	client *Client
	done   chan struct{}

	// Guarded by the client's lock.
	mapper             *mapper.Turn
	ctx                context.Context
	stopAfterFunc      func() bool // stops the context.AfterFunc of ctx
	promptID           wire.Raw
	promptFields       string // the command's fields
	isSlashCommand     bool   // the prompt may be a slash command
	isPreempted        bool   // an unsolicited run started while the prompt was in flight
	isReported         bool   // this unsolicited turn has been passed to OnUnsolicited
	cause              error  // the typed error behind the error event's message, or nil
	abortedAt          time.Time
	need               mapper.Need
	needSince          time.Time
	probeRetryCount    int
	pendingSteerCount  int            // steers and follow-ups whose response is awaited
	undeliveredResults []chan error   // of those that pi queued while no run was active
	batch              []mapper.Event // not yet published
	batchCapacity      int

	// Guarded by mu, so that readers do not wait for the client.
	mu            sync.Mutex
	eventsReady   sync.Cond
	unreadBatches [][]mapper.Event
	ended         bool

	// Set before done is closed.
	reason mapper.Reason
	err    error
}

// Send starts a turn. It does not wait, and a failure to start is reported like
// any other: by an error event and a turn-end. When ctx ends, the turn is cancelled.
//
// While a turn is running, the new one fails with [ErrBusy] and the old one continues.
// It waits instead if the old one is cancelled or unsolicited, or if pi is compacting.
func (c *Client) Send(ctx context.Context, m Message) *Turn {
	t := c.newTurn(ctx)
	t.promptFields, t.isSlashCommand = m.encodeFields(), len(m.Text) > 0 && m.Text[0] == '/'
	t.mapper = c.session.NewTurn(t.appendEvent)
	c.updateState(func() {
		c.cancelExpiredTurns()
		switch {
		case c.err != nil:
			t.failWithCause(c.getClosedError())
		case ctx.Err() != nil:
			c.cancelTurn(t)
		case c.waitingTurn != nil || c.promptedTurn != nil && c.promptedTurn.abortedAt.IsZero():
			t.failWithCause(ErrBusy)
		default:
			c.startIdleTimeout()
			c.waitingTurn, t.stopAfterFunc = t, context.AfterFunc(ctx, t.Cancel)
		}
		t.publishEvents()
	})
	return t
}

func (c *Client) newTurn(ctx context.Context) *Turn {
	t := &Turn{client: c, ctx: ctx, done: make(chan struct{})}
	t.eventsReady.L = &t.mu
	return t
}

// Events yields the turn's events as they arrive; the last is its turn-end. Each
// is yielded once. Leaving the loop does not cancel the turn, and a later loop
// resumes at the next event.
func (t *Turn) Events() iter.Seq[mapper.Event] {
	return func(yield func(mapper.Event) bool) {
		var e mapper.Event
		for t.popEvent(&e) && yield(e) {
		}
	}
}

// Done is closed when the turn has ended, whether or not its events have been read.
func (t *Turn) Done() <-chan struct{} { return t.done }

// Wait waits for the turn's end and returns its reason. The error is set when
// the reason is [mapper.Failed], and has the error event's message or wraps its cause.
func (t *Turn) Wait() (mapper.Reason, error) {
	<-t.done
	return t.reason, t.err
}

// Cancel asks pi to stop this turn, and does not wait. It does nothing once the turn has ended.
func (t *Turn) Cancel() { t.client.updateState(func() { t.client.cancelTurn(t) }) }

// Cancel is [Turn.Cancel] for every running or waiting turn, including an unsolicited one.
func (c *Client) Cancel() {
	c.updateState(func() {
		for _, t := range c.listTurns() {
			c.cancelTurn(t)
		}
	})
}

func (t *Turn) failWithCause(cause error) {
	t.cause = cause
	t.mapper.Fail(cause.Error())
}

// maxBatchSize is the maximum number of events in one allocation.
const maxBatchSize = 240

func (t *Turn) appendEvent(e mapper.Event) {
	e.Message = t.client.redactSecrets(e.Message)
	switch e.Kind {
	case mapper.Error:
		t.err = t.cause
		if t.err == nil {
			t.err = errors.New(e.Message)
		}
	case mapper.TurnEnd:
		t.reason = e.Reason
	}
	if len(t.batch) == cap(t.batch) && len(t.batch) > 0 {
		t.publishBatch(false)
	}
	if cap(t.batch) == 0 {
		t.batchCapacity = min(2*t.batchCapacity+8, maxBatchSize)
		t.batch = make([]mapper.Event, 0, t.batchCapacity)
	}
	t.batch = append(t.batch, e)
}

// publishEvents makes the buffered events visible to readers.
func (t *Turn) publishEvents() {
	if len(t.batch) == 0 {
		return
	}
	if t.mapper.Ended() {
		close(t.done)
		if t.stopAfterFunc != nil {
			t.stopAfterFunc()
		}
	}
	t.publishBatch(t.mapper.Ended())
}

func (t *Turn) publishBatch(ended bool) {
	t.mu.Lock()
	t.unreadBatches, t.ended = append(t.unreadBatches, t.batch), ended
	t.mu.Unlock()
	t.eventsReady.Broadcast()
	t.batch = t.batch[len(t.batch):]
}

func (t *Turn) popEvent(e *mapper.Event) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	for len(t.unreadBatches) == 0 {
		if t.ended {
			return false
		}
		t.eventsReady.Wait()
	}
	*e = t.unreadBatches[0][0]
	t.unreadBatches[0] = t.unreadBatches[0][1:]
	if len(t.unreadBatches[0]) == 0 {
		t.unreadBatches[0] = nil
		t.unreadBatches = t.unreadBatches[1:]
	}
	return true
}
