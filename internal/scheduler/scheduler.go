// Package scheduler runs tasks one at a time, as Node's event loop runs async functions.
//
// A task is a coroutine. It runs until it waits, so tasks share state without locks,
// and each wait ends independently of the others.
package scheduler

import (
	"context"
	"iter"
	"slices"
	"time"
)

// A Scheduler owns its tasks. Only [Scheduler.Post] may be called from another goroutine.
type Scheduler struct {
	current *task
	waiting []*task  // suspended until their condition holds, oldest first
	yielded []*task  // suspended until nothing else is ready, oldest first
	queue   []func() // tasks that have not started
	timers  []*timer // earliest first
	posted  chan func()
	stopped chan struct{}
}

type task struct {
	resume    func() (struct{}, bool)
	suspend   func(struct{}) bool
	stop      func()
	condition func() bool
}

type timer struct {
	deadline time.Time
	run      func()
}

// stopSignal unwinds the tasks that are still suspended when [Scheduler.Run] ends.
type stopSignal struct{}

// New returns a Scheduler without tasks.
func New() *Scheduler { return &Scheduler{posted: make(chan func(), 2), stopped: make(chan struct{})} }

// Run runs tasks until ctx ends, and calls beforeBlocking whenever none is ready.
// A panic in a task propagates to the caller. In both cases the suspended tasks are unwound.
func (s *Scheduler) Run(ctx context.Context, beforeBlocking func()) {
	defer func() {
		close(s.stopped)
		for _, t := range slices.Concat(s.waiting, s.yielded) {
			t.stop()
		}
	}()
	for ctx.Err() == nil {
		if s.runNext() {
			continue
		}
		beforeBlocking()
		var timeout <-chan time.Time
		if len(s.timers) > 0 {
			timeout = time.After(time.Until(s.timers[0].deadline))
		}
		select {
		case run := <-s.posted:
			s.Start(run)
		case <-timeout:
		case <-ctx.Done():
		}
	}
}

// runNext runs the ready task with the highest priority, and reports whether there was one.
func (s *Scheduler) runNext() bool {
	switch i := s.findUnblocked(); {
	case i >= 0:
		s.switchTo(removeAt(&s.waiting, i))
	case len(s.queue) > 0:
		s.Start(removeAt(&s.queue, 0))
	case s.isTimerDue():
		s.Start(removeAt(&s.timers, 0).run)
	case len(s.posted) > 0:
		s.Start(<-s.posted)
	case len(s.yielded) > 0:
		s.switchTo(removeAt(&s.yielded, 0))
	default:
		return false
	}
	return true
}

func (s *Scheduler) findUnblocked() int {
	return slices.IndexFunc(s.waiting, func(t *task) bool { return t.condition() })
}

func (s *Scheduler) isTimerDue() bool {
	return len(s.timers) > 0 && !time.Now().Before(s.timers[0].deadline)
}

func removeAt[T any](list *[]T, index int) T {
	item := (*list)[index]
	copy((*list)[1:], (*list)[:index])
	*list = (*list)[1:]
	return item
}

// Start runs a new task until its first wait, and then returns to the caller.
func (s *Scheduler) Start(run func()) {
	t := new(task)
	t.resume, t.stop = iter.Pull(func(suspend func(struct{}) bool) {
		defer func() {
			if cause := recover(); cause != nil && cause != (stopSignal{}) {
				panic(cause)
			}
		}()
		t.suspend = suspend
		growStack(0)
		run()
	})
	s.switchTo(t)
}

// growStack grows the stack of a task while it is shallow. Doubling it repeatedly in deep calls is a measurable part of the start-up time.
//
//go:noinline
func growStack(index int) byte {
	var frame [12 << 10]byte
	return frame[index]
}

func (s *Scheduler) switchTo(t *task) {
	caller := s.current
	s.current = t
	t.resume()
	s.current = caller
}

// Enqueue starts a task after those that were enqueued before it.
func (s *Scheduler) Enqueue(run func()) { s.queue = append(s.queue, run) }

// Post is [Scheduler.Enqueue] for other goroutines. It blocks while the scheduler is busy, and reports false if it has ended.
func (s *Scheduler) Post(run func()) bool {
	select {
	case s.posted <- run:
		return true
	case <-s.stopped:
		return false
	}
}

// StartAfter starts a task after delay, unless cancel is called first.
func (s *Scheduler) StartAfter(delay time.Duration, run func()) (cancel func()) {
	t := &timer{time.Now().Add(delay), run}
	s.timers = append(s.timers, t)
	slices.SortStableFunc(s.timers, func(a, b *timer) int { return a.deadline.Compare(b.deadline) })
	return func() { s.timers = slices.DeleteFunc(s.timers, func(other *timer) bool { return other == t }) }
}

func (s *Scheduler) suspendIn(list *[]*task) {
	*list = append(*list, s.current)
	if !s.current.suspend(struct{}{}) {
		panic(stopSignal{})
	}
}

// WaitUntil suspends the calling task until condition holds. The condition must depend only on state that tasks change.
func (s *Scheduler) WaitUntil(condition func() bool) {
	if !condition() {
		s.current.condition = condition
		s.suspendIn(&s.waiting)
	}
}

// WaitWithTimeout is [Scheduler.WaitUntil] for at most timeout. It reports whether condition holds.
func (s *Scheduler) WaitWithTimeout(timeout time.Duration, condition func() bool) bool {
	expired := timeout <= 0
	defer s.StartAfter(timeout, func() { expired = true })()
	s.WaitUntil(func() bool { return expired || condition() })
	return condition()
}

// Sleep suspends the calling task for duration.
func (s *Scheduler) Sleep(duration time.Duration) {
	s.WaitWithTimeout(duration, func() bool { return false })
}

// Yield suspends the calling task until no other task is ready.
func (s *Scheduler) Yield() {
	if len(s.queue)+len(s.posted)+len(s.yielded) > 0 || s.isTimerDue() || s.findUnblocked() >= 0 {
		s.suspendIn(&s.yielded)
	}
}
