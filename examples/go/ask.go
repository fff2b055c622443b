// Package ask is a small adapter, here to be tested with pitest.
package ask

import (
	"context"

	"github.com/pirig/pirig/client"
	"github.com/pirig/pirig/mapper"
)

// Ask starts pi, and returns its answer to one prompt.
func Ask(ctx context.Context, pi, prompt string) (string, error) {
	c, err := client.Connect(ctx, client.Options{Bin: pi})
	if err != nil {
		return "", err
	}
	defer c.Close()
	var responseText []byte
	turn := c.Send(ctx, client.Message{Text: prompt})
	for event := range turn.Events() {
		responseText = mapper.AppendAnswer(responseText, event)
	}
	_, err = turn.Wait()
	return string(responseText), err
}
