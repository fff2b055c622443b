package replay_test

import (
	"context"
	"fmt"
	"os"

	"github.com/pirig/pirig/replay"
)

// The fake replays a recording as an older pi, and recovers from a failed request first.
func ExampleConfig() {
	status := replay.Process{
		Config: replay.Config{Fixture: "../golden/1.11.0/plain.jsonl", Version: "0.87.1", Faults: []string{"retry:times=1"}},
		Args:   []string{"--no-session", "-p", "hello"},
		Stdout: os.Stdout,
	}.Run(context.Background())
	fmt.Println("exit status", status)
	// Output:
	// Hello from pi.
	// exit status 0
}
