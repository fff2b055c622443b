package compat

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/pirig/pirig/internal/realpi"
	"github.com/pirig/pirig/transcript"
)

func TestTheTimeoutGrowsOnlyWithTheStartupTime(t *testing.T) {
	const s, hangs = time.Second, -1
	for name, c := range map[string]struct{ starts, expected []time.Duration }{
		"a quick machine":          {[]time.Duration{s, hangs, s}, []time.Duration{45 * s, 15 * s, 15 * s}},
		"one that became slow":     {[]time.Duration{s, hangs, 8 * s}, []time.Duration{45 * s, 15 * s, 15 * s, 80 * s}},
		"a program without output": {[]time.Duration{hangs, hangs}, []time.Duration{45 * s, noOutputTimeout}},
	} {
		var (
			p     = &jobRunner{minTimeout: 15 * s, maxConcurrency: 1}
			jobs  []job
			given []time.Duration
		)
		for _, start := range c.starts {
			jobs = append(jobs, job{do: func(_ context.Context, timeout time.Duration) (bool, error) {
				r := Run{Transcript: &transcript.Transcript{Entries: []transcript.Entry{{Kind: transcript.Out, At: start}}}}
				if start == hangs {
					r = Run{Transcript: new(transcript.Transcript), Err: realpi.ErrHung}
				}
				p.observeStartup(r)
				given = append(given, timeout)
				return start == hangs, nil
			}})
		}
		if err := p.run(t.Context(), jobs, nil); err != nil || !slices.Equal(given, c.expected) {
			t.Errorf("%s: timeouts %v and error %v, expected %v", name, given, err, c.expected)
		}
	}
}
