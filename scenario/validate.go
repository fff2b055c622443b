package scenario

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/pirig/pirig/internal/suggest"
	"github.com/pirig/pirig/wire"
)

// The values of the queue modes in [Settings], of [Dialog.Method] and of [Reply.Stop].
var (
	QueueModes    = []string{"one-at-a-time", "all"}
	DialogMethods = []string{"select", "confirm", "input", "editor"}
	StopReasons   = []string{StopLength, StopCut, StopRefusal}
)

// validate checks the constraints that the types do not express. On an error it returns the gjson path of the invalid value.
func (s *Scenario) validate() (keyPath string, err error) {
	for i, m := range s.Models {
		if m.ID == "" || m.ContextWindow < 0 || m.MaxTokens < 0 {
			return fmt.Sprint("models.", i), fmt.Errorf(`a model needs an "id", and its limits cannot be negative; actual id=%q, contextWindow=%d, maxTokens=%d`, m.ID, m.ContextWindow, m.MaxTokens)
		}
		if err := validateChoice("api", cmp.Or(m.API, APICompletions), APIs); err != nil {
			return fmt.Sprint("models.", i, ".api"), err
		}
	}
	if err := s.AllSettings().validate(); err != nil {
		return "settings", err
	}
	for i, c := range s.Commands {
		if c.Name == "" || strings.HasPrefix(c.Name, "/") || strings.Contains(c.Name, " ") {
			return fmt.Sprint("commands.", i), fmt.Errorf(`a command needs a "name" without a leading slash or a space; actual %q`, c.Name)
		}
		if err := c.Dialog.validate(); err != nil {
			return fmt.Sprint("commands.", i, ".dialog"), err
		}
		if err := validateMessages(c.Messages); err != nil {
			return fmt.Sprint("commands.", i, ".messages"), err
		}
	}
	for i, t := range s.Turns {
		if len(t.Replies) == 0 {
			return fmt.Sprint("turns.", i), errors.New(`a turn needs at least one entry in "replies"`)
		}
		if err := validateMessages(t.Messages); err != nil {
			return fmt.Sprint("turns.", i, ".messages"), err
		}
		if slices.ContainsFunc(t.Faults, func(fault string) bool { return strings.Contains(fault, "${") }) {
			return fmt.Sprint("turns.", i, ".faults"), errors.New(`captures are not substituted in "faults"; write one turn for each fault`)
		}
		for j, r := range t.Replies {
			if err := r.validate(); err != nil {
				return fmt.Sprint("turns.", i, ".replies.", j), err
			}
		}
	}
	if summary := s.SummaryReply(); len(summary.Tools)+len(summary.Emit) > 0 || summary.NoDeltas {
		return "summary", errors.New(`"summary" cannot have "tools", "emit" or "noDeltas"`)
	} else if err := summary.validate(); err != nil {
		return "summary", err
	}
	var commands []string
	for _, c := range wire.Commands {
		commands = append(commands, c.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(s.Responses)) {
		if err := cmp.Or(validateChoice("command", name, commands), s.Responses[name].validate()); err != nil {
			return "responses." + gjson.Escape(name), err
		}
	}
	return "", nil
}

func (s Settings) validate() error {
	return cmp.Or(
		validateNonNegative("retry.maxRetries", *s.Retry.MaxRetries),
		validateNonNegative("retry.baseDelayMs", *s.Retry.BaseDelayMs),
		validateNonNegative("compaction.reserveTokens", *s.Compaction.ReserveTokens),
		validateNonNegative("compaction.keepRecentTokens", *s.Compaction.KeepRecentTokens),
		validateChoice("thinking level", s.ThinkingLevel, wire.ThinkingLevels),
		validateChoice("steeringMode", s.SteeringMode, QueueModes),
		validateChoice("followUpMode", s.FollowUpMode, QueueModes),
	)
}

func (r Reply) validate() error {
	if r.Error != nil && (len(r.Think)+len(r.Say)+len(r.Tools) > 0 || r.RedactedThinking || r.Stop != "" || r.Usage != nil) {
		return errors.New(`an HTTP "error" comes before any output; for a failure after some text, use "stop: cut"`)
	}
	if r.Error != nil && (r.Error.Status < 400 || r.Error.Status > 599) {
		return fmt.Errorf(`an error needs a "status" from 400 to 599; actual %d`, r.Error.Status)
	}
	if r.NoDeltas && len(r.Say) == 0 {
		return errors.New(`"noDeltas" needs text in "say"`)
	}
	if u := r.Tokens(); min(u.Input, u.Output, u.CacheRead) < 0 {
		return fmt.Errorf("usage cannot be negative; actual input=%d, output=%d, cacheRead=%d", u.Input, u.Output, u.CacheRead)
	}
	for _, t := range r.Tools {
		if err := t.validate(false); err != nil {
			return err
		}
	}
	if r.Stop == "" {
		return nil
	}
	return validateChoice("stop", r.Stop, StopReasons)
}

func (t Tool) validate(isNested bool) error {
	switch {
	case t.Name == "":
		return errors.New(`a tool needs a "name"`)
	case t.Args != "" && t.RawArgs != "":
		return fmt.Errorf(`the tool %q has both "args" and "rawArgs"; remove one of them`, t.Name)
	case isNested && (t.ID != "" || t.RawArgs != ""):
		return errors.New(`an entry of "calls" cannot have "id" or "rawArgs"`)
	}
	for _, nested := range t.Calls {
		if err := nested.validate(true); err != nil {
			return err
		}
	}
	return t.Dialog.validate()
}

func validateMessages(messages []Message) error {
	if slices.ContainsFunc(messages, func(m Message) bool { return m.CustomType == "" }) {
		return errors.New(`a message needs a "customType"`)
	}
	return nil
}

func (d *Dialog) validate() error {
	if d == nil {
		return nil
	}
	return validateChoice("dialog method", d.Method, DialogMethods)
}

func validateNonNegative(key string, value int) error {
	if value < 0 {
		return fmt.Errorf("%s cannot be negative; actual %d", key, value)
	}
	return nil
}

func validateChoice(description, value string, choices []string) error {
	if slices.Contains(choices, value) {
		return nil
	}
	return fmt.Errorf("unknown %s %q; %s", description, value, suggest.Hint(value, choices))
}
