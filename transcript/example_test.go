package transcript_test

import (
	"fmt"
	"log"

	"github.com/pirig/pirig/transcript"
)

func ExampleParse() {
	t, err := transcript.Parse("hello.jsonl", `{"pirig":1,"pi":"1.11.0","argv":["--mode","rpc"]}
{"ms":402,"in":{"id":1.0,"type":"abort"}}
{"ms":404,"err":"careful\n"}
{"ms":405,"out":{"type":"agent_`)
	if err != nil {
		log.Fatal(err)
	}
	for _, e := range t.Entries {
		fmt.Print(e.At, " ", e.Kind, " ", e.Raw())
	}
	fmt.Println(t.Warning())
	// Output:
	// 402ms in {"id":1.0,"type":"abort"}
	// 404ms err careful
	// hello.jsonl:4: the last line is truncated and was skipped
}
