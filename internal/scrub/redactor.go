package scrub

import (
	"sync"

	"github.com/pirig/pirig/transcript"
)

// NewRedactor returns [Scrubber.Text] for messages that the user reads: it replaces
// secrets and keeps paths. It is safe for concurrent use, and does no work before its first call.
// It also replaces the secrets that are detected in transcripts.
func NewRedactor(opts Options, transcripts ...*transcript.Transcript) func(text string) string {
	var mu sync.Mutex
	var s *Scrubber
	return func(text string) string {
		if text == "" {
			return ""
		}
		mu.Lock()
		defer mu.Unlock()
		if s == nil {
			s = newSecretScrubber(opts)
			for _, t := range transcripts {
				s.Transcript(t)
			}
		}
		return s.Text(text)
	}
}

// RedactArgs returns opts.Args with secrets replaced and paths kept.
func RedactArgs(opts Options) []string { return newSecretScrubber(opts).scrubArgs(opts.Args) }

func newSecretScrubber(opts Options) *Scrubber {
	s := New(opts)
	s.directories = nil
	return s
}
