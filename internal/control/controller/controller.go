// Package controller is the test's side of the control protocol, for pitest and the testscript commands.
package controller

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/pirig/pirig/internal/control"
	"github.com/pirig/pirig/internal/pi/record"
	"github.com/pirig/pirig/internal/sys/localsocket"
	"github.com/pirig/pirig/internal/sys/localsocket/listener"
	"github.com/pirig/pirig/internal/sys/terminal"
	"github.com/pirig/pirig/scenario"
	"github.com/pirig/pirig/wire"
)

// A Process is a pi process that has connected.
type Process struct {
	PID  int               `json:"pid"`
	Argv []string          `json:"argv"` // without the program
	Cwd  string            `json:"cwd"`
	Env  map[string]string `json:"env"`
}

// A Controller controls every pi process that connects to [Controller.Path]. It is safe for concurrent use.
type Controller struct {
	// Timeout bounds each wait and each request.
	Timeout time.Duration

	checkTurns func([]scenario.Turn) error
	listener   *listener.Listener
	readers    sync.WaitGroup

	mu          sync.Mutex
	changed     chan struct{} // closed and replaced at each event
	connections []*connection
	events      []*event
	nextID      int
	isClosed    bool
	// setup is sent to every process before it starts, and nextSetup only to the next one.
	setup, nextSetup []control.Request
	setupErr         error
}

type connection struct {
	Process
	socket    io.ReadWriteCloser
	isClosed  bool
	responses map[wire.Raw]control.Event
}

type event struct {
	control.Event
	source     *connection
	isConsumed bool // a wait has returned it
}

func (e *event) isFailure() bool {
	return e.Type == control.EventMismatch || e.Type == control.EventError
}

// Listen returns a Controller with a socket in a private directory. checkTurns returns an error for turns that the processes cannot play.
func Listen(checkTurns func([]scenario.Turn) error) (*Controller, error) {
	l, err := listener.Listen("pirig-control")
	if err != nil {
		return nil, err
	}
	c := &Controller{Timeout: 30 * time.Second, checkTurns: checkTurns, listener: l, changed: make(chan struct{})}
	c.readers.Go(func() {
		for socket := range l.Connections() {
			conn := &connection{socket: socket, responses: map[wire.Raw]control.Event{}}
			c.update(func() { c.connections = append(c.connections, conn) })
			c.readers.Go(func() { c.readEvents(conn) })
		}
	})
	return c, nil
}

// Path returns the value for FAKEPI_CONTROL.
func (c *Controller) Path() string { return c.listener.Path() }

// Close disconnects every process. It returns an error for each queued request that a process rejected or never received.
func (c *Controller) Close() error {
	err := c.listener.Close()
	c.update(func() {
		for _, conn := range c.connections {
			_ = conn.socket.Close()
		}
		c.isClosed = true
	})
	c.readers.Wait()
	for _, request := range c.nextSetup {
		err = errors.Join(err, fmt.Errorf("the fault %s never fired, since no pi was started after it was injected", request.Fault))
	}
	return errors.Join(err, c.setupErr)
}

// update calls change with the lock held, and wakes the waits.
func (c *Controller) update(change func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	change()
	close(c.changed)
	c.changed = make(chan struct{})
}

func (c *Controller) readEvents(conn *connection) {
	defer conn.socket.Close()
	defer c.update(func() { conn.isClosed = true })
	for lines, isClosed := wire.NewReader(conn.socket, 0), false; !isClosed; {
		var received control.Event
		line, err := lines.Next()
		if err != nil || wire.Unmarshal(line, &received) != nil {
			return
		}
		c.update(func() {
			isClosed = c.isClosed
			c.handleEvent(conn, received)
		})
	}
}

func (c *Controller) handleEvent(conn *connection, received control.Event) {
	switch {
	case received.Type == control.EventResponse && received.ID != "":
		conn.responses[received.ID] = received
		return
	case received.Type == control.EventResponse && received.Error != "":
		c.setupErr = errors.Join(c.setupErr, errors.New(received.Error))
	case received.Type == control.EventStart:
		conn.Process = Process{received.PID, received.Argv, received.Cwd, received.Env}
		for _, request := range slices.Concat(c.setup, c.nextSetup, []control.Request{{Type: control.RequestReady}}) {
			conn.send(request)
		}
		c.nextSetup = nil
	}
	if received.Type != control.EventResponse && received.Type != control.EventNote {
		c.events = append(c.events, &event{Event: received, source: conn})
	}
}

func (conn *connection) send(request control.Request) {
	_, _ = io.WriteString(conn.socket, string(record.Encode(request))+"\n") // the reader notices a closed connection
}

