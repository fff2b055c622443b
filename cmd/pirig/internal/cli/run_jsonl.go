package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/pirig/pirig/client"
	"github.com/pirig/pirig/wire"
)

// A jsonlCommand is one line of the stdin of pirig run --jsonl.
type jsonlCommand struct {
	Kind string     `json:"kind"`
	Text *wire.Text `json:"text"`
}

// A queuedPrompt is a prompt whose context a later cancel command cancels.
type queuedPrompt struct {
	ctx  context.Context
	text string
}

// A cancelScope is shared by the prompts between two cancel commands. The last one ends with its parent.
type cancelScope struct {
	ctx    context.Context
	cancel context.CancelFunc
}

func newCancelScope(parent context.Context) cancelScope {
	ctx, cancel := context.WithCancel(parent)
	return cancelScope{ctx, cancel}
}

// maxQueuedPrompts is the number of prompts that may wait for their turns before stdin is no longer read.
const maxQueuedPrompts = 1 << 12

// readJSONLCommands sends each prompt to prompts until stdin ends or has an invalid line.
// A cancel command applies to every earlier prompt.
func readJSONLCommands(ctx context.Context, stdin io.Reader, prompts chan<- queuedPrompt) error {
	scope := newCancelScope(ctx)
	lines := wire.NewReader(stdin, 0)
	for lineNumber := 1; ; lineNumber++ {
		line, err := lines.NextRaw()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("stdin:%d: %w", lineNumber, err)
		} else if strings.TrimSpace(string(line)) == "" {
			continue
		}
		var command jsonlCommand
		switch err := wire.Unmarshal(line, &command); {
		case err == nil && command.Kind == "prompt" && command.Text != nil:
			prompts <- queuedPrompt{scope.ctx, string(*command.Text)}
		case err == nil && command.Kind == "cancel":
			scope.cancel()
			scope = newCancelScope(ctx)
		default:
			return fmt.Errorf(`stdin:%d: invalid command: expected {"kind":"prompt","text":"..."} or {"kind":"cancel"}`, lineNumber)
		}
	}
}

// runJSONL runs one turn for each prompt command on stdin, and closes the client.
func (f *runFlags) runJSONL(ctx context.Context, c *client.Client, stdin io.Reader, p *printer) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	queue := make(chan queuedPrompt, maxQueuedPrompts)
	readErr := make(chan error, 1)
	go func() { // a read of stdin cannot be interrupted, so this may last until the process exits
		readErr <- readJSONLCommands(ctx, stdin, queue)
		close(queue)
	}()
	var inputErr error
	err := f.runTurns(ctx, c, p, func(yield func(context.Context, string) bool) {
		for {
			select {
			case <-ctx.Done():
				return
			case prompt, isOpen := <-queue:
				if !isOpen {
					inputErr = <-readErr
				}
				if !isOpen || !yield(prompt.ctx, prompt.text) {
					return
				}
			}
		}
	})
	if inputErr != nil {
		return &exitError{exitUsage, errors.Join(inputErr, err)}
	}
	return err
}
