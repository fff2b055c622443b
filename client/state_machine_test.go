//go:build unix

package client_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"github.com/pirig/pirig/client"
	"github.com/pirig/pirig/internal/control/controller"
	"github.com/pirig/pirig/mapper"
	"github.com/pirig/pirig/replay"
	"github.com/pirig/pirig/replay/fault"
	"github.com/pirig/pirig/scenario"
	"github.com/pirig/pirig/wire"
)

var minPromptCount = flag.Int64("turns", 1000, "how many prompts the in-process fake must answer in the state machine")

// Time is synctest's here, so every timeout has its default. It also fails a
// case in which a call never returns, or which leaves a goroutine behind.
func TestRandomOperationsOnAnInProcessPiKeepTheInvariants(t *testing.T) {
	shared := newSharedState(t)
	first := must(strconv.ParseUint(flag.Lookup("rapid.seed").Value.String(), 10, 64))
	for round := uint64(0); shared.answered.Load() < *minPromptCount && !t.Failed(); round++ {
		setFlag(t, "rapid.seed", first+round<<20)
		rapid.Check(t, func(t *rapid.T) {
			rapid.SyncTest(t, func(t *rapid.T) { shared.run(t, false) })
		})
	}
	t.Logf("pi answered %d prompts; turns ended: %v", shared.answered.Load(), shared.reasons)
}

// TestMain checks afterwards that no descriptor or goroutine has leaked.
func TestRandomOperationsOnAChildProcessLeakNothing(t *testing.T) {
	t.Parallel()
	shared := newSharedState(t)
	setFlag(t, "rapid.checks", 12)
	rapid.Check(t, func(t *rapid.T) { shared.run(t, true) })
}

// setFlag sets one of rapid's flags until the test ends.
func setFlag(t *testing.T, name string, n uint64) {
	value := flag.Lookup(name).Value
	set := func(text string) {
		if err := value.Set(text); err != nil {
			t.Fatal(err)
		}
	}
	old := value.String()
	t.Cleanup(func() { set(old) })
	set(fmt.Sprint(n))
}

// Messages are numbered, and everything that the fixture answers to one carries its number.
const maxMessageCount = 24

func formatAnswer(n int) string { return fmt.Sprintf("#%d# so #%d#.", n, n) }

// A sharedState is shared by the cases of one test.
type sharedState struct {
	dir      string
	answered atomic.Int64
	reasons  map[mapper.Reason]int
}

func newSharedState(t *testing.T) *sharedState {
	shared := &sharedState{dir: t.TempDir(), reasons: map[mapper.Reason]int{}}
	var turns []string
	for n := range maxMessageCount {
		turns = append(turns, strings.ReplaceAll(`{"when":"^message N$","replies":[`+
			`{"say":["#N# "],"tools":[{"id":"#N#","name":"read"}]},{"think":["#N#"],"say":["so ","#N#."]}]}`, "N", fmt.Sprint(n)))
	}
	if err := os.WriteFile(filepath.Join(shared.dir, "fixture.json"), []byte(`{"turns":[`+strings.Join(turns, ",")+`]}`), 0o600); err != nil {
		t.Fatal(err)
	}
	return shared
}

// A stateMachine applies random operations to a sequence of pi processes, and checks each when it is closed.
type stateMachine struct {
	*sharedState
	child          bool
	recordReceived chan struct{}

	c                *client.Client
	controller       *controller.Controller // of a child process; a socket cannot be used in synctest
	version          wire.Version
	breakpoints      []string
	settings, faults []string
	messages         []*message
	calls            sync.WaitGroup
	mu               sync.Mutex
	unsolicited      []*client.Turn
}

// A message is a prompt, a steer or a follow-up.
type message struct {
	turn            *client.Turn // of a prompt
	stop            context.CancelFunc
	consumedEvents  []mapper.Event // the events that were read before checkTurn
	concurrentTurns []*client.Turn // of the others: the turns that had not ended when it was sent
	err             error
}

