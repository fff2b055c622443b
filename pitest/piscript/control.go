package piscript

import (
	"fmt"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/pirig/pirig/internal/control/controller"
	"github.com/pirig/pirig/internal/pi/record"
)

// controlHelp describes the commands of [getControlCommands].
const controlHelp = `  pi-set-breakpoint NAME POSITION
        Pause at a fault position, such as tool_execution_start or text_delta,nth=2.
  pi-wait-breakpoint NAME
  pi-resume NAME
        Wait until pi pauses at the breakpoint; let it continue. Start the adapter with "exec ... &".
  pi-inject FAULT
  pi-emit JSON
        Inject a fault now; write a record now.
  pi-add-turn TURN
  pi-set-response COMMAND RESPONSE
        Extend the fixture with a scenario's turn or response, in YAML or JSON.
  pi-wait-command TYPE
        Wait for the next command of that type, and write it to stdout exactly as it was sent.
  pi-commands [TYPE]...
  pi-processes
        Write the received commands, or each process's pid, argv, cwd and env, to stdout as JSON lines.
`

type scriptCommand = func(ts *testscript.TestScript, isNegated bool, args []string)

// getControlCommands returns the commands that use the control protocol.
func getControlCommands() map[string]scriptCommand {
	commands := map[string]scriptCommand{}
	define := func(usage string, run func(c *controller.Controller, args []string) (stdout []string, err error)) {
		words := strings.Fields(usage)
		commands[words[0]] = func(ts *testscript.TestScript, isNegated bool, args []string) {
			if isNegated || len(args) != len(words)-1 && !strings.HasSuffix(usage, "...") {
				ts.Fatalf("usage: %s", usage)
			}
			lines, err := run(current(ts).Controller, args)
			skipIfUnsupported(ts, err)
			if lines != nil { // an empty list also replaces the previous stdout
				fmt.Fprint(ts.Stdout(), strings.Join(append(lines, ""), "\n"))
			}
		}
	}
	type c = *controller.Controller
	define("pi-set-breakpoint NAME POSITION", func(c c, args []string) ([]string, error) { return nil, c.SetBreakpoint(args[0], args[1]) })
	define("pi-wait-breakpoint NAME", func(c c, args []string) ([]string, error) { return nil, c.WaitForBreakpoint(args[0]) })
	define("pi-resume NAME", func(c c, args []string) ([]string, error) { return nil, c.ResumeBreakpoint(args[0]) })
	define("pi-inject FAULT", func(c c, args []string) ([]string, error) { return nil, c.InjectFault(args[0]) })
	define("pi-emit JSON", func(c c, args []string) ([]string, error) { return nil, c.EmitRecord(args[0]) })
	define("pi-add-turn TURN", func(c c, args []string) ([]string, error) { return nil, c.AddTurn(args[0]) })
	define("pi-set-response COMMAND RESPONSE", func(c c, args []string) ([]string, error) { return nil, c.SetResponse(args[0], args[1]) })
	define("pi-commands [TYPE]...", func(c c, args []string) ([]string, error) {
		lines, err := c.GetCommands(args...)
		return append([]string{}, lines...), err
	})
	define("pi-wait-command TYPE", func(c c, args []string) ([]string, error) {
		line, err := c.WaitForCommand(args[0])
		return []string{line}, err
	})
	define("pi-processes", func(c c, _ []string) ([]string, error) {
		processes, err := c.GetProcesses()
		lines := []string{}
		for _, process := range processes {
			lines = append(lines, string(record.Encode(process)))
		}
		return lines, err
	})
	return commands
}
