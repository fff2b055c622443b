package conform

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/pirig/pirig/replay/fault"
	"github.com/pirig/pirig/scenario"
	"github.com/pirig/pirig/wire"
)

// The prompts are single words, so that they pass through a shell unquoted.
const firstPrompt, secondPrompt = "hello", "encore"

// An answer is a list of words, one for each delta, that no notice of an adapter's would hold.
// Looking for the words rather than for the whole lets an adapter add to them.
type answer []string

var (
	firstAnswer  = answer{"Quokkas", "juggle", "grüne", "桃子", "beneath", "zeppelins."}
	secondAnswer = answer{"Narwhals", "yodel", "nightly."}
)

func (a answer) String() string { return strings.Join(a, " ") }

// script returns what the model says. Its turns repeat, since an adapter may send a prompt again or start pi anew.
func script(api string, toolCount int) ([]byte, error) {
	replies := []scenario.Reply{{RedactedThinking: true, Think: scenario.Words("Let me think."), Say: scenario.Words(firstAnswer.String())}}
	var tools []scenario.Tool
	for _, call := range scriptedCalls[:toolCount] {
		tools = append(tools, call.toTool())
	}
	if toolCount > 0 {
		replies = slices.Insert(replies, 0, scenario.Reply{Tools: tools})
	}
	return wire.Marshal(scenario.Scenario{Turns: []scenario.Turn{
		{When: scenario.MustPattern(secondPrompt), Repeat: true, Replies: []scenario.Reply{{Say: scenario.Words(secondAnswer.String())}}},
		{Repeat: true, Replies: replies},
	}}.WithAPI(api))
}

// expectedText says what of an answer must be in the output.
type expectedText struct {
	answer   answer
	optional int   // the first words that may be missing, since they are of an earlier run
	retried  []int // for each failed attempt, how many words it had streamed
	u2028    bool
	foreign  []string // text of other turns
}

// check returns what is wrong with the text, or the zero caseFailure.
func (w expectedText) check(text string) caseFailure {
	text = unescape(text)
	rest := text
	for i, word := range w.answer {
		if i < w.optional {
			continue
		}
		var found bool
		if _, rest, found = strings.Cut(rest, word); !found {
			return caseFailure{LostText, fmt.Sprintf("%q is missing from the response %q", word, w.answer)}
		}
		if i+1 < len(w.answer) && strings.HasPrefix(rest, w.answer[i+1]) {
			return caseFailure{LostText, fmt.Sprintf("the space after %q is missing", word)}
		}
	}
	if w.u2028 && !hasU2028Text(rest) {
		return caseFailure{LostText, fmt.Sprintf("%+q is missing from the end of the response, or corrupted", fault.U2028Text)}
	}
	for i, word := range w.answer {
		allowed := 1
		for _, streamed := range w.retried {
			if i < streamed {
				allowed += 2 // as it was streamed, and in a notice that takes it back
			}
		}
		if n := strings.Count(text, word); n > allowed {
			return caseFailure{RepeatedText, fmt.Sprintf("%q occurs %d times", word, n)}
		}
	}
	for _, other := range w.foreign {
		if strings.Contains(text, other) {
			return caseFailure{RepeatedText, fmt.Sprintf("%q belongs to another turn", other)}
		}
	}
	return caseFailure{}
}

// reachesEnd reports whether the text has the last word of the answer.
func (w expectedText) reachesEnd(text string) bool {
	return strings.Contains(unescape(text), w.answer[len(w.answer)-1])
}

// separated matches the start of [fault.U2028Text], also if its separators have become other white space.
var separated = regexp.MustCompile(`a[\s\x{2028}]+b[\s\x{2029}]+c`)

// hasU2028Text lets the halves of the surrogate pair stay in two JSON strings, where a reader can join them.
func hasU2028Text(text string) bool {
	has := func(quoted string) bool { return strings.Contains(text, wire.Unquote(quoted)) }
	return separated.MatchString(text) && (has(`"\ud83d\ude00"`) || has(`"\ud83d"`) && has(`"\ude00"`))
}

var escapes = regexp.MustCompile(`(\\u[0-9a-fA-F]{4})+`)

// unescape undoes \u escapes, for adapters that print the answer inside JSON.
func unescape(text string) string {
	return escapes.ReplaceAllStringFunc(text, func(run string) string { return wire.Unquote(`"` + run + `"`) })
}
