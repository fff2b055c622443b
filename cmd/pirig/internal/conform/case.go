package conform

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/pirig/pirig/internal/suggest"
	"github.com/pirig/pirig/replay/fault"
	"github.com/pirig/pirig/scenario"
)

// Plain names the case that every other depends on.
const Plain = "plain"

// A Case is one run of the adapter.
type Case struct {
	Name  string
	Group fault.Group
	// About says what pi does.
	About string
	// Faults are as [fault.Parse] reads them.
	Faults []string
	// ToolCount is the number of parallel tool calls before the answer.
	ToolCount int
	// Again sends a second prompt, except under [ContractPlain].
	Again bool
	// API is the model's API, if the case is about one. Otherwise [Options.API] applies.
	API string

	adHoc bool // it is not in [Cases], so its faults name it on the command line
}

// What the cases give their faults, so that a cause can be told from anything else that an adapter says.
const (
	crashStatus   = "87"
	providerError = `provider-error:status=400,message="The model does not take this request"`
)

// A rule says how a fault is graded, beyond the catalogue's [fault.End]. The zero rule needs nothing more.
type rule struct {
	spec  string // the fault with its keys, if its defaults will not do
	right string // what an adapter has to do

	plainSkipReason string // why the plain contract cannot test it
	again           bool   // the adapter gets a second prompt
	between         bool   // the fault acts after the turn, and the second prompt waits for it
	goesOn          bool   // the answer comes after something that looks like the end of the turn
	cause           bool   // the fault's message, or its status, must reach the user
	timer           bool   // a right adapter may wait for a short timer of its own
	heavy           bool   // a right adapter may need a while for it
	optIn           bool   // a right adapter waits for its idle timeout
}

const (
	oneTurn  = "the plain contract has one turn; use --jsonl or --acp"
	noCancel = "the plain contract cannot cancel; use --jsonl or --acp"

	rightTurn  = "Forward the complete response once, and end the turn when pi is idle. Before 0.80.4, pi sends no agent_settled."
	rightRuns  = "An agent_end does not end the turn: more runs can follow, until agent_settled or, before 0.80.4, until get_state shows pi idle with no retry pending."
	rightError = "A last assistant message with stopReason error is a failure: report it, with its errorMessage."
	rightLate  = "Keep waiting: pi is slow, but has not failed."
	rightSkip  = "Ignore invalid lines and unknown records, and continue reading."
	rightIDs   = "Match responses to commands by id, and ignore a response that matches no pending command."
	rightDeath = "Watch for pi's exit as well as for its events, and fail the open turn, whatever the status."
	rightIdle  = "When the idle timeout expires, terminate pi and report a failure."
)