func (shared *sharedState) run(t *rapid.T, child bool) {
	m := &stateMachine{sharedState: shared, child: child, recordReceived: make(chan struct{}, 1)}
	m.connect(t)
	defer func() { _ = m.c.Close() }() // after a failure
	t.Repeat(map[string]func(*rapid.T){
		"prompt": m.prompt, "cancel": m.cancel, "steer": m.steer, "query": m.query, "read": m.readOneEvent, "pause": m.pause,
		"control": m.control,
		"turn":    func(t *rapid.T) { m.waitForTurns(t); m.prompt(t) },
		"turns": func(t *rapid.T) {
			for range 4 {
				m.waitForTurns(t)
				m.prompt(t)
			}
		},
		"close": func(t *rapid.T) {
			if len(m.messages) < rapid.IntRange(0, maxMessageCount).Draw(t, "min message count") && m.c.Err() == nil {
				return // starting pi costs as much as several turns
			}
			m.close(t)
			m.connect(t)
		},
	})
	m.close(t)
}

func (m *stateMachine) drawFault(t *rapid.T, v wire.Version) string {
	kind := rapid.SampledFrom(fault.Catalogue).Filter(func(k fault.Kind) bool {
		// Without agent_settled, or on a slow machine, an unsolicited run can begin before the turn is known to be over.
		switch k.Name {
		case "drop":
			return v.Has(wire.AgentSettled) && !m.hasFault("unsolicited")
		case "unsolicited":
			return !m.child && !m.hasFault("drop")
		}
		return k.End != fault.NoStart
	}).Draw(t, "fault")
	spec := kind.Name + ":turn=" + rapid.SampledFrom([]string{"all", "1", "2", "3"}).Draw(t, "turn")
	if m.child && slices.Contains([]string{"slow-start", "slow-ack", "slow-command", "slow-tool", "exit-idle", "reorder"}, kind.Name) {
		spec += ",delay=20ms" // real time
	}
	switch kind.Name {
	case "huge-line", "stderr-flood":
		spec += ",size=100KB"
	case "split":
		spec += ",bytes=200"
	case "crash", "hold", "stall", "freeze", "orphan", "close-stdout":
		spec += fmt.Sprintf(",at=%s,nth=%d", fault.AtRecord, rapid.IntRange(1, 32).Draw(t, "nth"))
	}
	return spec
}

func (m *stateMachine) hasFault(names ...string) bool {
	return slices.ContainsFunc(m.faults, func(spec string) bool { return slices.Contains(names, spec[:strings.Index(spec, ":")]) })
}

func (m *stateMachine) connect(t *rapid.T) {
	m.faults, m.messages, m.unsolicited = nil, nil, nil
	v := rapid.SampledFrom(wire.Golden).Draw(t, "version")
	m.version, m.breakpoints = v, nil
	for range rapid.IntRange(0, 3).Draw(t, "faults") {
		m.faults = append(m.faults, m.drawFault(t, v))
	}
	m.settings = []string{
		replay.EnvFixture + "=" + filepath.Join(m.dir, "fixture.json"), replay.EnvVersion + "=" + v.String(), replay.EnvGateTimeout + "=0",
		replay.EnvFaults + "=" + strings.Join(m.faults, " "), replay.EnvSeed + "=" + fmt.Sprint(rapid.IntRange(1, 1000).Draw(t, "seed")),
		replay.EnvPace + "=" + rapid.SampledFrom([]string{"instant", "1ms"}).Draw(t, "pace"),
	}
	opts := newInProcessOptions(m.dir, m.settings...)
	if m.child {
		m.controller = must(controller.Listen(func([]scenario.Turn) error { return nil }))
		m.controller.Timeout = time.Second // a frozen pi does not respond
		opts = newChildOptions(m.dir, append(m.settings, replay.EnvControl+"="+m.controller.Path())...)
		const timeout = 100 * time.Millisecond // the invariants also hold if it expires on a loaded machine
		opts.IdleTimeout, opts.AbortTimeout, opts.SettleTimeout, opts.CloseTimeout = timeout, timeout, timeout, timeout
	}
	opts.Args = []string{"--no-session"}
	opts.OnDialog = func(context.Context, client.Dialog) client.Answer { return client.Confirm(true) }
	opts.OnUnsolicited = func(turn *client.Turn) {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.unsolicited = append(m.unsolicited, turn)
	}
	opts.OnRecord = func(r mapper.Record) {
		if r.Type == wire.TypeResponse && r.Text("command") == wire.CmdPrompt {
			m.answered.Add(1)
		}
		select {
		case m.recordReceived <- struct{}{}:
		default:
		}
	}
	var err error
	if m.c, err = client.Connect(context.Background(), opts); err != nil {
		t.Fatal(err)
	}
}

