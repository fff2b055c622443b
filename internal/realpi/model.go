package realpi

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/pirig/pirig/internal/fixture"
	"github.com/pirig/pirig/internal/pi/record"
	"github.com/pirig/pirig/internal/provider"
	"github.com/pirig/pirig/scenario"
	"github.com/pirig/pirig/wire"
)

// The files that the model shares with scenario.mjs.
const (
	commandsFile = "commands.json" // the scenario's commands
	callersFile  = "callers.json"  // the names of the tools that make nested calls
	callsFile    = "calls.json"    // the tool calls of the last reply, with their dialogs
	promptFile   = "prompt.json"   // the last user message, until a request has taken it
	actedFile    = "acted"         // exists once the client has acted during the current request
	shownFile    = "shown"         // a byte for the message_start of the current response and for each message_update, once pi has written it
)

// NoTurnLeft is the model's error for a user message that the scenario has no turn for.
// It does not quote the message, because pi retries an error whose text has certain words.
const NoTurnLeft = "pirig: the scenario has no turn left for this message; add a turn, or mark one with repeat"

const (
	holdPoll = 2 * time.Millisecond

	pacePoll    = 100 * time.Microsecond
	paceTimeout = 2 * time.Second // pi writes nothing while its client does not read
	pacedChunks = 100             // the rest of a long reply goes at full speed
)

// A model is an HTTP endpoint that plays a scenario, in every API of package provider.
//
// A request does not show whether its last user message is new: a retry looks
// like the same prompt in a new session. The extension says so, in promptFile.
type model struct {
	scenario  *scenario.Scenario
	version   wire.Version
	shared    string
	onRequest func(provider.Request) // may be nil
	holds     atomic.Int64           // how many responses have reached their hold
	onHold    chan struct{}          // signals a change of holds

	mu       sync.Mutex
	selector *fixture.TurnSelector
	turn     *fixture.Turn // the turn being played, or nil
	requests int           // how many requests it has answered
	calls    int           // how many tool calls have been streamed
}

func newModel(s *scenario.Scenario, version wire.Version, shared string) *model {
	turns := fixture.FromScenario(s, wire.Newest)
	turns.Path = "scenario" // without a path, the fixture would echo prompts
	return &model{scenario: s, version: version, shared: shared, onHold: make(chan struct{}, 1), selector: fixture.NewTurnSelector(turns, fixture.MatchAll, func(string, string) {})}
}

func (m *model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path == messagesPath {
		m.serveMessages(w, r)
		return
	}
	api, ok := provider.LookupPath(r.URL.Path)
	if !ok || r.Method != http.MethodPost { // a WebSocket handshake is a GET; pi then falls back to a POST
		http.NotFound(w, r)
		return
	}
	body, err := readBody(r)
	if err != nil {
		writeError(w, api, newError("pirig: read the request: "+err.Error()))
		return
	}
	request := api.ParseRequest(r.URL.Path, body)
	if m.onRequest != nil {
		m.onRequest(request)
	}
	reply, firstCallNumber, isPaced := m.scenario.SummaryReply(), 0, !isCompaction(request)
	if isPaced {
		reply, firstCallNumber = m.selectReply()
	}
	if reply.Error != nil {
		if !reply.Hold || m.hold(r.Context()) {
			writeError(w, api, reply.Error)
		}
		return
	}
	message, holdIndex := fixture.RenderReply(reply).RenderMessage(api, fixture.Request{
		Model: &record.Model{ID: request.Model}, Version: m.version, FirstCallNumber: firstCallNumber,
	})
	m.writeStream(r.Context(), w, api.Encode(message), holdIndex, isPaced)
}

// readBody returns the uncompressed body of r. pi compresses its requests to the Codex API.
func readBody(r *http.Request) ([]byte, error) {
	body, err := io.ReadAll(r.Body)
	if err != nil || r.Header.Get("Content-Encoding") != "zstd" {
		return body, err
	}
	return zstd.DecodeTo(nil, body)
}

