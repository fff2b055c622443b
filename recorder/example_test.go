package recorder_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"

	"github.com/pirig/pirig/recorder"
	"github.com/pirig/pirig/transcript"
)

func ExampleRun() {
	dir, _ := os.MkdirTemp("", "example")
	defer os.RemoveAll(dir)

	result, err := recorder.Run(context.Background(), recorder.Options{
		Command: self("cat"), // a stand-in for []string{"pi"}
		Args:    []string{"--mode", "rpc"},
		Env:     []string{"ACME_API_KEY=open-sesame"},
		Stdin:   strings.NewReader(`{"type":"prompt","message":"my key is open-sesame"}` + "\n"),
		Output:  filepath.Join(dir, "hello.jsonl"),
	})
	if err != nil {
		log.Fatal(err)
	}
	t, err := transcript.ReadFile(result.Path)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(t.Entries[0].Data)
	fmt.Println(result.Summary)
	// Output:
	// {"type":"prompt","message":"my key is [__SECRET__]"}
	// scrubbed $ACME_API_KEY
}
