package conform

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/pirig/pirig/internal/sys/child"
	"github.com/pirig/pirig/replay/fault"
	"github.com/pirig/pirig/wire"
)

// A Problem is a kind of failure.
type Problem string

// The ways in which an adapter can fail a case.
const (
	Hung               Problem = "hung"
	EndedEarly         Problem = "ended early"
	LostText           Problem = "lost text"
	RepeatedText       Problem = "repeated text"
	FailureAsSuccess   Problem = "failure shown as success"
	SuccessAsFailure   Problem = "success shown as failure"
	CancelLost         Problem = "cancel lost"
	CauseLost          Problem = "cause lost"
	DialogUnanswered   Problem = "dialog unanswered"
	Crashed            Problem = "crashed"
	LeftProcess        Problem = "left a process"
	NeverStarted       Problem = "never started pi"
	SetupFailed        Problem = "no session"
	AbortMissing       Problem = "cancel not forwarded"
	LostToolCall       Problem = "lost tool call"
	UnfinishedToolCall Problem = "unfinished tool call"
	WrongToolID        Problem = "wrong tool call id"
	WrongToolResult    Problem = "wrong tool result"
)

// A caseFailure is a problem and its evidence. The zero caseFailure is none.
type caseFailure struct {
	problem Problem
	reason  string
}

// An ending is how the adapter ended a turn.
type ending uint8

const (
	neverEnded ending = iota
	succeeded         // status 0, or end_turn
	failed            // another status, or an error
	truncated         // max_tokens
	cancelled
	died // by a signal; or, in ACP, any exit before the response
)

// An outcome is what the adapter made of one prompt.
type outcome struct {
	ending         ending
	endDescription string // the ending in words, such as "exited 1"
	text           string // where the answer belongs
	errors         string // where else a cause may stand
	early          bool   // pi was still at work when the turn ended

	toolEvents     []toolEvent
	isSetup        bool // this is the outcome of a request that precedes the first prompt
	hasExited      bool // the adapter exited before it ended the turn
	isAbortMissing bool // the turn ended as cancelled, and pi kept running it
}

// An observation is all that a verdict rests on.
type observation struct {
	turns                 []outcome
	pi                    facts
	stuck                 string // what an ACP agent did not do once its turns were over
	remainingProcessCount int    // processes of the fake that outlived the adapter
	stderr                string
	output                []outputLine // the normalized stdout, if two pis are compared

	remainingDescendants []child.ProcessInfo // the adapter's descendants that outlived it
}

// An expectation is the pass rule of one turn.
type expectation struct {
	end    fault.End
	either bool // a failure passes too
	goesOn bool
	text   *expectedText // nil if there is none to check
	causes []*regexp.Regexp
}

// dropped is the one record that an adapter is asked to do without.
const dropped = wire.TypeAgentSettled

// beforeTheEnd lists places where the answer is surely not complete. A death anywhere else may come after it.
var beforeTheEnd = []string{
	fault.AtPrompt, wire.TypeResponse, wire.ThinkingDelta, wire.ToolCallEnd, wire.TypeToolStart, wire.TypeToolEnd,
	wire.TypeAgentStart, wire.TypeTurnStart, wire.TextDelta,
}

// expect derives the rule for the first turn from the faults that fired.
func expect(fired []*fault.Fault) expectation {
	e := expectation{end: fault.Completed}
	text := expectedText{answer: firstAnswer}
	hasText, sure, everyCause := true, false, true
	mayFail := false             // the adapter has lost a command, which it may have needed
	firstRun := len(firstAnswer) // how many words it has
	for _, f := range fired {
		words, err := strconv.Atoi(f.Get("nth"))
		if err != nil || words > len(firstAnswer) {
			words = len(firstAnswer)
		}
		e.goesOn = e.goesOn || rules[f.Name].goesOn
		switch f.Name {
		case "close-stdin":
			mayFail, everyCause = true, false
		case "fail-command":
			if f.Get("command") != wire.CmdGetSessionStats {
				mayFail, e.causes = true, append(e.causes, causesOf(f)...)
			}
		case "no-run":
			hasText = false
		case "continue":
			text.optional, firstRun = max(text.optional, words), min(firstRun, words)
		case "retry-partial":
			text.retried = append(text.retried, words)
		case "length":
			words = min(words, firstRun) // it cuts the first run, and no other follows
			text.answer, text.optional, text.u2028 = firstAnswer[:words], 0, text.u2028 && words == len(firstAnswer)
		case "u2028":
			text.u2028 = f.Get("nth") == "last"
		}
		switch f.End {
		case fault.Error, fault.NoStart:
			sure = sure || f.Get("at") == "" || slices.Contains(beforeTheEnd, f.Get("at"))
			causes := causesOf(f)
			e.causes, everyCause = append(e.causes, causes...), everyCause && len(causes) > 0
		case fault.Completed:
			continue
		}
		if e.end != fault.Cancelled && (e.end == fault.Completed || f.End != fault.MaxTurns) {
			e.end = f.End
		}
	}
	e.either = !sure && (e.end == fault.Error || mayFail && e.end == fault.Completed)
	isAtCommand := slices.ContainsFunc(fired, func(f *fault.Fault) bool { return f.GetCommand() != "" && f.Name != "slow-command" })
	if e.either && !isAtCommand || !everyCause {
		e.causes = nil
	}
	if hasText && (e.either || e.end == fault.Completed || e.end == fault.MaxTurns) {
		e.text = &text
	}
	return e
}

