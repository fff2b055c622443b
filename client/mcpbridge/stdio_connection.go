package mcpbridge

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/pirig/pirig/wire"
)

// A stdioConnection exchanges JSON-RPC messages with a process. Unlike the SDK's,
// it survives a line that is not a message, such as a banner or a log line.
type stdioConnection struct {
	stdout      *wire.Reader
	pending     []jsonrpc.Message // decoded and not yet read
	otherOutput io.Writer         // receives the lines that are not messages
	stop        func()            // stops the process and closes its pipes

	writeMu sync.Mutex
	stdin   io.Writer
}

func (c *stdioConnection) Read(context.Context) (jsonrpc.Message, error) {
	for len(c.pending) == 0 {
		line, err := c.stdout.Next()
		if err != nil {
			c.stop() // so that the error can be reported with the exit status
			return nil, err
		}
		if c.pending, err = decodeMessages(line); err != nil {
			_, _ = c.otherOutput.Write(append(bytes.Clone(line), '\n'))
		}
	}
	message := c.pending[0]
	c.pending = c.pending[1:]
	return message, nil
}

// decodeMessages decodes one message, or a batch as in MCP 2025-03-26.
func decodeMessages(line []byte) ([]jsonrpc.Message, error) {
	line = bytes.Clone(bytes.Trim(line, "\uFEFF \t"))
	batch := []json.RawMessage{line}
	if bytes.HasPrefix(line, []byte("[")) {
		batch = nil
		if err := json.Unmarshal(line, &batch); err != nil {
			return nil, err
		}
	}
	var messages []jsonrpc.Message
	for _, encoded := range batch {
		message, err := jsonrpc.DecodeMessage(encoded)
		if err != nil {
			return nil, err
		}
		messages = append(messages, message)
	}
	return messages, nil
}

func (c *stdioConnection) Write(ctx context.Context, message jsonrpc.Message) error {
	line, err := jsonrpc.EncodeMessage(message)
	if err := errors.Join(err, ctx.Err()); err != nil {
		return err
	}
	c.writeMu.Lock()
	defer c.writeMu.Unlock()
	_, err = c.stdin.Write(append(line, '\n'))
	return err
}

func (c *stdioConnection) Close() error {
	c.stop()
	return nil
}

func (*stdioConnection) SessionID() string { return "" }
