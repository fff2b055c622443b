package client_test

import (
	"context"
	"fmt"
	"io"
	"log"

	"github.com/pirig/pirig/client"
	"github.com/pirig/pirig/mapper"
	"github.com/pirig/pirig/replay"
)

func Example() {
	ctx := context.Background()
	c, err := client.Connect(ctx, client.Options{
		Args: []string{"--no-session"},
		// Leave this out to start real pi.
		InProcess: func(ctx context.Context, args []string, stdin io.Reader, stdout io.WriteCloser, stderr io.Writer) int {
			env := []string{replay.EnvFaults + "=retry:times=1"}
			return replay.Process{Args: args, Env: env, Stdin: stdin, Stdout: stdout, Stderr: stderr}.Run(ctx)
		},
	})
	if err != nil {
		log.Fatal(err)
	}
	defer c.Close()

	var answer []byte
	for e := range c.Send(ctx, client.Message{Text: "hello"}).Events() {
		answer = mapper.AppendAnswer(answer, e)
		switch e.Kind {
		case mapper.Retry:
			fmt.Println("retry", e.Attempt)
		case mapper.TurnEnd:
			fmt.Printf("%s: %s\n", e.Reason, answer)
		}
	}
	// Output:
	// retry 1
	// completed: You said: hello
}
