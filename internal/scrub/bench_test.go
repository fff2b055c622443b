package scrub_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/pirig/pirig/internal/scrub"
	"github.com/pirig/pirig/wire"
)

func BenchmarkWriter(b *testing.B) {
	const usage = `"usage":{"input":0,"output":0,"cacheRead":0,"cacheWrite":0,"totalTokens":0,"cost":{"input":0,"output":0,"cacheRead":0,"cacheWrite":0,"total":0}}`
	var deltas, snapshots, partialResults []string
	for i := range 2000 {
		deltas = append(deltas, `{"type":"message_update",`+usage+`,"assistantMessageEvent":{"type":"text_delta","contentIndex":0,"delta":"word "}}`)
		message := fmt.Sprintf(`{"role":"assistant","content":[{"type":"text","text":"%s"}],%s}`, strings.Repeat("word ", i+1), usage)
		snapshots = append(snapshots, `{"type":"message_update","assistantMessageEvent":{"type":"text_delta","contentIndex":0,"delta":"word ","partial":`+message+`},"message":`+message+`}`)
	}
	// 50 KB of source code with the keywords of gitleaks' generic rule on most lines.
	var source strings.Builder
	for i := 0; source.Len() < 50_000; i++ {
		fmt.Fprintf(&source, "\tif token, ok := cache.lookup(request%d.apiKey); ok {\n\t\treturn authorize(token, \"route/%d\") // see the manual\n\t}\n", i, i)
		if i%10 == 0 {
			partialResults = append(partialResults, `{"type":"tool_execution_update","toolCallId":"1","partialResult":{"text":`+wire.Quote(source.String())+`}}`)
		}
	}
	result := `{"type":"tool_execution_end","toolCallId":"1","result":{"text":` + wire.Quote(source.String()) + `}}`
	for name, lines := range map[string][]string{
		"deltas": deltas, "snapshots": snapshots, "read": {result, result, result, result, result}, "bash": append(partialResults, result),
	} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(strings.Join(lines, ""))))
			for b.Loop() {
				writer, path := createWriter(b, scrub.New(scrub.Options{Env: []string{"HOME=/home/ada", "A_KEY=" + key}, Cwd: "/home/ada/app"}))
				writeLines(b, writer, lines...)
				writeLines(b, writer, messageEnd)
				_, _ = writer.Close(), os.Remove(path)
			}
		})
	}
}
