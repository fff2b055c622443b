package conform

import (
	"context"
	"io"
	"slices"
	"strings"
)

// A Contract is the interface through which conform drives an adapter.
type Contract uint8

// The contracts.
const (
	ContractPlain Contract = iota // one prompt; the answer on stdout, and exit status 0 only on success
	ContractJSONL                 // prompt and cancel commands on stdin; one StreamEvent per line on stdout
	ContractACP                   // the Agent Client Protocol
)

// getFlags returns the command-line flags that select the contract.
func (c Contract) getFlags() []string {
	return map[Contract][]string{ContractJSONL: {"--jsonl"}, ContractACP: {"--acp"}}[c]
}

// A driver is conform's side of a [Contract] for one run of the adapter.
type driver interface {
	readOutput(stdout io.Reader)
	// runTurns sets the observation's turns.
	runTurns(context.Context, *observation)
	// completeObservation is called once all of the adapter's output has been read.
	completeObservation(*observation)
}

// createDriver returns the driver for the run's contract. directory is the working directory of an ACP session.
func (t *caseRun) createDriver(directory string) driver {
	c := &conversation{caseRun: t, wake: make(chan struct{}, 1), eof: make(chan struct{})}
	switch t.Contract {
	case ContractJSONL:
		c.protocol = jsonlProtocol{c}
	case ContractACP:
		c.protocol = &acpProtocol{conversation: c, directory: directory}
	default:
		return &plainDriver{caseRun: t}
	}
	return c
}

// A plainDriver implements [ContractPlain].
type plainDriver struct {
	*caseRun
	stdout capture
}

func (p *plainDriver) readOutput(stdout io.Reader) { p.stdout.fill(stdout) }

func (p *plainDriver) runTurns(ctx context.Context, o *observation) {
	if !slices.ContainsFunc(p.Command, func(arg string) bool { return strings.Contains(arg, promptField) }) {
		_, _ = io.WriteString(p.adapter.Stdin, firstPrompt+"\n") // the adapter need not read it
	}
	_ = p.adapter.Stdin.Close()
	var turn outcome
	if ok, waited := p.waitUntil(ctx, p.adapter.Exited, p.adapter.HasExited); ok {
		p.updateJournal()
		turn.ending, turn.endDescription = p.adapter.describeExit()
	} else {
		turn.endDescription = p.describeTimeout("had not exited", waited)
	}
	o.turns = []outcome{turn}
}

func (p *plainDriver) completeObservation(o *observation) {
	turn := &o.turns[0]
	turn.text, turn.errors, turn.early = p.stdout.String(), o.stderr, o.pi.working
}