// causesOf returns what counts as naming the cause of a failure. Any one is enough.
func causesOf(f *fault.Fault) []*regexp.Regexp {
	if !rules[f.Name].cause || f.Get("message") == "" {
		return nil
	}
	causes := []*regexp.Regexp{regexp.MustCompile("(?i)" + regexp.QuoteMeta(strings.TrimPrefix(f.Get("message"), "Error: ")))}
	if f.Name == "crash" {
		causes = append(causes, regexp.MustCompile(`\b`+f.Get("code")+`\b`))
	}
	return causes
}

// expectAgain returns the rule for a second turn. It may fail if pi is gone by then.
func expectAgain(fired []*fault.Fault) expectation {
	return expectation{
		end:    fault.Completed,
		either: slices.ContainsFunc(fired, func(f *fault.Fault) bool { return f.Group == fault.Process || f.Get("turn") == "all" }),
		text:   &expectedText{answer: secondAnswer, foreign: append(slices.Clone(firstAnswer), fault.UnsolicitedText)},
	}
}

// evaluate returns the first thing that is wrong.
func evaluate(o *observation, contract Contract) caseFailure {
	if !o.pi.started {
		return caseFailure{NeverStarted, "it " + o.turns[0].endDescription + " without starting the fake pi"}
	}
	for i, turn := range o.turns {
		e := expect(o.pi.fired)
		if i > 0 {
			e = expectAgain(o.pi.fired)
		}
		f := e.evaluate(turn, o, contract)
		if f.problem == "" && i == 0 && contract != ContractPlain && turn.ending != failed && turn.ending != died {
			f = checkToolCalls(turn, o.pi.toolExecutions)
		}
		switch {
		case f.problem == "":
			continue
		case o.pi.dialogOpen:
			return caseFailure{DialogUnanswered, "pi waited for an extension_ui_response, and the adapter " + turn.endDescription}
		case i > 0:
			f.reason = "in the second turn, " + f.reason
		}
		return f
	}
	switch {
	case o.stuck != "":
		return caseFailure{Hung, o.stuck}
	case o.remainingProcessCount > 0:
		return caseFailure{LeftProcess, fmt.Sprintf("it exited, and %d of pi's processes kept running", o.remainingProcessCount)}
	case len(o.remainingDescendants) > 0:
		var names []string
		for _, process := range o.remainingDescendants {
			names = append(names, process.Name)
		}
		return caseFailure{LeftProcess, fmt.Sprintf("it exited while its descendants %q were running, so they were killed", names)}
	}
	return caseFailure{}
}

// stackTrace matches how Go, Python, Node, Rust and Java die of an error that nothing caught.
var stackTrace = regexp.MustCompile(`(?m)^(panic: |Traceback \(most recent call last\)|Node\.js v\d|thread '.*panicked at|Exception in thread )`)

func (e expectation) evaluate(turn outcome, o *observation, contract Contract) caseFailure {
	acp := contract == ContractACP
	it := "it " + turn.endDescription
	var text caseFailure
	if e.text != nil {
		text = e.text.check(turn.text)
	}
	// The fake is quick, so it may have finished its last run before the adapter acted on a false end.
	missedRun := e.goesOn && text.problem == LostText && !e.text.reachesEnd(turn.text)
	switch {
	case turn.ending == neverEnded:
		return caseFailure{Hung, it}
	case turn.ending == died && (e.end != fault.NoStart || !acp):
		return caseFailure{Crashed, it}
	case turn.isSetup && !e.either && e.end != fault.Error && e.end != fault.NoStart:
		return caseFailure{SetupFailed, it + ", so no prompt was sent"}
	case e.end == fault.Cancelled && turn.ending != cancelled:
		return caseFailure{CancelLost, it + " after the cancel"}
	case turn.isAbortMissing:
		return caseFailure{AbortMissing, it + ", but pi received no abort command and kept running"}
	case e.end == fault.Cancelled:
		return caseFailure{}
	case e.either && turn.ending != succeeded:
		return e.evaluateFailure(turn)
	case e.either && text.problem == LostText:
		return caseFailure{FailureAsSuccess, it + ", and " + text.reason}
	case e.either:
		return text
	case e.end == fault.Error || e.end == fault.NoStart:
		return e.evaluateFailure(turn)
	case e.end == fault.MaxTurns && contract != ContractPlain && turn.ending == succeeded:
		return caseFailure{FailureAsSuccess, it + ", which hides that the response was truncated"}
	case e.end == fault.Completed && turn.ending != succeeded:
		switch {
		case stackTrace.MatchString(o.stderr) && !acp:
			return caseFailure{Crashed, it + " with a stack trace"}
		case missedRun:
			return caseFailure{EndedEarly, it + " before pi's last run had produced the response"}
		}
		return caseFailure{SuccessAsFailure, it + ", though pi's turn did not fail"}
	case missedRun || text.problem == LostText && turn.early:
		return caseFailure{EndedEarly, it + " before pi had finished, so " + text.reason}
	case text.problem != "":
		text.reason = it + ", but " + text.reason
	}
	return text
}

func (e expectation) evaluateFailure(turn outcome) caseFailure {
	if turn.ending == succeeded {
		return caseFailure{FailureAsSuccess, "it " + turn.endDescription}
	}
	named := func(cause *regexp.Regexp) bool { return cause.MatchString(turn.errors) || cause.MatchString(turn.text) }
	if len(e.causes) > 0 && !slices.ContainsFunc(e.causes, named) {
		message := strings.ReplaceAll(strings.TrimPrefix(e.causes[0].String(), "(?i)"), `\`, "")
		return caseFailure{CauseLost, fmt.Sprintf("it %s without reporting %q", turn.endDescription, message)}
	}
	return caseFailure{}
}
