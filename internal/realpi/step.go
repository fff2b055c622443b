package realpi

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/pirig/pirig/internal/normalize"
	"github.com/pirig/pirig/transcript"
	"github.com/pirig/pirig/wire"
)

// A Step is one thing that a client does or waits for. It can be used any number of times.
type Step struct {
	Name string
	Do   func(context.Context, *Session) error
}

func (s Step) String() string { return s.Name }

// GoString lets a property test print the steps that it drew.
func (s Step) GoString() string { return s.Name }

// Send writes a line exactly as given, and does not wait.
func Send(line string) Step {
	return Step{"send " + line, func(_ context.Context, s *Session) error { return s.Send(line) }}
}

// Post sends a command, with the next id, and does not wait. Each field is JSON such as `"level":"high"`.
func Post(command string, fields ...string) Step {
	return Step{describe("post", command, fields), func(_ context.Context, s *Session) error {
		_, err := s.post(command, fields)
		return err
	}}
}

// Call is [Post], and waits for the response.
func Call(command string, fields ...string) Step {
	return Step{describe("call", command, fields), func(ctx context.Context, s *Session) error {
		id, err := s.post(command, fields)
		if err != nil {
			return err
		}
		return s.Wait(ctx, func(st *State) bool { return st.responses["id "+id] != "" || st.pendingResponseCount <= 0 })
	}}
}

// CallWith is [Call] with one field, whose value is at a gjson path in the last response to another command.
func CallWith(command, key, from, path string) Step {
	return Step{"call " + command + " with " + path + " of " + from, func(ctx context.Context, s *Session) error {
		var value gjson.Result
		if err := s.Wait(ctx, func(st *State) bool { value = gjson.Get(st.Response(from), path); return true }); err != nil {
			return err
		}
		if !value.Exists() {
			return Call(command).Do(ctx, s)
		}
		return Call(command, wire.Quote(key)+":"+value.Raw).Do(ctx, s)
	}}
}

// Field returns a field for [Post] or [Call] whose value is text.
func Field(key, text string) string { return wire.Quote(key) + ":" + wire.Quote(text) }

// Prompt posts a prompt. It does not wait for the ack, which a dialog can hold back.
func Prompt(text string) Step { return Post(wire.CmdPrompt, Field("message", text)) }

// Await waits until n records of a type, or of a kind of [wire.KindOf], have come since the start.
func Await(kind string, n int) Step {
	return Until(fmt.Sprintf("await %s %d", kind, n), func(st *State) bool { return st.Count(kind) >= n })
}

// AwaitResponses waits until every line sent so far has its response.
func AwaitResponses() Step {
	return Until("await responses", func(st *State) bool { return st.pendingResponseCount <= 0 })
}

// AwaitExit waits for pi to end by itself.
func AwaitExit() Step { return Until("await exit", func(st *State) bool { return st.exited }) }

// Until waits for any condition.
func Until(name string, done func(*State) bool) Step {
	return Step{name, func(ctx context.Context, s *Session) error { return s.Wait(ctx, done) }}
}

// Answer waits for a dialog, and answers the oldest open one with a field such as `"confirmed":true`.
func Answer(field string) Step {
	return Step{"answer " + field, func(ctx context.Context, s *Session) error {
		var id string
		err := s.Wait(ctx, func(st *State) bool {
			if st.HasDialog() {
				id = st.dialogs[0]
			}
			return id != ""
		})
		if err != nil {
			return err
		}
		return s.Send(object(id, wire.CmdUIResponse, []string{field}))
	}}
}

// Idle waits until every command has its response and pi has nothing more to do.
// Events alone cannot tell, so it asks with get_state; see [normalize.IsProbe].
func Idle() Step { return Step{"await idle", idle} }

func idle(ctx context.Context, s *Session) error {
	for calm := 0; ; {
		var before int
		err := s.Wait(ctx, func(st *State) bool {
			before = st.activity
			return st.isIdle() && (s.settles == nil || !*s.settles || !st.run.Unsettled)
		})
		if err != nil {
			return err
		}
		if err := probe(ctx, s); err != nil {
			return err
		}
		var busy, maySettle bool
		err = s.Wait(ctx, func(st *State) bool {
			busy = st.activity != before || gjson.Get(st.probe, "data.isStreaming").Bool() || gjson.Get(st.probe, "data.isCompacting").Bool()
			maySettle = st.run.Unsettled && s.settles == nil
			return true
		})
		if calm++; busy {
			calm = 0
		}
		// The flags can go idle just before agent_settled, so a pi that may yet send it is asked twice.
		if err != nil || calm > 1 || calm == 1 && !maySettle {
			return err
		}
		time.Sleep(holdPoll)
	}
}

// Sync waits until pi has answered a probe, and so has written what it was about to.
func Sync() Step { return Step{"sync", probe} }

func probe(ctx context.Context, s *Session) error {
	s.probes++
	if err := s.Send(object(wire.Quote(normalize.ProbePrefix+strconv.Itoa(s.probes)), wire.CmdGetState, nil)); err != nil {
		return err
	}
	return s.Wait(ctx, func(st *State) bool { return st.probe != "" })
}

// EndInput closes pi's stdin.
func EndInput() Step {
	return Step{"end stdin", func(_ context.Context, s *Session) error {
		if !s.ended {
			s.ended = true
			s.record(transcript.Entry{Kind: transcript.EOF})
			s.process.Stdin.Close()
		}
		return nil
	}}
}

// Signal sends SIGHUP, SIGINT, SIGKILL or SIGTERM, by that name, to pi alone.
func Signal(name string) Step {
	return Step{"signal " + name, func(_ context.Context, s *Session) error {
		signal, ok := signals[name]
		if !ok {
			return fmt.Errorf("unknown signal %q", name)
		}
		s.signalled = true
		s.record(transcript.Entry{Kind: transcript.Signal, Data: name})
		return s.cmd.Process.Signal(signal)
	}}
}

// finish is the last step of every conversation.
func finish() Step {
	return Step{"await exit", func(ctx context.Context, s *Session) error {
		select {
		case <-s.exited:
			return nil
		default:
		}
		if !s.signalled {
			if err := EndInput().Do(ctx, s); err != nil {
				return err
			}
		}
		return AwaitExit().Do(ctx, s)
	}}
}

func (s *Session) post(command string, fields []string) (id string, err error) {
	s.requests++
	id = wire.Quote(strconv.Itoa(s.requests))
	return id, s.Send(object(id, command, fields))
}

func object(id, typ string, fields []string) string {
	return "{" + strings.Join(append([]string{`"id":` + id, Field("type", typ)}, fields...), ",") + "}"
}

func describe(verb, command string, fields []string) string {
	return strings.Join(append([]string{verb, command}, fields...), " ")
}
