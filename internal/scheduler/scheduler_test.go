package scheduler_test

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pirig/pirig/internal/scheduler"
)

// expectEvents runs main as the first task for one hour of fake time, and compares the events that the tasks log, with their times.
func expectEvents(t *testing.T, main func(s *scheduler.Scheduler, log func(event any)), expected ...string) {
	t.Helper()
	var actual []string
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		s, startTime := scheduler.New(), time.Now()
		s.Enqueue(func() {
			main(s, func(event any) { actual = append(actual, fmt.Sprint(event, "@", time.Since(startTime))) })
		})
		s.Run(ctx, func() {})
	})
	if !slices.Equal(actual, expected) {
		t.Errorf("events = %q, expected %q", actual, expected)
	}
}

func TestStartRunsATaskUntilItWaitsAndEnqueueDefersIt(t *testing.T) {
	expectEvents(t, func(s *scheduler.Scheduler, log func(any)) {
		s.Enqueue(func() { log("first enqueued") })
		s.Enqueue(func() { log("second enqueued") })
		s.Start(func() {
			log("started")
			s.Sleep(time.Second)
			log("resumed")
		})
		log("caller")
	}, "started@0s", "caller@0s", "first enqueued@0s", "second enqueued@0s", "resumed@1s")
}

func TestAWaitEndsWhileALaterWaitContinues(t *testing.T) {
	expectEvents(t, func(s *scheduler.Scheduler, log func(any)) {
		for _, seconds := range []time.Duration{2, 3, 1} {
			s.Start(func() {
				s.Sleep(seconds * time.Second)
				log(int(seconds))
			})
		}
		s.WaitUntil(func() bool { return false })
	}, "1@1s", "2@2s", "3@3s")
}

func TestWaitWithTimeoutReportsWhetherItsConditionHolds(t *testing.T) {
	expectEvents(t, func(s *scheduler.Scheduler, log func(any)) {
		isDone := false
		s.StartAfter(3*time.Second, func() { isDone = true })
		for _, timeout := range []time.Duration{0, time.Second, time.Minute, time.Minute} {
			log(s.WaitWithTimeout(timeout, func() bool { return isDone }))
		}
	}, "false@0s", "false@1s", "true@3s", "true@3s")
}

func TestTimersWithOneDeadlineRunInOrderUnlessCancelled(t *testing.T) {
	expectEvents(t, func(s *scheduler.Scheduler, log func(any)) {
		s.StartAfter(time.Second, func() { log("first") })
		cancel := s.StartAfter(time.Second, func() { log("cancelled") })
		s.StartAfter(time.Second, func() { log("last") })
		cancel()
	}, "first@1s", "last@1s")
}

func TestAnUnblockedTaskPrecedesEnqueuedAndYieldedTasks(t *testing.T) {
	expectEvents(t, func(s *scheduler.Scheduler, log func(any)) {
		isDone := false
		s.Start(func() {
			s.WaitUntil(func() bool { return isDone })
			log("unblocked")
		})
		s.Enqueue(func() { log("enqueued") })
		isDone = true
		s.Yield()
		log("yielded")
	}, "unblocked@0s", "enqueued@0s", "yielded@0s")
}

func TestPostStartsATaskFromAnotherGoroutine(t *testing.T) {
	expectEvents(t, func(s *scheduler.Scheduler, log func(any)) {
		time.AfterFunc(time.Second, func() { s.Post(func() { log("posted") }) })
	}, "posted@1s")
}

func TestSuspendedTasksAreUnwoundWhenTheContextEnds(t *testing.T) {
	expectEvents(t, func(s *scheduler.Scheduler, log func(any)) {
		defer log("deferred")
		s.WaitUntil(func() bool { return false })
		log("resumed")
	}, "deferred@1h0m0s")
}

func TestAPanicReachesTheCallerOfRunAndEndsTheScheduler(t *testing.T) {
	s, isUnwound := scheduler.New(), false
	defer func() {
		if cause := recover(); cause != "failure" || !isUnwound {
			t.Errorf("panic value = %v and isUnwound = %t, expected failure and true", cause, isUnwound)
		}
		for s.Post(func() {}) { // it must not block once its buffer is full
		}
	}()
	s.Enqueue(func() {
		defer func() { isUnwound = true }()
		s.WaitUntil(func() bool { return false })
	})
	s.Enqueue(func() { s.Start(func() { panic("failure") }) })
	s.Run(t.Context(), func() {})
}
