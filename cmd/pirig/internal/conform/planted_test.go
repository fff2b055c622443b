package conform

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/pirig/pirig/internal/sys/child"
	"github.com/pirig/pirig/wire"
)

// The test binary is also an adapter: "adapter BUG PROMPT" under the plain contract, and "agent BUG" in ACP.
// It shares no code with package client, and with the bug "none" it is right.
func TestMain(m *testing.M) {
	if len(os.Args) > 2 && (os.Args[1] == "adapter" || os.Args[1] == "agent") {
		p := &planted{bug: os.Args[2]}
		if os.Args[1] == "agent" {
			p.serveACP()
			return
		}
		os.Exit(p.printAnswer(os.Args[len(os.Args)-1]))
	}
	if len(os.Args) > 4 && os.Args[1] == "mutant" {
		os.Exit(runMutant(os.Args[2], os.Args[3], os.Args[4:]))
	}
	// The parallel tests mostly wait for timeouts. With -race, each adapter and fake would sleep for 1s at exit.
	if err := errors.Join(flag.Set("test.parallel", "8"), os.Setenv("GORACE", "atexit_sleep_ms=0")); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

type planted struct {
	bug          string
	pi           *child.Process
	lines        chan string
	exited       <-chan struct{}
	stderr       bytes.Buffer // complete once exited is closed
	cancelled    atomic.Bool
	onToolRecord func(line string) // may be nil
}

func (p *planted) start() {
	cmd := exec.Command("pi", "--mode", "rpc")
	if p.bug == "no-environment" {
		cmd.Env = []string{}
	}
	var err error
	if p.pi, err = child.Start(cmd); err != nil {
		panic(err)
	}
	if p.bug != "stderr-unread" {
		p.pi.Stderr.Consume(func(stderr io.Reader) { _, _ = io.Copy(&p.stderr, stderr) })
	}
	p.lines = make(chan string, 1000)
	p.exited = child.RunAsync(func() {
		<-p.pi.Exited
		if p.bug != "leaves-pi" {
			p.pi.KillTree()
		}
		p.pi.Stderr.Drain()
	})
	go func() {
		defer close(p.lines)
		scanner := bufio.NewScanner(p.pi.Stdout)
		if p.bug != "short-lines" {
			scanner.Buffer(nil, 1<<28)
		}
		for scanner.Scan() {
			line := scanner.Text()
			if p.bug == "splits-at-u2028" {
				line, _, _ = strings.Cut(line, "\u2028")
			}
			p.lines <- line
		}
	}()
}

func (p *planted) close() {
	defer p.pi.Stdin.Close()
	if p.bug == "leaves-pi" {
		// pi must have nothing left to write, because a write to a closed pipe ends it.
		fmt.Fprintln(p.pi.Stdin, `{"id":"last","type":"get_state"}`)
		for line := range p.lines {
			if wire.StringAt(line, "id") == "last" {
				break
			}
		}
		return
	}
	_ = p.pi.Stdin.Close()
	select {
	case <-p.exited:
	case <-time.After(100 * time.Millisecond):
		p.pi.KillGroup()
		<-p.exited
	}
}

// turn returns pi's last stop reason.
func (p *planted) turn(prompt string, say func(string)) (stop string, err error) {
	send := func(record string) {
		if _, err := fmt.Fprintln(p.pi.Stdin, record); err != nil {
			p.close() // this ends p.lines
		}
	}
	send(`{"id":"p","type":"prompt","message":` + wire.Quote(prompt) + `}`)
	var acked, open, retrying bool
	probe, pollTicks := 0, time.Tick(5*time.Millisecond)
	for line := range p.lines {
		if i := strings.IndexByte(line, '{'); i >= 0 && p.bug != "trusts-every-line" {
			line = line[i:]
		}
		if !gjson.Valid(line) {
			if p.bug == "trusts-every-line" {
				panic("bad JSON")
			}
			continue
		}
		get := func(path string) string { return wire.StringAt(line, path) }
		switch get("type") {
		case "response":
			ok, id := gjson.Get(line, "success").Bool(), get("id")
			if !ok && (id == "p" || p.bug == "ignores-ids") {
				return "", errors.New(get("error"))
			} else if id == "p" && !acked {
				acked = true
				break
			} else if id != fmt.Sprint(probe) || open || retrying {
				continue // a later event triggers the next probe
			} else if state := gjson.Get(line, "data"); !state.Get("isStreaming").Bool() && !state.Get("isCompacting").Bool() {
				if p.bug != "needs-a-run" || stop != "" {
					return stop, err
				}
				<-pollTicks // conform must detect a hang although the adapter keeps polling
			}
		case "message_update":
			if get("assistantMessageEvent.type") == "text_delta" {
				say(get("assistantMessageEvent.delta"))
			}
			continue
		case "message_end":
			if get("message.role") == "assistant" {
				if stop, err = get("message.stopReason"), nil; stop == "error" && p.bug != "ignores-stop-reason" {
					err = errors.New(get("message.errorMessage"))
				}
			}
			continue
		case "tool_execution_start", "tool_execution_end":
			if p.onToolRecord != nil {
				p.onToolRecord(line)
			}
			continue
		case "extension_ui_request":
			if p.bug != "ignores-dialogs" {
				send(`{"type":"extension_ui_response","id":"` + get("id") + `","cancelled":true}`)
			}
			continue
		case "agent_start":
			open, retrying = true, false
		case "agent_end":
			if open, retrying = false, gjson.Get(line, "willRetry").Bool(); p.bug == "ends-at-agent-end" && !retrying {
				return stop, err
			}
		case "compaction_start", "compaction_end":
			open = get("type") == "compaction_start"
		case "auto_retry_end":
			retrying = false
		default:
			continue
		}
		probe++
		if acked {
			send(fmt.Sprintf(`{"id":"%d","type":"get_state"}`, probe))
		}
	}
	switch p.bug {
	case "misses-exit":
		_, _ = io.Copy(io.Discard, newOpenPipe()) // blocks until conform kills this process
	case "exit-is-success":
		return "", nil
	}
	p.close()
	return "", fmt.Errorf("pi is gone: %.200s", p.stderr.String())
}

// newOpenPipe returns a reader that never has data or EOF.
func newOpenPipe() io.Reader {
	reader, writer, err := os.Pipe()
	if err != nil {
		panic(err)
	}
	return struct {
		io.Reader
		writer *os.File // the garbage collector would close it
	}{reader, writer}
}

func (p *planted) printAnswer(prompt string) int {
	p.start()
	var text []byte
	_, err := p.turn(prompt, func(delta string) {
		if p.bug == "trims-deltas" {
			delta = strings.TrimSpace(delta)
		}
		if p.bug == "decodes-each-delta" {
			delta = strings.ToValidUTF8(delta, "\uFFFD")
		}
		text = wire.AppendText(text, delta)
	})
	p.close()
	switch p.bug {
	case "prints-twice":
		text = append(text, text...)
	case "adds-notices":
		text = []byte("[connected]\n" + strings.ReplaceAll(string(text), "juggle ", "juggle \n[still working]\n") + "\n[done]")
	case "prints-ascii-json":
		text = fmt.Appendf(nil, `{"text":"%s"}`, strings.NewReplacer("ü", `\u00fc`, "\u2028", `\u2028`, "\U0001F600", `\ud83d\ude00`).Replace(string(text)))
	}
	fmt.Println(string(text))
	if err == nil {
		return 0
	} else if p.bug != "hides-cause" {
		fmt.Fprintln(os.Stderr, err)
	}
	return 1
}

func (p *planted) serveACP() {
	var turns sync.WaitGroup
	var promptID string
	write := func(fields string) { fmt.Println(`{"jsonrpc":"2.0",` + fields + `}`) }
	say := func(text string) {
		write(`"method":"session/update","params":{"sessionId":"s","update":{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":` + wire.Quote(text) + `}}}`)
	}
	p.onToolRecord = func(line string) {
		update := `"sessionUpdate":"tool_call","rawInput":` + gjson.Get(line, "args").Raw
		if wire.TypeOf(line) == wire.TypeToolEnd {
			status := map[bool]string{false: "completed", true: "failed"}[gjson.Get(line, "isError").Bool()]
			update = `"sessionUpdate":"tool_call_update","status":"` + status + `","rawOutput":` + gjson.Get(line, "result").Raw
		}
		write(`"method":"session/update","params":{"sessionId":"s","update":{"toolCallId":` + gjson.Get(line, "toolCallId").Raw + `,` + update + `}}`)
	}
	for requests := bufio.NewScanner(os.Stdin); requests.Scan(); {
		request := gjson.Parse(requests.Text())
		id := `"id":` + request.Get("id").Raw
		switch request.Get("method").Str {
		case "initialize":
			write(id + `,"result":{"protocolVersion":1}`)
		case "session/new":
			p.start()
			if p.bug == "fails-session" {
				fmt.Fprintln(p.pi.Stdin, `{"type":"get_state"}`)
				<-p.lines
				write(id + `,"error":{"code":-32000,"message":"Authentication required"}`)
				continue
			}
			write(id + `,"result":{"sessionId":"s"}`)
		case "session/cancel":
			if p.bug == "cancels-locally" {
				write(promptID + `,"result":{"stopReason":"cancelled"}`)
			} else if p.bug != "ignores-cancel" {
				p.cancelled.Store(p.bug != "forgets-cancel")
				fmt.Fprintln(p.pi.Stdin, `{"type":"abort"}`)
			}
		case "session/prompt":
			turns.Wait()
			promptID = id
			turns.Go(func() {
				for p.bug != "mixes-turns" && len(p.lines) > 0 {
					<-p.lines
				}
				stop, err := p.turn(request.Get("params.prompt.0.text").Str, say)
				switch cancelled := p.cancelled.Swap(p.bug == "stays-cancelled" && p.cancelled.Load()); {
				case cancelled:
					write(id + `,"result":{"stopReason":"cancelled"}`)
				case err != nil:
					write(id + `,"error":{"code":-32603,"message":` + wire.Quote(err.Error()) + `}`)
				default:
					reason := map[bool]string{true: "max_tokens"}[stop == "length" && p.bug != "hides-length"]
					write(id + `,"result":{"stopReason":"` + cmp.Or(reason, "end_turn") + `"}`)
				}
			})
		}
	}
	turns.Wait()
	p.close()
}
