package scrub

import (
	"hash/maphash"
	"strings"
)

// A lineCache is a set of lines, by hash. pi sends each text five times or more,
// and a tool's output again whenever it grows; gitleaks' rules are too slow to run on every copy.
type lineCache struct {
	seed   maphash.Seed
	hashes map[uint64]bool
}

const (
	maxCachedLines = 1 << 16
	// maxMatchPrefix is how many bytes before a new line a rule's match may start.
	maxMatchPrefix = 256
)

// addLines adds the lines of text. It returns the suffix of text that starts shortly before the first new line, or "".
func (c *lineCache) addLines(text string) string {
	if c.hashes == nil || len(c.hashes) > maxCachedLines {
		c.seed, c.hashes = maphash.MakeSeed(), map[uint64]bool{}
	}
	firstNew, previous, offset := -1, 0, 0
	for line := range strings.Lines(text) {
		// The hash includes the previous line, which can contain the keyword of a secret.
		hash := maphash.String(c.seed, text[previous:offset+len(line)])
		if !c.hashes[hash] && firstNew < 0 {
			firstNew = offset
		}
		c.hashes[hash] = true
		previous, offset = offset, offset+len(line)
	}
	if firstNew < 0 {
		return ""
	}
	return text[strings.LastIndexByte(text[:max(firstNew-maxMatchPrefix, 0)], '\n')+1:]
}