// rules has a row for each fault of the catalogue. A failure lasts for all turns, in case the adapter sends its prompt again.
var rules = map[string]rule{
	"retry":           {goesOn: true, right: rightRuns},
	"retry-partial":   {goesOn: true, right: rightRuns},
	"retry-exhausted": {spec: "retry-exhausted:turn=all", cause: true, right: rightError},
	"provider-error":  {spec: providerError + ",turn=all", cause: true, right: rightError},
	"length":          {right: "Forward the text that arrived. Stop with max_tokens in ACP, and with max_turns in JSONL."},
	"overflow":        {goesOn: true, right: rightRuns},
	"overflow-fails":  {spec: "overflow-fails:turn=all", right: "A compaction_end with an errorMessage and no second run means that the turn failed: report the error."},
	"compact":         {again: true, right: "A compaction can follow agent_end: wait for it before the next prompt."},
	"reject": {
		spec: `reject:message="The prompt was turned down",turn=all`, cause: true,
		right: "A response to prompt with success false ends the turn: report its error.",
	},
	"no-run":          {right: "After the ack, ask get_state: if pi is idle and no run has started, the turn is over, and succeeded."},
	"handled-run":     {goesOn: true, right: "A run can follow an ack that says handled: ask get_state before you end the turn."},
	"continue":        {goesOn: true, right: rightRuns},
	"dialog":          {right: "Respond to each select, confirm, input and editor request with an extension_ui_response, which may cancel it."},
	"unsolicited":     {plainSkipReason: oneTurn, again: true, between: true, right: "Do not include an unsolicited run in the next turn."},
	"extension-error": {right: "An extension_error does not end the turn."},
	"hold":            {plainSkipReason: noCancel, right: "On a cancel, send abort, and stop with cancelled, whatever stop reason pi gives."},
	"u2028":           {right: "Split pi's output on LF alone, which Node's readline does not, and buffer a delta's trailing high surrogate until the next delta."},
	"huge-line":       {heavy: true, right: "Read lines of many megabytes."},
	"slow-start":      {right: rightLate},
	"slow-ack":        {right: rightLate},
	"slow-tool":       {right: rightLate},
	"fail-command":    {cause: true, right: "A failed query does not fail the turn."},
	"slow-command":    {right: rightLate},
	"start-dialog":    {right: "pi exits with status 0 at a dialog that an extension opens during start-up: report that pi did not start."},
	"reorder":         {spec: "reorder:delay=200ms", right: rightIDs}, // long enough to pair commands on a loaded machine

	"split":          {right: "Buffer bytes up to the LF, and decode them only then."},
	"coalesce":       {right: "Handle every line of a read, and listen for events before you send the prompt."},
	"crlf":           {right: "Drop a CR before the LF."},
	"noise":          {right: "Ignore lines that are not JSON, and parse a record that follows terminal escapes."},
	"bad-json":       {right: rightSkip},
	"unknown-event":  {right: rightSkip},
	"duplicate-ack":  {right: rightIDs},
	"late-reject":    {spec: "late-reject:turn=all", cause: true, right: "A failed response can follow the prompt's successful ack: end the turn, and report its error."},
	"empty-messages": {right: "Take the text and the stop reason from the message events, not from agent_end."},
	"stray-response": {right: rightIDs},
	"drop":           {timer: true, right: "When get_state shows pi idle, wait for agent_settled with a short timeout."},
	"stderr-flood":   {right: "Read pi's stderr continuously, or let pi inherit yours."},

	"start-fail":   {cause: true, right: "Report that pi did not start, with its stderr."},
	"crash":        {spec: "crash:code=" + crashStatus, cause: true, right: rightDeath + " Report the status or the stderr."},
	"torn-line":    {right: rightDeath},
	"close-stdout": {timer: true, right: "The end of pi's stdout fails the open turn: end pi, and do not wait for it to exit by itself."},
	"close-stdin":  {timer: true, right: "Handle a failed write to pi's stdin, do not wait for its response, and end pi with a signal."},
	"orphan-tool":  {timer: true, right: "pi's tools have their own process groups: when pi exits in mid-turn, end all of its descendants."},
	"orphan":       {timer: true, right: "Act on pi's exit without waiting for its pipes to close, and end its whole process group."},
	"exit-idle":    {plainSkipReason: oneTurn, again: true, between: true, right: "When pi has exited between turns, start another or fail the next prompt."},
	"stall":        {optIn: true, right: rightIdle},
	"freeze":       {optIn: true, right: rightIdle},
	"ignore-abort": {plainSkipReason: noCancel, optIn: true, right: "When an abort times out, terminate pi and stop with cancelled."},
	"ignore-term":  {timer: true, right: "To close pi, end its stdin, then send SIGTERM, then SIGKILL."},

	"chaos": {right: "Handle each of these faults, also in combination."},
}

