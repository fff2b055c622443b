package child

import (
	"io"
	"slices"
	"strings"
	"sync"
)

// maxTailLength is the number of bytes that [Tail.GetText] returns.
const maxTailLength = 4 << 10

// A Tail retains the last bytes written to it, for error messages. It is safe for concurrent use.
type Tail struct {
	Copy io.Writer // receives every write, if not nil; its errors are ignored

	mu, copyMu sync.Mutex // a Copy that blocks must not block GetText
	buffer     []byte
}

func (t *Tail) Write(data []byte) (int, error) {
	if t.Copy != nil {
		t.copyMu.Lock()
		_, _ = t.Copy.Write(data)
		t.copyMu.Unlock()
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	// Retain more than is returned, so that a secret that spans the cut is still complete when it is redacted.
	t.buffer = append(t.buffer, data...)
	t.buffer = slices.Delete(t.buffer, 0, max(len(t.buffer)-4*maxTailLength, 0))
	return len(data), nil
}

// GetText returns the last 4 KiB as valid UTF-8, after redactSecrets.
func (t *Tail) GetText(redactSecrets func(string) string) string {
	t.mu.Lock()
	defer t.mu.Unlock()
	text := strings.TrimSpace(redactSecrets(string(t.buffer)))
	if len(text) > maxTailLength {
		text = "..." + text[len(text)-maxTailLength:]
	}
	return strings.ToValidUTF8(text, "\uFFFD")
}