// waitUntil waits until isDone, which is called with the lock held. description names what is awaited.
func (c *Controller) waitUntil(description string, isDone func() bool) error {
	timeout := time.After(c.Timeout)
	c.mu.Lock()
	defer c.mu.Unlock()
	for !isDone() {
		if c.isClosed {
			return fmt.Errorf("pi was closed while waiting for %s; %s", description, c.describeEvents())
		}
		changed, hasTimedOut := c.changed, false
		c.mu.Unlock()
		select {
		case <-changed:
		case <-timeout:
			hasTimedOut = true
		}
		c.mu.Lock()
		if hasTimedOut && !isDone() {
			return fmt.Errorf("timed out after %v waiting for %s; %s", c.Timeout, description, c.describeEvents())
		}
	}
	return nil
}

func (c *Controller) describeEvents() string {
	const maxCount = 20
	if len(c.events) == 0 {
		return "no pi process has started"
	}
	var descriptions []string
	for _, e := range c.events[max(len(c.events)-maxCount, 0):] {
		detail := cmp.Or(e.Name, e.Message, e.Signal)
		if e.Code != nil {
			detail = strconv.Itoa(*e.Code)
		}
		descriptions = append(descriptions, strings.TrimSpace(e.Type+" "+terminal.EscapeControls(detail)))
	}
	return "the last events were: " + strings.Join(descriptions, ", ")
}

// waitForEvent returns the first event of eventType with this name that no wait has returned yet. A mismatch or an error of pi ends the wait.
func (c *Controller) waitForEvent(eventType, name string) (found control.Event, err error) {
	description := fmt.Sprintf("the %s %q", eventType, name)
	timeoutErr := c.waitUntil(description, func() bool {
		for _, e := range c.events {
			if e.isConsumed || !e.isFailure() && (e.Type != eventType || e.Name != name) {
				continue
			}
			found, e.isConsumed = e.Event, true
			if e.isFailure() {
				err = fmt.Errorf("pi exited before %s: %s", description, terminal.EscapeControls(e.Message))
			}
			return true
		}
		return false
	})
	return found, cmp.Or(timeoutErr, err)
}

// WaitForBreakpoint waits until a process reaches the breakpoint. Each time that it is reached ends one wait.
func (c *Controller) WaitForBreakpoint(name string) error {
	_, err := c.waitForEvent(control.EventBreakpoint, name)
	return err
}

// WaitForCommand returns the next command of commandType that no earlier wait has returned, exactly as it was sent.
func (c *Controller) WaitForCommand(commandType string) (line string, err error) {
	found, err := c.waitForEvent(control.EventCommand, commandType)
	if err != nil {
		return "", err
	}
	return string(*found.Line), nil
}

// GetCommands returns the commands that have arrived, or only those of the given types.
func (c *Controller) GetCommands(types ...string) (lines []string, err error) {
	err = c.synchronize(func() {
		for _, e := range c.events {
			if e.Type == control.EventCommand && (len(types) == 0 || slices.Contains(types, e.Name)) {
				lines = append(lines, string(*e.Line))
			}
		}
	})
	return lines, err
}

// GetProcesses returns the processes in the order in which they connected.
func (c *Controller) GetProcesses() (processes []Process, err error) {
	err = c.synchronize(func() {
		for _, e := range c.events {
			if e.Type == control.EventStart {
				processes = append(processes, e.source.Process)
			}
		}
	})
	return processes, err
}

// GetErrors returns the errors of the fake itself, such as an invalid setting, that have arrived. A mismatch is not one.
func (c *Controller) GetErrors() (err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, e := range c.events {
		if e.Type == control.EventError {
			err = errors.Join(err, errors.New("error: "+terminal.EscapeControls(e.Message)))
		}
	}
	return err
}

// waitForPendingConnections waits until the start event of every process that has connected so far has been received.
// Connections are accepted in order, so it makes one itself, and waits for that one and those before it.
func (c *Controller) waitForPendingConnections() error {
	marker := control.Event{Type: control.EventResponse}
	isClosed := false
	c.update(func() {
		c.nextID++
		marker.ID, isClosed = wire.Raw(strconv.Itoa(c.nextID)), c.isClosed
	})
	if isClosed {
		return nil
	}
	socket, err := localsocket.Dial(c.Path())
	if err != nil {
		return err
	}
	defer socket.Close()
	if _, err := socket.WriteString(string(record.Encode(marker)) + "\n"); err != nil {
		return err
	}
	return c.waitUntil("the start of the connected processes", func() bool {
		for _, conn := range c.connections {
			if _, isMarker := conn.responses[marker.ID]; isMarker {
				return true
			} else if conn.PID == 0 && !conn.isClosed && len(conn.responses) == 0 {
				break
			}
		}
		return false
	})
}

// synchronize calls read with the lock held, once every event that has been sent so far has been received.
func (c *Controller) synchronize(read func()) (err error) {
	err = c.waitForPendingConnections()
	c.mu.Lock()
	running := c.getRunning()
	c.mu.Unlock()
	for _, conn := range running {
		if pingErr := c.call(conn, control.Request{Type: control.RequestPing}); !errors.Is(pingErr, errExited) {
			err = errors.Join(err, pingErr)
		}
	}
	c.update(read)
	return err
}
