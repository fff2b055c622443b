package client

import (
	"cmp"
	"math"
	"strings"
	"time"

	"github.com/pirig/pirig/internal/pi/args"
	"github.com/pirig/pirig/internal/pi/config"
)

const (
	// piRequestTimeout is the default of pi's httpIdleTimeoutMs, after which pi retries a stalled request.
	piRequestTimeout = 5 * time.Minute
	// idleTimeoutFactor makes pi's timeout, which starts later than the client's, expire first.
	idleTimeoutFactor = 2
)

// computeIdleTimeout returns the default of [Options.IdleTimeout]: idleTimeoutFactor times
// the longest stalled request that pi's settings allow, and at least [DefaultIdleTimeout].
// Whether pi trusts the project's settings is unknown, so the larger value of the two files counts.
func (o Options) computeIdleTimeout() time.Duration {
	timeoutMs, retryCount := float64(piRequestTimeout.Milliseconds()), 0.0
	pi := config.Process{Args: args.Parse(o.Args), Env: o.buildEnvironment(), Cwd: cmp.Or(o.Dir, ".")}
	for _, settings := range pi.ReadSettings(true) {
		httpTimeout := settings.Get("httpIdleTimeoutMs")
		if httpTimeout.String() == "0" || strings.EqualFold(httpTimeout.Str, "disabled") {
			return Never
		}
		timeoutMs = max(timeoutMs, httpTimeout.Float(), settings.Get("retry.provider.timeoutMs").Float())
		retryCount = max(retryCount, settings.Get("retry.provider.maxRetries").Float()) // these emit no event
	}
	if timeout := idleTimeoutFactor * timeoutMs * (retryCount + 1) * float64(time.Millisecond); timeout < math.MaxInt64/2 {
		return time.Duration(timeout)
	}
	return Never
}