func newError(message string) *scenario.Error {
	return &scenario.Error{Status: http.StatusBadRequest, Message: message}
}

func writeError(w http.ResponseWriter, api provider.Provider, e *scenario.Error) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(e.Status)
	fmt.Fprint(w, api.EncodeError(*e))
}

// selectReply returns the reply to the current request, and the number of its first tool call.
func (m *model) selectReply() (reply scenario.Reply, firstCallNumber int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	path := filepath.Join(m.shared, promptFile)
	if prompt, err := os.ReadFile(path); err == nil {
		m.turn, m.requests = m.selector.SelectForMessage(wire.Unquote(string(prompt)), nil), 0
		if m.turn != nil {
			m.selector.MarkUsed(m.turn)
		}
		if err := os.Remove(path); err != nil {
			return scenario.Reply{Error: newError("pirig: " + err.Error())}, 0
		}
	}
	if m.turn == nil {
		return scenario.Reply{Error: newError(NoTurnLeft)}, 0
	}
	reply, firstCallNumber = m.turn.Source.Reply(m.requests), m.calls+1
	m.requests++
	m.calls += len(reply.Tools)
	if len(reply.Tools) > 0 {
		if err := writeJSON(filepath.Join(m.shared, callsFile), reply.Tools); err != nil {
			return scenario.Reply{Error: newError("pirig: " + err.Error())}, 0
		}
	}
	return reply, firstCallNumber
}

// isCompaction recognizes a request for a summary by its own system prompt and its lack of tools.
func isCompaction(request provider.Request) bool {
	system := string(request.System)
	return !strings.Contains(system, scenario.SystemPrompt) && strings.Contains(system, "summar") && len(request.Tools) == 0
}

// hold waits for the client to act, and reports whether pi is still reading the response.
func (m *model) hold(ctx context.Context) bool {
	m.holds.Add(1)
	select {
	case m.onHold <- struct{}{}:
	default:
	}
	for {
		if _, err := os.Stat(filepath.Join(m.shared, actedFile)); err == nil {
			return true
		}
		select {
		case <-ctx.Done():
			return false
		case <-time.After(holdPoll):
		}
	}
}

// shown waits until pi has written n records of the response, and reports whether it did.
//
// pi's records share one message that later chunks change, so what a record shows
// depends on how far the stream has run ahead. Waiting makes that the same every
// time, and the same as with a provider that is slower than pi.
func (m *model) shown(ctx context.Context, n int) bool {
	for deadline := time.Now().Add(paceTimeout); ctx.Err() == nil && time.Now().Before(deadline); time.Sleep(pacePoll) {
		info, err := os.Stat(filepath.Join(m.shared, shownFile))
		if err != nil || info.Size() >= int64(n) {
			return err == nil // there is no file in a mode that writes no records
		}
	}
	return false
}

// writeStream sends a response. It holds once pi has emitted holdIndex deltas, unless that is nil.
func (m *model) writeStream(ctx context.Context, w http.ResponseWriter, stream provider.Stream, holdIndex *int, isPaced bool) {
	w.Header().Set("Content-Type", "text/event-stream")
	flush := http.NewResponseController(w).Flush
	chunks := append([]provider.Chunk{{Data: stream.Start}}, stream.Chunks...)
	for i, chunk := range chunks {
		fmt.Fprint(w, chunk.Data)
		// A reset discards what pi has not read, so it waits for the last chunk.
		if i <= pacedChunks || stream.ResetsConnection && i == len(chunks)-1 {
			isPaced = flush() == nil && isPaced && m.shown(ctx, chunk.DeltaCount+1)
		}
		if holdIndex != nil && chunk.DeltaCount == *holdIndex && (flush() != nil || !m.hold(ctx)) {
			return
		}
	}
	if stream.ResetsConnection {
		panic(http.ErrAbortHandler)
	}
	fmt.Fprint(w, stream.End)
}
