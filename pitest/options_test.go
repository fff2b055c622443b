package pitest_test

import (
	"strings"
	"testing"
	"time"

	"github.com/pirig/pirig/pitest"
)

// runJSONMode returns the records of one turn.
func runJSONMode(t *testing.T, options ...pitest.Option) string {
	t.Helper()
	stdout, err := pitest.New(t, "", options...).Command("pi", "--mode", "json", "-p", "one two three").Output()
	if err != nil {
		t.Fatal(err)
	}
	return string(stdout)
}

func TestPaceDelaysEachRecord(t *testing.T) {
	const interval = 40 * time.Millisecond
	start := time.Now()
	deltaCount := strings.Count(runJSONMode(t, pitest.Pace(interval)), `"type":"text_delta"`)
	// Load only increases the duration, so a lower bound is reliable.
	if actual, minimum := time.Since(start), time.Duration(deltaCount)*interval; deltaCount != 5 || actual < minimum {
		t.Errorf("expected 5 deltas in at least %v, actual %d in %v", minimum, deltaCount, actual)
	}
}

func TestSeedFixesIDsAndTimestamps(t *testing.T) {
	expected := runJSONMode(t, pitest.Seed(1))
	if actual := runJSONMode(t, pitest.Seed(1)); actual != expected {
		t.Errorf("the same seed gave different records:\n%s\n%s", expected, actual)
	}
	if runJSONMode(t, pitest.Seed(2)) == expected {
		t.Error("seeds 1 and 2 gave the same records")
	}
}

func TestGateTimeoutFailsATestWhoseClientDoesNotAct(t *testing.T) {
	actual := failures(t, func(t testing.TB) {
		pi := pitest.New(t, "testdata/hold.yaml", pitest.GateTimeout(37*time.Millisecond))
		_, _ = runPrompt(t, pi.Path, "hello") // the mismatch must fail the test even if it ignores this error
	})
	if !strings.Contains(actual, "mismatch: ") || !strings.Contains(actual, "37ms") {
		t.Errorf("expected a mismatch after 37ms, actual %q", actual)
	}
}