func (m *stateMachine) addMessage(t *rapid.T) (*message, client.Message) {
	if len(m.messages) == maxMessageCount {
		m.close(t)
		m.connect(t)
	}
	m.messages = append(m.messages, &message{})
	return m.messages[len(m.messages)-1], client.Message{Text: fmt.Sprint("message ", len(m.messages)-1)}
}

// listRunning returns the prompts whose turns have not ended.
func (m *stateMachine) listRunning() (listRunning []*message) {
	for _, msg := range m.messages {
		if msg.turn != nil {
			select {
			case <-msg.turn.Done():
			default:
				listRunning = append(listRunning, msg)
			}
		}
	}
	return listRunning
}

func (m *stateMachine) prompt(t *rapid.T) {
	msg, text := m.addMessage(t)
	var ctx context.Context
	ctx, msg.stop = context.WithCancel(context.Background())
	msg.turn = m.c.Send(ctx, text)
}

func (m *stateMachine) cancel(t *rapid.T) {
	method := rapid.SampledFrom([]string{"client", "turn", "context"}).Draw(t, "method")
	for _, msg := range m.listRunning() {
		map[string]func(){"client": m.c.Cancel, "turn": msg.turn.Cancel, "context": msg.stop}[method]()
	}
}

func (m *stateMachine) steer(t *rapid.T) {
	msg, text := m.addMessage(t)
	for _, prompt := range m.listRunning() {
		msg.concurrentTurns = append(msg.concurrentTurns, prompt.turn)
	}
	enqueue := m.c.Steer
	if rapid.Bool().Draw(t, "follow-up") {
		enqueue = m.c.FollowUp
	}
	msg.err = enqueue(context.Background(), text)
}

func (m *stateMachine) query(*rapid.T) {
	m.calls.Go(func() {
		_, _ = m.c.Call(context.Background(), wire.CmdGetSessionStats, nil) // it may fail; it must return
		m.c.SessionID()
	})
}

// readOneEvent reads one event of each running turn and stops reading.
func (m *stateMachine) readOneEvent(*rapid.T) {
	for _, msg := range m.listRunning() {
		for e := range msg.turn.Events() {
			msg.consumedEvents = append(msg.consumedEvents, e)
			break
		}
	}
}

// pause lets pi make progress: for a duration of synctest's time or, in a child process, for a number of records.
func (m *stateMachine) pause(t *rapid.T) {
	amount := rapid.SampledFrom([]int{1, 5, 20, 35, 200}).Draw(t, "milliseconds or records")
	if !m.child {
		synctest.Sleep(time.Duration(amount) * time.Millisecond)
		return
	}
	for _, msg := range m.listRunning() {
		for range amount {
			select {
			case <-m.recordReceived:
			case <-msg.turn.Done():
			}
		}
	}
}

