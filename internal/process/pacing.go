package process

import "time"

const (
	// ReadTimeout is about as long as pi's first request to a local model takes.
	ReadTimeout      = 200 * time.Millisecond
	readPollInterval = 30 * time.Microsecond
)

// WaitForRead flushes stdout and blocks until the client has read it, so that the next record arrives in a separate read.
// After ReadTimeout it stops waiting until the client has caught up. It does nothing if the framing coalesces writes.
func (p *Process) WaitForRead() {
	if p.framing.Coalesce {
		return
	}
	p.isClientBehind = p.isClientBehind && hasUnreadOutput(p.Stdout)
	p.Flush()
	for start := time.Now(); !p.isClientBehind && hasUnreadOutput(p.Stdout); {
		// The timeout is checked before the sleep, so that a late wake-up of this process is not attributed to the client.
		p.isClientBehind = time.Since(start) > ReadTimeout
		if !p.isClientBehind {
			sleepBriefly(readPollInterval + time.Since(start)/8)
		}
	}
}

// Pause flushes stdout and blocks for duration, which may be less than a millisecond.
// It does nothing if the framing coalesces writes.
func (p *Process) Pause(duration time.Duration) {
	if !p.framing.Coalesce {
		p.Flush()
		sleepBriefly(duration)
	}
}