// Cases lists the plain turn, the tool turn, a case for each fault, and the variations that adapters often get wrong.
func Cases() []Case {
	cases := []Case{
		{Name: Plain, Group: fault.Pi, About: "thinks, and answers"},
		{Name: "tool", Group: fault.Pi, About: "calls a tool, and then answers", ToolCount: 1},
		{Name: "tool-parallel", Group: fault.Pi, About: "calls two tools at once, of which the second fails, and then answers", ToolCount: 2},
	}
	for _, kind := range fault.Catalogue {
		c := Case{Name: kind.Name, Group: kind.Group, About: kind.Effect, Faults: []string{specOf(kind.Name)}, Again: rules[kind.Name].again}
		if kind.Needs&fault.NeedsTool != 0 || kind.Group == fault.Mix {
			c.ToolCount = 1
		}
		cases = append(cases, c)
	}
	cases = append(cases,
		Case{Name: "dialog-before-ack", Group: fault.Pi, About: "opens a dialog, and acks the prompt only once it is answered", Faults: []string{"dialog:method=select,at=prompt"}},
		Case{Name: "second-turn", Group: fault.Pi, About: "answers two prompts", Again: true},
		Case{Name: "second-turn-after-error", Group: fault.Pi, About: "fails one prompt, and answers the next", Faults: []string{providerError}, Again: true},
		Case{Name: "cancel", Group: fault.Pi, About: "is cancelled in its text, and answers the next prompt", Faults: []string{"hold"}, Again: true},
		Case{
			Name: "cancel-in-tool", Group: fault.Pi, About: "is cancelled in a tool, and answers the next prompt",
			Faults: []string{"hold:at=tool_execution_start"}, ToolCount: 1, Again: true,
		},
		Case{
			Name: "cancel-in-retry", Group: fault.Pi, About: "is cancelled while it waits to retry, and answers the next prompt",
			Faults: []string{"hold:at=auto_retry_start", "retry:times=1"}, Again: true,
		},
		Case{Name: "fail-command-once", Group: fault.Pi, About: "fails the first get_state", Faults: []string{"fail-command:command=get_state,nth=1"}},
		Case{
			Name: "empty-messages-error", Group: fault.Pipe, About: "fails the run, and writes an agent_end without messages",
			Faults: []string{providerError + ",turn=all", "empty-messages:turn=all"},
		},
		Case{Name: "crash-at-command", Group: fault.Process, About: "exits when it reads get_state", Faults: []string{"crash:at=get_state,code=" + crashStatus}},
		Case{Name: "torn-line-status-0", Group: fault.Process, About: "exits with status 0 in the middle of a record", Faults: []string{"torn-line:code=0"}},
		npmShimCase,
		Case{Name: "crash-status-0", Group: fault.Process, About: "exits with status 0 in mid-turn", Faults: []string{`crash:code=0,message=""`}},
		Case{
			Name: "api-anthropic", Group: fault.Pi, API: scenario.APIAnthropic, ToolCount: 1,
			About: "streams an Anthropic model: redacted thinking without deltas, and an empty toolcall_delta",
		},
		Case{
			Name: "api-responses", Group: fault.Pi, API: scenario.APIResponses, ToolCount: 1,
			About: "streams an OpenAI Responses model: empty thinking, a delta that thinking_end lacks, and a tool call id with a |",
		},
		Case{
			Name: "api-google", Group: fault.Pi, API: scenario.APIGoogle, ToolCount: 1,
			About: "streams a Google model: an empty text block after a tool call, and an empty text_delta",
		},
		Case{
			Name: "retry-partial-anthropic", Group: fault.Pi, API: scenario.APIAnthropic, Faults: []string{"retry-partial"},
			About: "fails in mid-text without a text_end, as on an Anthropic model, and retries",
		},
		Case{
			Name: "cancel-anthropic", Group: fault.Pi, API: scenario.APIAnthropic, Faults: []string{"hold"}, Again: true,
			About: "is cancelled in its text without a text_end, as on an Anthropic model, and answers the next prompt",
		},
	)
	slices.SortStableFunc(cases, func(a, b Case) int { return slices.Index(groups, a.Group) - slices.Index(groups, b.Group) })
	return cases
}

func specOf(name string) string {
	if spec := rules[name].spec; spec != "" {
		return spec
	}
	return name
}

const customName = "custom"

