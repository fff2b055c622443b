//go:build live && linux

package bench

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/pirig/pirig/client"
	"github.com/pirig/pirig/internal/realpi"
	"github.com/pirig/pirig/mapper"
	"github.com/pirig/pirig/transcript"
	"github.com/pirig/pirig/wire"
)

// pipeSize is the most that one read of a pipe gives. Both readers get the stream from memory in such pieces.
const pipeSize = 64 << 10

const passes = 20

// piReader times pi's line reader and JSON.parse. It prints the nanoseconds of each pass, after three that warm up the JIT.
const piReader = `
import { readFileSync } from "node:fs";
import { EventEmitter } from "node:events";
const [reader, file, size, passes] = process.argv.slice(1);
const { attachJsonlLineReader } = await import(reader);
const data = readFileSync(file);
for (let pass = -3; pass < +passes; pass++) {
  const stream = new EventEmitter(), start = process.hrtime.bigint();
  let updates = 0;
  attachJsonlLineReader(stream, (line) => { if (JSON.parse(line).type === "message_update") updates++; });
  for (let i = 0; i < data.length; i += +size) stream.emit("data", data.subarray(i, i + +size));
  stream.emit("end");
  if (pass >= 0 && updates) console.log(String(process.hrtime.bigint() - start));
}`

// BenchmarkClient records a long turn of real pi, and then reads it with the
// client, up to the caller's loop over events, and with pi's own reader.
func BenchmarkClient(b *testing.B) {
	for _, c := range []struct {
		version wire.Version
		deltas  int
	}{{wire.Newest, 100_000}, {wire.Oldest, 2_000}} {
		b.Run(fmt.Sprintf("%s/%d-deltas", c.version, c.deltas), func(b *testing.B) {
			prog := installPi(b, c.version)
			stream, textBytes := recordStream(b, prog, c.deltas)
			var ours times
			for b.Loop() {
				for range passes {
					ours.measure(func() {
						if actual := readStream(b, stream); actual != textBytes {
							b.Fatalf("the client gave %d bytes of text, expected %d", actual, textBytes)
						}
					})
				}
			}
			theirs := timeReader(b, prog, stream)
			kilobytes := float64(len(stream)) / 1000
			b.ReportMetric(kilobytes/1000, "MB")
			b.ReportMetric(kilobytes/ours.median(), "client-MB/s")
			b.ReportMetric(kilobytes/theirs.median(), "pi-MB/s")
			b.ReportMetric(theirs.median()/ours.median(), "client/pi")
		})
	}
}

// recordStream returns the events of a turn, and the length of its text.
func recordStream(b *testing.B, prog realpi.Program, deltas int) (stream []byte, textBytes int) {
	s := newTextScenario(deltas)
	for _, delta := range s.Turns[0].Replies[0].Say {
		textBytes += len(delta)
	}
	recording := must(realpi.Conversation{Scenario: s, Steps: []realpi.Step{realpi.Prompt("hello"), realpi.Idle()}}.Run(b.Context(), prog))
	for _, e := range recording.Entries {
		if e.Kind == transcript.Out && wire.TypeOf(e.Data) != wire.TypeResponse {
			stream = append(stream, e.Raw()...)
		}
	}
	return stream, textBytes
}

func readStream(b *testing.B, stream []byte) (textBytes int) {
	const idle = `{"id":%s,"type":"response","command":%q,"success":true,"data":{"isStreaming":false,"isCompacting":false,"sessionId":"s"}}` + "\n"
	c := must(client.Connect(b.Context(), client.Options{
		InProcess: func(_ context.Context, _ []string, stdin io.Reader, stdout io.WriteCloser, _ io.Writer) int {
			lines := wire.NewReader(stdin, 0)
			for line, err := lines.Next(); err == nil; line, err = lines.Next() {
				command := wire.TypeOf(string(line))
				fmt.Fprintf(stdout, idle, gjson.GetBytes(line, "id").Raw, command)
				if command == wire.CmdPrompt {
					for piece := range slices.Chunk(stream, pipeSize) {
						_, _ = stdout.Write(piece) // a loss shows in the text
					}
				}
			}
			return 0
		},
	}))
	defer c.Close()
	for e := range c.Send(b.Context(), client.Message{Text: "hello"}).Events() {
		if e.Kind == mapper.TextDelta {
			textBytes += len(e.Text)
		}
	}
	return textBytes
}

func timeReader(b *testing.B, prog realpi.Program, stream []byte) (t times) {
	file := filepath.Join(b.TempDir(), "stream.jsonl")
	check(os.WriteFile(file, stream, 0o600))
	node, script := prog.Argv[0], prog.Argv[1]
	reader := script[:strings.LastIndex(script, "/dist/")] + "/dist/modes/rpc/jsonl.js"
	cmd := exec.CommandContext(b.Context(), node, "--input-type=module", "-e", piReader, reader, file, fmt.Sprint(pipeSize), fmt.Sprint(passes))
	cmd.Stderr = b.Output()
	for out := bytes.NewReader(must(cmd.Output())); len(t) < passes; {
		var d time.Duration
		must(fmt.Fscanln(out, &d))
		t = append(t, d)
	}
	return t
}
