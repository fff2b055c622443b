package client

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/tidwall/gjson"

	"github.com/pirig/pirig/wire"
)

// sessionSwitchCommands lists the commands that change the session id.
var sessionSwitchCommands = []string{wire.CmdNewSession, wire.CmdSwitchSession, wire.CmdFork, wire.CmdClone}

// Call sends any command and returns the data of its response, or "" if it has
// none. Params is nil, or encodes to a JSON object with the command's fields
// other than type and id. A failed response is a [*CommandError].
//
// A run that such a command starts is unsolicited: use [Client.Send] for prompts.
func (c *Client) Call(ctx context.Context, command string, params any) (wire.Raw, error) {
	data, err := c.roundTrip(ctx, command, params, 1)
	if err == nil && slices.Contains(sessionSwitchCommands, command) {
		_, err = c.roundTrip(ctx, wire.CmdGetState, nil, 1)
	}
	return data, err
}

// roundTrip sends a command and waits for its response. It adds callCount, 0 or 1, to c.pendingCallCount meanwhile.
func (c *Client) roundTrip(ctx context.Context, command string, params any, callCount int) (wire.Raw, error) {
	fields, err := encodeFields(params)
	if err != nil {
		return "", fmt.Errorf("%s: %w", command, err)
	}
	if err := ctx.Err(); err != nil {
		return "", err
	}
	addPending := func(n int) {
		c.pendingCallCount += n
		if command == wire.CmdCompact {
			c.barrierCount += n
		}
	}
	var id wire.Raw
	responses := make(chan wire.Response, 1)
	c.updateState(func() {
		c.startIdleTimeout()
		addPending(callCount)
		id = c.sendCommand(command, fields, func(r wire.Response) { responses <- r })
	})
	defer c.updateState(func() {
		addPending(-callCount)
		delete(c.responseHandlers, id)
	})
	r, err := awaitResult(ctx, c, responses)
	if err != nil {
		return "", err
	}
	return r.Data, c.checkResponse(command, r)
}

// awaitResult waits for a result that is sent, if at all, before the connection ends.
func awaitResult[T any](ctx context.Context, c *Client, result chan T) (zero T, err error) {
	select {
	case v := <-result:
		return v, nil
	case <-ctx.Done():
		return zero, ctx.Err()
	case <-c.stopping:
		err = c.Err() // takes c.mu, so a concurrent sender has finished
		if len(result) > 0 {
			return <-result, nil
		}
		return zero, err
	}
}

func (c *Client) checkResponse(command string, r wire.Response) error {
	if r.Success {
		return nil
	}
	return &CommandError{command, c.redactSecrets(r.Error)}
}

// encodeFields returns the members of params as they follow a command's type: `,"a":1`, or "".
func encodeFields(params any) (string, error) {
	raw, err := wire.Marshal(params)
	object := string(raw)
	switch {
	case err != nil:
		return "", err
	case object == "null" || object == "{}":
		return "", nil
	case object[0] != '{' || gjson.Get(object, "id").Exists() || gjson.Get(object, "type").Exists():
		return "", fmt.Errorf("invalid params of type %T: expected a JSON object without the keys id and type", params)
	}
	return "," + object[1:len(object)-1], nil
}

// sendCommand buffers a command and returns its id. onResponse, which may be nil, receives its first response.
func (c *Client) sendCommand(command, fields string, onResponse func(wire.Response)) wire.Raw {
	c.lastCommandID++
	id := wire.Raw(`"pirig-` + strconv.Itoa(c.lastCommandID) + `"`)
	if onResponse != nil {
		c.responseHandlers[id] = onResponse
	}
	c.bufferCommand(id, command, fields)
	return id
}

func (c *Client) bufferCommand(id wire.Raw, command, fields string) {
	if c.err != nil {
		return
	}
	c.writeBuffer = fmt.Appendf(c.writeBuffer, `{"id":%s,"type":%s%s}`+"\n", id, wire.Quote(command), fields)
	c.bufferHasAction = c.bufferHasAction || !wire.IsQuery(command)
	select {
	case c.writeReady <- struct{}{}:
	default:
	}
}
