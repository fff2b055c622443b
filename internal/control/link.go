package control

import (
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/pirig/pirig/internal/pi/record"
	"github.com/pirig/pirig/internal/process"
	"github.com/pirig/pirig/internal/sys/localsocket"
	"github.com/pirig/pirig/transcript"
	"github.com/pirig/pirig/wire"
)

// A Handler validates a request other than ready, ping and resume. If it is valid, the handler returns
// the function that carries it out, which is called after the response because it may end the process.
type Handler func(Request) (apply func(), err error)

// A Link is the connection of one pi process to the test.
type Link struct {
	process *process.Process
	socket  *os.File
	writeMu sync.Mutex
	isReady bool
	// pauses has an entry for each breakpoint that was reached.
	pauses map[string]*pause
}

type pause struct{ resumeCount int }

// Connect connects p to the test that listens at path, and from then on reports p's commands, notes and exit to it.
func Connect(path string, p *process.Process, argv, env []string, cwd string) (*Link, error) {
	socket, err := localsocket.Dial(path)
	if err != nil {
		return nil, err
	}
	l := &Link{process: p, socket: socket, pauses: map[string]*pause{}}
	start := Event{Type: EventStart, Protocol: Version, PID: os.Getpid(), Argv: append([]string{}, argv...), Cwd: cwd, Env: map[string]string{}}
	for _, entry := range env {
		name, value, _ := strings.Cut(entry, "=")
		start.Env[name] = value
	}
	l.Send(start)
	p.SetObserver(l.reportEntry)
	return l, nil
}

// Send sends an event. It may be called on any goroutine.
func (l *Link) Send(event Event) {
	l.writeMu.Lock()
	defer l.writeMu.Unlock()
	_, _ = l.socket.WriteString(string(record.Encode(event)) + "\n") // the reader notices a test that has disconnected
}

func (l *Link) reportEntry(entry transcript.Entry) {
	switch {
	case entry.Kind == transcript.In:
		l.Send(Event{Type: EventCommand, Name: record.ParseCommand(entry.Data).Name, Line: new(wire.Text(entry.Data))})
	case entry.Topic == transcript.NoteMismatch:
		l.Send(Event{Type: EventMismatch, Message: entry.Data})
	case entry.Topic == transcript.NoteError:
		l.Send(Event{Type: EventError, Message: entry.Data})
	case entry.Kind == transcript.Note:
		l.Send(Event{Type: EventNote, Name: entry.Topic, Message: entry.Data})
	case entry.Kind == transcript.Exit:
		l.Send(Event{Type: EventExit, Code: record.IncludeIf(entry.Data == "", entry.Code), Signal: entry.Data})
		_ = l.socket.Close()
	}
}

// Serve starts to read requests. Each is served by a task. When the test disconnects, the process exits.
func (l *Link) Serve(handle Handler) {
	// A blocked scheduler, as under the fault freeze, must not keep the reader from the requests that follow.
	tasks := make(chan func(), 1024)
	go func() {
		for task := range tasks {
			l.process.Scheduler.Post(task)
		}
	}()
	go func() { // ends when the socket is closed at exit
		defer close(tasks)
		for lines := wire.NewReader(l.socket, 0); ; {
			line, err := lines.Next()
			if err != nil {
				l.process.Interrupt(errors.New("the test has disconnected from the control socket"))
				return
			}
			if request, err := parseRequest(line); err != nil || request.Type == RequestPing {
				l.respond(request, err)
			} else {
				tasks <- func() { l.serveRequest(request, handle) }
			}
		}
	}()
}

func parseRequest(line []byte) (request Request, err error) {
	if !wire.IsRecord(string(line)) {
		return request, fmt.Errorf("expected a JSON object, not %s", record.Abbreviate(string(line)))
	}
	err = json.Unmarshal(line, &request, json.RejectUnknownMembers(true), jsontext.AllowInvalidUTF8(true))
	request.ID = record.GetRaw(string(line), "id")
	return request, err
}

func (l *Link) respond(request Request, err error) {
	response := Event{Type: EventResponse, ID: request.ID, Success: new(err == nil)}
	if err != nil {
		response.Error = err.Error()
	}
	l.Send(response)
}

func (l *Link) serveRequest(request Request, handle Handler) {
	var err error
	apply := func() {}
	switch request.Type {
	case RequestReady:
		l.isReady = true
	case RequestResume:
		if p := l.pauses[request.Name]; p != nil {
			p.resumeCount++
		} else {
			err = fmt.Errorf("the breakpoint %q has not been reached; reached: %q", request.Name, slices.Sorted(maps.Keys(l.pauses)))
		}
	default:
		apply, err = handle(request)
	}
	l.respond(request, err)
	if err == nil {
		apply()
	}
}

// IsReady reports whether the test has finished setting up this process.
func (l *Link) IsReady() bool { return l.isReady }

// ReportBreakpoint tells the test that a breakpoint is reached. isResumed reports whether the test has resumed it since.
func (l *Link) ReportBreakpoint(name string) (isResumed func() bool) {
	l.process.Flush() // the client can read everything that precedes the breakpoint
	p := cmp.Or(l.pauses[name], &pause{})
	l.pauses[name] = p
	resumeCount := p.resumeCount
	l.Send(Event{Type: EventBreakpoint, Name: name})
	return func() bool { return p.resumeCount > resumeCount }
}
