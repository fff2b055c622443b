package pitest

import (
	"time"

	"github.com/pirig/pirig/internal/control/controller"
	"github.com/pirig/pirig/wire"
)

// The methods in this file use the control protocol. Each ends the test on an error,
// so call them from the test's goroutine, and run the adapter in another.

// A Process is a pi process that the adapter started.
type Process struct {
	PID  int
	Argv []string // pi's arguments, without the program
	Cwd  string
	Env  map[string]string
}

func (p *Pi) getController() *controller.Controller {
	p.t.Helper()
	if p.piSandbox.Controller == nil {
		p.t.Fatal("pitest: a pi that is being recorded cannot be controlled")
	}
	return p.piSandbox.Controller
}

// SetBreakpoint sets a breakpoint in every process, at a position as in a fault: "tool_execution_start" or "text_delta,nth=2,turn=3".
// The test fails if it is never reached. A scenario's breakpoint key needs no call.
func (p *Pi) SetBreakpoint(name, position string) {
	p.t.Helper()
	p.must(p.getController().SetBreakpoint(name, position))
}

// WaitForBreakpoint waits until pi pauses at the breakpoint. While paused, pi serves commands, and an abort resumes it.
func (p *Pi) WaitForBreakpoint(name string) {
	p.t.Helper()
	p.must(p.getController().WaitForBreakpoint(name))
}

// ResumeBreakpoint lets pi continue from the breakpoint.
func (p *Pi) ResumeBreakpoint(name string) {
	p.t.Helper()
	p.must(p.getController().ResumeBreakpoint(name))
}

// InjectFault injects a fault such as "crash:code=7" now, or into the next process if none is running.
func (p *Pi) InjectFault(specification string) {
	p.t.Helper()
	p.must(p.getController().InjectFault(specification))
}

// EmitRecord makes pi write a JSON object to stdout now.
func (p *Pi) EmitRecord(object string) {
	p.t.Helper()
	p.must(p.getController().EmitRecord(object))
}

// AddTurn appends a scenario's turn, in YAML or JSON, to the fixture of every process. It skips the test if real pi cannot play the turn.
func (p *Pi) AddTurn(turn string) {
	p.t.Helper()
	p.skipIfUnsupported(p.getController().AddTurn(turn))
}

// SetResponse sets the response to a command in every process. response is a value of a scenario's responses, in YAML or JSON.
func (p *Pi) SetResponse(command, response string) {
	p.t.Helper()
	p.must(p.getController().SetResponse(command, response))
}

// WaitForCommand returns the first command of commandType that it has not returned before, and waits for it if necessary.
func (p *Pi) WaitForCommand(commandType string) Command {
	p.t.Helper()
	line, err := p.getController().WaitForCommand(commandType)
	p.must(err)
	return Command{commandType, line}
}

// GetCommands returns the commands that pi has received, or only those of the given types.
// Unlike [Pi.Commands], they are exactly as sent, and appear as soon as they arrive.
func (p *Pi) GetCommands(types ...string) (commands []Command) {
	p.t.Helper()
	lines, err := p.getController().GetCommands(types...)
	p.must(err)
	for _, line := range lines {
		commands = append(commands, Command{wire.TypeOf(line), line})
	}
	return commands
}

// GetProcesses returns each process that was started, in order, with its exact arguments and environment.
func (p *Pi) GetProcesses() (processes []Process) {
	p.t.Helper()
	connected, err := p.getController().GetProcesses()
	p.must(err)
	for _, process := range connected {
		processes = append(processes, Process(process))
	}
	return processes
}

// WaitTimeout is how long [Pi.WaitForBreakpoint] and [Pi.WaitForCommand] wait. The default is 30 seconds.
func WaitTimeout(timeout time.Duration) Option { return func(c *config) { c.waitTimeout = timeout } }