// Custom returns the case for faults of the user's own choice. A fault without keys gets those of its own case.
func Custom(specs []string) (Case, error) {
	faults, err := fault.Parse(strings.Join(specs, " "))
	if err != nil {
		return Case{}, err
	}
	if len(faults) == 0 {
		return Case{}, errors.New("--fault is empty: name a fault that pirig faults lists")
	}
	var checked []string
	for _, f := range faults {
		switch {
		case f.Name == "drop" && f.Get("at") != dropped:
			return Case{}, fmt.Errorf("fault %s: an adapter may depend on that record; use one of these positions: %s", f, dropped)
		case f.Get("turn") != "1" && f.Get("turn") != "all":
			return Case{}, fmt.Errorf("fault %s: only faults of the first turn are graded; remove the key turn", f)
		}
		spec := f.String()
		if spec == f.Name {
			spec = specOf(f.Name)
		}
		checked = append(checked, spec)
	}
	return mixed(customName, checked), nil
}

// mixed returns a case that is nothing but its faults, which are valid. If that is the fault of a standard case, it runs like that case.
func mixed(name string, specs []string) Case {
	for _, c := range Cases() {
		if slices.Equal(specs, c.Faults) && slices.Equal(specs, []string{specOf(c.Name)}) {
			c.Name, c.adHoc = name, true
			return c
		}
	}
	c := Case{Name: name, Group: fault.Mix, About: strings.Join(specs, " "), Faults: specs, ToolCount: 1, adHoc: true}
	c.Again = c.has(func(r rule) bool { return r.again })
	return c
}

func (c Case) faults() []*fault.Fault {
	faults, _ := fault.Parse(strings.Join(c.Faults, " ")) // every way to make a case checks them
	return faults
}

func (c Case) has(test func(rule) bool) bool {
	return slices.ContainsFunc(c.faults(), func(f *fault.Fault) bool { return test(rules[f.Name]) })
}

func (c Case) cancels() bool {
	return slices.ContainsFunc(c.faults(), func(f *fault.Fault) bool { return f.End == fault.Cancelled })
}

// delays adds up the time for which the faults keep a healthy pi silent.
func (c Case) delays() (sum time.Duration) {
	for _, f := range c.faults() {
		if d, err := time.ParseDuration(f.Get("delay")); err == nil && f.End != fault.Cancelled {
			sum += d
		}
	}
	return sum
}

// right says what an adapter has to do to pass.
func (c Case) right() string {
	var advice []string
	for _, f := range c.faults() {
		if text := rules[f.Name].right; !slices.Contains(advice, text) {
			advice = append(advice, text)
		}
	}
	if len(advice) == 0 {
		return rightTurn
	}
	return strings.Join(advice, " ")
}

// Only keeps the cases that a pattern matches, by name or by group. A pattern that matches none is an error.
func Only(cases []Case, patterns []string) ([]Case, error) {
	if len(patterns) == 0 {
		return cases, nil
	}
	matches := func(pattern string, c Case) bool {
		ok, _ := path.Match(pattern, c.Name) // a bad pattern matches nothing, which is reported
		return ok || pattern == string(c.Group)
	}
	for _, pattern := range patterns {
		if !slices.ContainsFunc(cases, func(c Case) bool { return matches(pattern, c) }) {
			return nil, fmt.Errorf("no case matches %q; %s", pattern, suggest.Hint(pattern, names(cases)))
		}
	}
	return slices.DeleteFunc(slices.Clone(cases), func(c Case) bool {
		return !slices.ContainsFunc(patterns, func(pattern string) bool { return matches(pattern, c) })
	}), nil
}

// Shard keeps the ith of n parts, counted from 1.
func Shard(cases []Case, i, n int) (part []Case) {
	for at, c := range cases {
		if at%n == i-1 {
			part = append(part, c)
		}
	}
	return part
}

func names(cases []Case) (list []string) {
	for _, c := range cases {
		list = append(list, c.Name)
	}
	return list
}
