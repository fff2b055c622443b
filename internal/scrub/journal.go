package scrub

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// The environment variables that configure the scrubbing of a fake's journal.
const (
	envScrub    = "FAKEPI_SCRUB"          // 0 disables scrubbing
	envPatterns = "FAKEPI_SCRUB_PATTERNS" // [Options.Patterns], one per line
)

// NewForJournal is [New] with the settings that [FormatJournalEnv] put in
// opts.Env. It returns a nil Scrubber if they disable scrubbing.
func NewForJournal(opts Options) (*Scrubber, error) {
	value := cmp.Or(opts.Env.Get(envScrub), "1")
	enabled, err := strconv.ParseBool(value)
	if err != nil {
		return nil, fmt.Errorf("invalid %s=%q: expected 1 or 0", envScrub, value)
	}
	if !enabled {
		return nil, nil
	}
	for line := range strings.FieldsFuncSeq(opts.Env.Get(envPatterns), func(r rune) bool { return r == '\n' || r == '\r' }) {
		pattern, err := regexp.Compile(line)
		if err != nil {
			return nil, fmt.Errorf("invalid %s (--secret): %w", envPatterns, err)
		}
		opts.Patterns = append(opts.Patterns, pattern)
	}
	return New(opts), nil
}

// FormatJournalEnv returns the NAME=value entries that [NewForJournal] reads.
func FormatJournalEnv(disabled bool, patterns []*regexp.Regexp) []string {
	if disabled {
		return []string{envScrub + "=0"}
	}
	if len(patterns) == 0 {
		return nil
	}
	var lines []string
	for _, pattern := range patterns {
		lines = append(lines, strings.NewReplacer("\n", `\n`, "\r", `\r`).Replace(pattern.String()))
	}
	return []string{envPatterns + "=" + strings.Join(lines, "\n")}
}
