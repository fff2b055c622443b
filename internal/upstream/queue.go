package upstream

import "sync"

// A Queue runs functions in order on other goroutines, so that a write to pi never blocks the scheduler.
// The zero value is empty. One goroutine may add to it.
type Queue struct{ last *sync.WaitGroup }

// Add runs f after the functions that were added before it.
func (q *Queue) Add(f func()) {
	previous := q.last
	q.last = new(sync.WaitGroup)
	q.last.Go(func() {
		if previous != nil {
			previous.Wait()
		}
		f()
	})
}
