package rules

import (
	"iter"
	"slices"
	"strings"
	"sync"
)

const (
	// windowMargin is the most bytes that a bounded rule allows between a keyword and the word that holds the secret.
	windowMargin = 80
	// maxWordLength is the length of the longest secret that is followed to its end.
	maxWordLength = 16 << 10
	// maxSuffixLength is how many bytes [rule.keywordSuffix] is applied to. It also matches a secret that is truncated there.
	maxSuffixLength = 256
)

// A keyword is a lower-case string that selects a rule.
type keyword struct {
	text string
	rule *rule
}

// A keywordIndex lists the keywords by [hashPrefix].
type keywordIndex [1 << 10][]keyword

// hashPrefix hashes the first two bytes of text, ignoring ASCII case.
func hashPrefix(text string) int { return int(text[0]&31)<<5 | int(text[1]&31) }

var (
	indexOnce sync.Once
	index     keywordIndex
)

// findKeywords yields each occurrence of a keyword in text, with its offset.
func findKeywords(text string) iter.Seq2[int, keyword] {
	indexOnce.Do(func() {
		for i := range defaultRules {
			for _, word := range defaultRules[i].keywords {
				index[hashPrefix(word)] = append(index[hashPrefix(word)], keyword{word, &defaultRules[i]})
			}
		}
	})
	return func(yield func(int, keyword) bool) {
		for offset := range len(text) - 1 {
			for _, k := range index[hashPrefix(text[offset:])] {
				end := offset + len(k.text)
				if end <= len(text) && strings.EqualFold(text[offset:end], k.text) && !yield(offset, k) {
					return
				}
			}
		}
	}
}

// ContainsKeyword reports whether a rule's keyword occurs in text. A keyword of
// two letters, such as "sk", counts only at the start of a word.
func ContainsKeyword(text string) bool {
	for offset, k := range findKeywords(text) {
		if len(k.text) > 2 || offset == 0 || !isBase64Byte(text[offset-1]) {
			return true
		}
	}
	return false
}

// A window is the range text[start:end].
type window struct{ start, end int }

// A candidate is a rule whose keywords occur in a text, and the disjoint windows that can contain its matches.
type candidate struct {
	rule    *rule
	windows []window
}

// selectCandidates is the keyword prefilter. gitleaks runs a selected rule on the
// complete text, which would delay a live conversation by seconds per megabyte.
func selectCandidates(text string) []candidate {
	var candidates []candidate
	for offset, k := range findKeywords(text) {
		end := offset + len(k.text)
		if suffix := k.rule.keywordSuffix; suffix != nil && !suffix.compile().MatchString(text[end:min(end+maxSuffixLength, len(text))]) {
			continue
		}
		i := slices.IndexFunc(candidates, func(c candidate) bool { return c.rule == k.rule })
		if i < 0 {
			i = len(candidates)
			candidates = append(candidates, candidate{rule: k.rule})
		}
		candidates[i].addWindow(text, offset, end)
	}
	return candidates
}

// addWindow adds the window around the keyword text[start:end]. Its boundaries are not inside a word.
func (c *candidate) addWindow(text string, start, end int) {
	if c.rule.unbounded {
		start, end = 0, len(text)
	}
	start, end = max(start-windowMargin, 0), min(end+windowMargin, len(text))
	last := len(c.windows) - 1
	if last >= 0 && c.windows[last].end >= end {
		return
	}
	for limit := max(start-maxWordLength, 0); start > limit && !isWordBoundary(text[start]); {
		start--
	}
	for limit := min(end+maxWordLength, len(text)); end < limit && !isWordBoundary(text[end-1]); {
		end++
	}
	if last >= 0 && start <= c.windows[last].end {
		c.windows[last].end = end
	} else {
		c.windows = append(c.windows, window{start, end})
	}
}

func isWordBoundary(c byte) bool { return c <= ' ' || c == '"' }

// isBase64Byte reports whether c is in the standard or the URL alphabet.
func isBase64Byte(c byte) bool {
	return 'a' <= c|0x20 && c|0x20 <= 'z' || '0' <= c && c <= '9' || c == '+' || c == '/' || c == '-' || c == '_'
}

// shortenBlobs removes the middle of each run of base64 that is longer than
// [maxWordLength], such as an image. Keywords occur in it only by chance.
func shortenBlobs(text string) string {
	if len(text) <= maxWordLength {
		return text
	}
	var shortened strings.Builder
	copied, start := 0, 0
	for i := range len(text) + 1 {
		if i < len(text) && isBase64Byte(text[i]) {
			continue
		}
		if i-start > maxWordLength {
			shortened.WriteString(text[copied : start+maxWordLength/4])
			shortened.WriteByte('\n')
			copied = i - maxWordLength/4
		}
		start = i + 1
	}
	return shortened.String() + text[copied:]
}
