package controller

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/pirig/pirig/internal/control"
	"github.com/pirig/pirig/internal/pi/record"
	"github.com/pirig/pirig/replay/fault"
	"github.com/pirig/pirig/scenario"
	"github.com/pirig/pirig/wire"
)

var errExited = errors.New("pi has exited")

// getRunning returns the processes that have started and not exited. The lock must be held.
func (c *Controller) getRunning() []*connection {
	return slices.DeleteFunc(slices.Clone(c.connections), func(conn *connection) bool { return conn.isClosed || conn.PID == 0 })
}

// call sends a request and waits for its response.
func (c *Controller) call(conn *connection, request control.Request) (err error) {
	c.update(func() {
		c.nextID++
		request.ID = wire.Raw(strconv.Itoa(c.nextID))
		conn.send(request)
	})
	timeoutErr := c.waitUntil("the response to "+request.Type, func() bool {
		response, hasResponse := conn.responses[request.ID]
		if response.Error != "" {
			err = fmt.Errorf("%s: %s", request.Type, response.Error)
		} else if !hasResponse && conn.isClosed {
			err = fmt.Errorf("%s: %w; %s", request.Type, errExited, c.describeEvents())
		}
		return hasResponse || conn.isClosed
	})
	return cmp.Or(timeoutErr, err)
}

// callAll sends a request to every process that is running or starts later.
func (c *Controller) callAll(request control.Request) (err error) {
	var running []*connection
	c.update(func() { c.setup, running = append(c.setup, request), c.getRunning() })
	for _, conn := range running {
		if callErr := c.call(conn, request); !errors.Is(callErr, errExited) {
			err = errors.Join(err, callErr)
		}
	}
	return err
}

// callCurrent sends a request to the running process that last reached a breakpoint or started.
// If there is none, a fault is queued for the next process, and any other request is an error.
func (c *Controller) callCurrent(request control.Request) (err error) {
	var target *connection
	synchronizeErr := c.synchronize(func() {
		for _, e := range c.events {
			isCandidate := e.Type == control.EventBreakpoint && (request.Name == "" || e.Name == request.Name) || e.Type == control.EventStart && request.Name == ""
			if isCandidate && !e.source.isClosed {
				target = e.source
			}
		}
		if target == nil && request.Type == control.RequestInjectFault {
			c.nextSetup = append(c.nextSetup, request)
		} else if target == nil && request.Name != "" {
			err = fmt.Errorf("no running pi has reached the breakpoint %q; %s", request.Name, c.describeEvents())
		} else if target == nil {
			err = fmt.Errorf("%s: no pi is running; %s", request.Type, c.describeEvents())
		}
	})
	if synchronizeErr != nil || target == nil {
		return cmp.Or(synchronizeErr, err)
	}
	return c.call(target, request)
}

// SetBreakpoint sets a breakpoint in every process. position has the keys of a fault, as in "at=text_delta,nth=2"; "at=" may be omitted.
func (c *Controller) SetBreakpoint(name, position string) error {
	breakpoint, err := fault.ParseBreakpoint(fmt.Sprintf("name=%q,at=%s", name, strings.TrimPrefix(position, "at=")))
	if err != nil {
		return err
	}
	request := control.Request{Type: control.RequestSetBreakpoint, Name: name, At: breakpoint.Get("at")}
	if breakpoint.Has("nth") {
		request.Nth = breakpoint.GetInt("nth")
	}
	if breakpoint.Has("turn") {
		request.Turn = record.Encode(breakpoint.Get("turn"))
	}
	return c.callAll(request)
}

// ResumeBreakpoint resumes the process that last reached the breakpoint.
func (c *Controller) ResumeBreakpoint(name string) error {
	if name == "" {
		return errors.New("resume: the name of the breakpoint is empty")
	}
	request := control.Request{Type: control.RequestResume, Name: name}
	if conn := c.getSoleProcessAt(name); conn != nil {
		c.update(func() { conn.send(request) }) // it cannot be rejected, and later requests follow it on the same socket
		return nil
	}
	return c.callCurrent(request)
}

// getSoleProcessAt returns the only running process if it has reached the breakpoint, or nil. No other process can
// reach it before its start event is handled, so the two round trips of [Controller.synchronize] are unnecessary.
func (c *Controller) getSoleProcessAt(name string) *connection {
	c.mu.Lock()
	defer c.mu.Unlock()
	running := c.getRunning()
	if len(running) == 1 && slices.ContainsFunc(c.events, func(e *event) bool {
		return e.source == running[0] && e.Type == control.EventBreakpoint && e.Name == name
	}) {
		return running[0]
	}
	return nil
}

// InjectFault injects a fault into the current process, or into the next if none is running.
func (c *Controller) InjectFault(specification string) error {
	request := control.Request{Type: control.RequestInjectFault, Fault: specification}
	if _, err := request.ParseFaults(); err != nil {
		return err
	}
	return c.callCurrent(request)
}

// EmitRecord makes the current process write a JSON object.
func (c *Controller) EmitRecord(object string) error {
	if !wire.IsRecord(strings.TrimSpace(object)) {
		return fmt.Errorf("the record must be a JSON object, not %s", record.Abbreviate(object))
	}
	return c.callCurrent(control.Request{Type: control.RequestEmitRecord, Record: wire.Raw(strings.TrimSpace(object))})
}

// AddTurn appends a scenario's turn, in JSON or YAML, in every process.
func (c *Controller) AddTurn(turn string) error {
	document, err := c.convertToJSON("the turn", "turns:\n- "+indent(turn))
	if err != nil {
		return err
	}
	return c.callAll(control.Request{Type: control.RequestAddTurn, Turn: record.GetRaw(document, "turns.0")})
}

// SetResponse sets the response to a command, as a value of a scenario's responses in JSON or YAML, in every process.
func (c *Controller) SetResponse(command, response string) error {
	document, err := c.convertToJSON("the response", "responses:\n "+wire.Quote(command)+":\n  "+indent(response))
	if err != nil {
		return err
	}
	return c.callAll(control.Request{Type: control.RequestSetResponse, Command: command, Response: record.GetRaw(document, "responses.*")})
}

func indent(text string) string { return strings.ReplaceAll(strings.TrimSpace(text), "\n", "\n  ") }

// convertToJSON validates a scenario and returns it as JSON.
func (c *Controller) convertToJSON(name, text string) (string, error) {
	s, err := scenario.Parse(name, text)
	if err != nil {
		return "", err
	} else if err := c.checkTurns(s.Turns); err != nil {
		return "", err
	}
	document, err := s.JSON()
	return string(document), err
}
