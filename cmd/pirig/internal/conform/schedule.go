package conform

import (
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/pirig/pirig/replay/fault"
)

// DefaultJobs is above the number of cores because a case mostly waits.
func DefaultJobs() int { return min(8*runtime.GOMAXPROCS(0), 32) }

// getStartOrder returns the indexes of cases, starting with those that can wait longest for an adapter.
func getStartOrder(cases []Case) []int {
	indexes := make([]int, len(cases))
	ranks := make([]int, len(cases))
	for i, c := range cases {
		indexes[i] = i
		switch {
		case c.has(func(r rule) bool { return r.timer || r.optIn }):
			ranks[i] = 2
		case c.Group == fault.Process || c.has(func(r rule) bool { return r.between || r.heavy }):
			ranks[i] = 1
		}
	}
	slices.SortStableFunc(indexes, func(a, b int) int { return ranks[b] - ranks[a] })
	return indexes
}

// maxStartDuration is how long one adapter can occupy a slot of a [startLimiter].
const maxStartDuration = time.Second

// A startLimiter limits the number of adapters that are starting, which is when they need the processor.
// Without it the first cases would share the cores with all later ones, and begin their long waits late.
type startLimiter chan struct{}

func newStartLimiter() startLimiter { return make(startLimiter, runtime.GOMAXPROCS(0)+1) }

// acquireSlot waits for a free slot. release may be called any number of times.
func (l startLimiter) acquireSlot() (release func()) {
	l <- struct{}{}
	release = sync.OnceFunc(func() { <-l })
	time.AfterFunc(maxStartDuration, release)
	return release
}
