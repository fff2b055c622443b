package fault

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/pirig/pirig/internal/suggest"
	"github.com/pirig/pirig/wire"
)

// Values of keys that otherwise take a number.
const (
	All  = "all"  // for "turn" and "process"
	Last = "last" // for "nth": the end of the turn's text
)

// Positions that are not the type of a record.
const (
	// AtPrompt is reached when the prompt has arrived, before its ack.
	AtPrompt = "prompt"
	// AtRecord counts the ack and every event of the turn.
	AtRecord = "record"
)

// Positions lists the values of the key "at", other than the names of commands. "response" is the prompt's ack.
var Positions = []string{
	AtPrompt, wire.TypeResponse, AtRecord,
	wire.TypeAgentStart, wire.TypeTurnStart, wire.TypeMessageStart, wire.TypeMessageUpdate,
	wire.ThinkingStart, wire.ThinkingDelta, wire.ThinkingEnd, wire.TextStart, wire.TextDelta, wire.TextEnd,
	wire.ToolCallStart, wire.ToolCallDelta, wire.ToolCallEnd, wire.TypeMessageEnd,
	wire.TypeToolStart, wire.TypeToolUpdate, wire.TypeToolEnd, wire.TypeTurnEnd, wire.TypeAgentEnd, wire.TypeAgentSettled,
	wire.TypeRetryStart, wire.TypeRetryEnd, wire.TypeCompactionStart, wire.TypeCompactionEnd,
	wire.TypeQueueUpdate, wire.TypeEntryAppended, wire.TypeUIRequest, wire.TypeExtensionError,
}

func checkPosition(value string) error {
	commands := slices.DeleteFunc(listCommandNames(), func(name string) bool { return name == AtPrompt })
	return checkChoice(value, slices.Concat(Positions, commands)...)
}

func checkRecordPosition(value string) error {
	if value == AtPrompt {
		return errors.New("expected a record type, such as text_delta")
	}
	return checkPosition(value)
}

// checkRequestPosition allows the positions that separate one request to the model from the next.
func checkRequestPosition(value string) error {
	return checkPositionIn(value, AtPrompt, wire.TypeResponse, wire.TypeAgentStart, wire.TypeTurnStart, wire.ThinkingDelta, wire.TextDelta,
		wire.ToolCallStart, wire.ToolCallEnd, wire.TypeToolStart, wire.TypeToolEnd, wire.TypeTurnEnd)
}

func checkTextPosition(value string) error { return checkPositionIn(value, wire.TextDelta) }
func checkToolPosition(value string) error { return checkPositionIn(value, wire.TypeToolStart) }

// checkPositionIn distinguishes a misspelled position from one that the fault does not allow.
func checkPositionIn(value string, allowed ...string) error {
	if err := checkPosition(value); err != nil || slices.Contains(allowed, value) {
		return err
	}
	return errors.New("expected one of these positions: " + strings.Join(allowed, ", "))
}

func checkRange(value string, minValue, maxValue int) error {
	if n, err := strconv.Atoi(value); err != nil || n < minValue || n > maxValue {
		return fmt.Errorf("expected an integer from %d to %d", minValue, maxValue)
	}
	return nil
}

func checkCount(value string) error        { return checkRange(value, 1, 1e9) }
func checkAttemptCount(value string) error { return checkRange(value, 1, 1000) }
func checkExitStatus(value string) error   { return checkRange(value, 0, 255) }
func checkHTTPStatus(value string) error   { return checkRange(value, 400, 599) }
func checkCountOrAll(value string) error   { return checkCountOr(value, All) }
func checkCountOrLast(value string) error  { return checkCountOr(value, Last) }

func checkCountOr(value, keyword string) error {
	if value != keyword && checkCount(value) != nil {
		return errors.New("expected a positive integer or " + keyword)
	}
	return nil
}

func checkDuration(value string) error {
	if duration, err := time.ParseDuration(value); err != nil || duration < 0 {
		return errors.New("expected a duration such as 50ms or 2s")
	}
	return nil
}

func checkNotEmpty(value string) error {
	if value == "" {
		return errors.New("expected a non-empty text")
	}
	return nil
}

// maxSize lets huge-line exceed a client's default line limit.
const maxSize = 2 * wire.DefaultMaxLine

func parseSize(value string) (int, error) {
	digits := strings.TrimRightFunc(value, unicode.IsLetter)
	unit := map[string]int{"": 1, "B": 1, "KB": 1e3, "MB": 1e6, "KIB": 1 << 10, "MIB": 1 << 20}[strings.ToUpper(value[len(digits):])]
	if unit == 0 || checkRange(digits, 1, maxSize/unit) != nil {
		return 0, errors.New("expected a size such as 300KB or 10MB, up to 512MiB")
	}
	n, err := strconv.Atoi(digits)
	return n * unit, err
}

func checkSize(value string) error {
	_, err := parseSize(value)
	return err
}

func checkChoice(value string, choices ...string) error {
	if !slices.Contains(choices, value) {
		return errors.New(suggest.Hint(value, choices))
	}
	return nil
}

func checkCommand(value string) error { return checkChoice(value, listCommandNames()...) }

func listCommandNames() (names []string) {
	for _, command := range wire.Commands {
		names = append(names, command.Name)
	}
	return names
}

func checkDialogMethod(value string) error {
	return checkChoice(value, "select", "confirm", "input", "editor")
}

func checkSignal(value string) error {
	return checkChoice(normalizeSignal(value), "SIGHUP", "SIGINT", "SIGABRT", "SIGKILL", "SIGSEGV", "SIGTERM")
}

func normalizeSignal(value string) string {
	return "SIG" + strings.TrimPrefix(strings.ToUpper(value), "SIG")
}
