package main

import (
	"errors"
	"fmt"

	"github.com/pirig/pirig/internal/control/controller"
	"github.com/pirig/pirig/internal/pi/record"
	"github.com/pirig/pirig/wire"
)

// observations are what the synchronous methods return. The result of close has them too, for calls after it.
type observations struct {
	Commands  []wire.Text          `json:"commands"`
	Processes []controller.Process `json:"processes"`
}

// callMethod serves the method of that name of the class Pi.
func (pi *instance) callMethod(method string, args []string) (wire.Raw, error) {
	if pi.recording != nil {
		return pi.callRecordingMethod(method)
	}
	switch method {
	case "getObservations":
		return pi.getObservations()
	case "close":
		result, err := pi.getObservations() // also receives the events that are in transit
		stopErr := pi.stopProcesses()
		return result, errors.Join(pi.piSandbox.Check(), pi.piSandbox.Controller.GetErrors(), stopErr, err)
	}
	c := pi.piSandbox.Controller
	args = append(args, "", "")
	switch method {
	case "setBreakpoint":
		return "", c.SetBreakpoint(args[0], args[1])
	case "waitForBreakpoint":
		return "", c.WaitForBreakpoint(args[0])
	case "resumeBreakpoint":
		return "", c.ResumeBreakpoint(args[0])
	case "injectFault":
		return "", c.InjectFault(args[0])
	case "emitRecord":
		return "", c.EmitRecord(args[0])
	case "addTurn":
		return "", c.AddTurn(args[0])
	case "setResponse":
		return "", c.SetResponse(args[0], args[1])
	case "runPrompt", "reset", "getModelRequests":
		return pi.callDriverMethod(method, args[0], args[1])
	case "waitForCommand":
		line, err := c.WaitForCommand(args[0])
		return record.Encode(wire.Text(line)), err
	}
	return "", fmt.Errorf("unknown method %q", method)
}

func (pi *instance) getObservations() (wire.Raw, error) {
	lines, commandsErr := pi.piSandbox.Controller.GetCommands()
	processes, processesErr := pi.piSandbox.Controller.GetProcesses()
	result := observations{[]wire.Text{}, append([]controller.Process{}, processes...)}
	for _, line := range lines {
		result.Commands = append(result.Commands, wire.Text(line))
	}
	return record.Encode(result), errors.Join(commandsErr, processesErr)
}
