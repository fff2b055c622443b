package client

import (
	"context"
	"time"

	"github.com/tidwall/gjson"

	"github.com/pirig/pirig/mapper"
	"github.com/pirig/pirig/wire"
)

// A Dialog is an extension's UI request that blocks until it gets a response.
type Dialog struct {
	Method      string // select, confirm, input or editor
	Title       string
	Message     string        // of confirm
	Options     []string      // of select
	Placeholder string        // of input
	Prefill     string        // of editor
	Timeout     time.Duration // after which pi stops waiting; 0 means no timeout
}

// An Answer is the response to a [Dialog]. The zero Answer cancels it.
type Answer struct{ fields string }

// Confirm answers a confirm dialog.
func Confirm(confirmed bool) Answer {
	if confirmed {
		return Answer{`,"confirmed":true`}
	}
	return Answer{`,"confirmed":false`}
}

// Value answers a select, input or editor dialog.
func Value(text string) Answer { return Answer{`,"value":` + wire.Quote(text)} }

func (c *Client) sendDialogResponse(id wire.Raw, a Answer) {
	if a.fields == "" {
		a.fields = `,"cancelled":true`
	}
	c.bufferCommand(id, wire.CmdUIResponse, a.fields)
}

func (c *Client) openDialog(r mapper.Record) {
	id := wire.Raw(gjson.GetBytes(r.Line, "id").Raw)
	if id == "" || !wire.IsDialog(r.Text("method")) {
		return
	}
	if t := c.getCurrentTurn(); c.opts.OnDialog == nil || t != nil && !t.abortedAt.IsZero() {
		c.sendDialogResponse(id, Answer{})
		return
	}
	d := &Dialog{
		Method: r.Text("method"), Title: r.Text("title"), Message: r.Text("message"),
		Placeholder: r.Text("placeholder"), Prefill: r.Text("prefill"),
		Timeout: time.Duration(gjson.GetBytes(r.Line, "timeout").Num * float64(time.Millisecond)),
	}
	for _, option := range gjson.GetBytes(r.Line, "options").Array() {
		d.Options = append(d.Options, wire.Unquote(option.Raw))
	}
	ctx, cancel := newDialogContext(d.Timeout)
	finishDialog := func(a Answer) {
		if c.dialogs[d] != nil {
			delete(c.dialogs, d)
			cancel()
			c.sawActivity = true
			c.sendDialogResponse(id, a)
		}
	}
	c.dialogs[d] = func() { finishDialog(Answer{}) }
	stopAfterFunc := context.AfterFunc(ctx, func() { c.updateState(func() { finishDialog(Answer{}) }) })
	c.handlers.Go(func() {
		a := c.opts.OnDialog(ctx, *d)
		stopAfterFunc()
		if ctx.Err() != nil {
			a = Answer{}
		}
		c.updateState(func() { finishDialog(a) })
	})
}

func newDialogContext(timeout time.Duration) (context.Context, context.CancelFunc) {
	if timeout > 0 {
		return context.WithTimeout(context.Background(), timeout)
	}
	return context.WithCancel(context.Background())
}

func (c *Client) cancelDialogs() {
	for _, cancel := range c.dialogs {
		cancel()
	}
}
