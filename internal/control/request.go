package control

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/pirig/pirig/internal/pi/js"
	"github.com/pirig/pirig/internal/pi/record"
	"github.com/pirig/pirig/internal/suggest"
	"github.com/pirig/pirig/replay/fault"
	"github.com/pirig/pirig/scenario"
	"github.com/pirig/pirig/wire"
)

// NewUnknownRequestError returns the error for a request whose type the protocol does not have.
func NewUnknownRequestError(request Request) error {
	types := []string{RequestReady, RequestPing, RequestSetBreakpoint, RequestResume, RequestInjectFault, RequestEmitRecord, RequestAddTurn, RequestSetResponse, RequestSetScenario}
	return fmt.Errorf("unknown request type %q; %s", request.Type, suggest.Hint(request.Type, types))
}

// ParseBreakpoint returns the position of a [RequestSetBreakpoint] as a fault.
func (r Request) ParseBreakpoint() (*fault.Fault, error) {
	settings := fmt.Sprintf("name=%q,at=%q", r.Name, r.At)
	if r.Nth != 0 {
		settings += fmt.Sprintf(",nth=%d", r.Nth)
	}
	if r.Turn != "" {
		settings += fmt.Sprintf(",turn=%q", gjson.Parse(string(r.Turn)).String())
	}
	return fault.ParseBreakpoint(settings)
}

// ParseFaults returns the faults of a [RequestInjectFault].
func (r Request) ParseFaults() ([]*fault.Fault, error) {
	if strings.TrimSpace(r.Fault) == "" {
		return nil, errors.New(`"fault" is missing: expected a specification such as "crash:code=7"`)
	}
	return fault.Parse(r.Fault)
}

// ParseRecord returns the line that a [RequestEmitRecord] writes.
func (r Request) ParseRecord() (string, error) {
	if !strings.HasPrefix(string(r.Record), "{") {
		return "", fmt.Errorf(`"record" must be a JSON object, not %s`, record.Abbreviate(string(r.Record)))
	}
	return string(js.Reencode(string(r.Record))), nil
}

// ParseScenario returns the scenario of a [RequestSetScenario], or one that has only the turn of a [RequestAddTurn], or the response of a [RequestSetResponse].
func (r Request) ParseScenario() (*scenario.Scenario, error) {
	switch r.Type {
	case RequestSetScenario:
		return scenario.Parse(r.Type, string(cmp.Or(r.Scenario, "null")))
	case RequestAddTurn:
		return scenario.Parse(r.Type, `{"turns":[`+string(cmp.Or(r.Turn, "{}"))+"]}")
	}
	if r.Response == "" {
		return nil, errors.New(`"response" is missing: expected a scenario's response, such as {"error":"not ready"}`)
	}
	return scenario.Parse(r.Type, `{"responses":{`+wire.Quote(r.Command)+":"+string(r.Response)+"}}")
}