// control makes one request of the control protocol. pi may have exited or be frozen, so the request may fail, but it must return.
func (m *stateMachine) control(t *rapid.T) {
	if !m.child {
		t.Skip("only a child process is controlled")
	}
	switch rapid.SampledFrom([]string{"breakpoint", "resume", "fault", "record", "response"}).Draw(t, "request") {
	case "breakpoint":
		name := fmt.Sprint("breakpoint ", len(m.breakpoints))
		m.breakpoints = append(m.breakpoints, name)
		_ = m.controller.SetBreakpoint(name, fmt.Sprintf("record,nth=%d", rapid.IntRange(1, 32).Draw(t, "nth")))
		m.prompt(t)
	case "resume":
		for _, name := range m.breakpoints {
			_ = m.controller.ResumeBreakpoint(name)
		}
	case "fault":
		spec := m.drawFault(t, m.version)
		m.faults = append(m.faults, spec)
		if name, _, _ := strings.Cut(spec, ":"); name != "drop" && !strings.Contains(spec, "size=") && rapid.Bool().Draw(t, "now") {
			spec = name
		}
		_ = m.controller.InjectFault(spec)
	case "record":
		_ = m.controller.EmitRecord(`{"type":"my_event"}`)
	case "response":
		_ = m.controller.SetResponse(wire.CmdGetSessionStats, "{error: broken}")
	}
}

func (m *stateMachine) waitForTurns(*rapid.T) {
	for _, msg := range m.listRunning() {
		<-msg.turn.Done()
	}
}

func (m *stateMachine) close(t *rapid.T) {
	m.calls.Go(func() { _ = m.c.Close() })
	err := m.c.Close()
	m.calls.Wait()
	if exit, ok := errors.AsType[*client.ExitError](err); ok && strings.Contains(exit.Stderr, "fakepi: ") || strings.Contains(m.c.Stderr(), "DATA RACE") {
		t.Fatalf("the fake failed: %v", err)
	}
	if m.child {
		expectNoProcess(t, m.dir)
		_ = m.controller.Close() // a fault that was injected after the exit is reported here
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, turn := range m.unsolicited {
		m.checkTurn(t, turn, nil, -1)
	}
	for n, msg := range m.messages {
		if msg.turn != nil {
			m.checkTurn(t, msg.turn, msg.consumedEvents, n)
			msg.stop()
		}
	}
}

// checkTurn checks the turn of prompt n, or an unsolicited one if n is negative.
func (m *stateMachine) checkTurn(t *rapid.T, turn *client.Turn, consumedEvents []mapper.Event, n int) {
	result := checkEvents(t, turn, slices.AppendSeq(consumedEvents, turn.Events()))
	m.reasons[result.reason]++
	for _, e := range result.events {
		if e.Tool != nil {
			e.Text = e.Tool.ID
		}
		if _, rest, ok := strings.Cut(e.Text, "#"); ok {
			k := must(strconv.Atoi(rest[:strings.Index(rest, "#")]))
			other := m.messages[k]
			steered := other.turn == nil && (n < 0 || slices.Contains(other.concurrentTurns, turn) || errors.Is(other.err, client.ErrLeftQueued))
			if k != n && !steered {
				t.Fatalf("with %v, the answer to message %d (%v) is in turn %d: %q", m.settings, k, other.err, n, result.text)
			}
		}
	}
	if n < 0 {
		return
	}
	if strings.Contains(result.text, fault.UnsolicitedText) {
		t.Fatalf("with %v, an unsolicited run is in turn %d: %q", m.settings, n, result.text)
	}
	steered := slices.ContainsFunc(m.messages, func(other *message) bool { return other.turn == nil })
	if result.reason == mapper.Completed && !steered && !m.hasFault("no-run") && strings.ReplaceAll(result.text, fault.U2028Text, "") != formatAnswer(n) {
		t.Fatalf("with %v, turn %d is completed with the text %q", m.settings, n, result.text)
	}
	if err := waitForError(turn); err != nil && len(m.faults) == 0 && !m.child && !errors.Is(err, client.ErrBusy) {
		t.Fatalf("turn %d failed with no fault: %v", n, err)
	}
}
