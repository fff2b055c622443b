// Package rules finds secrets with gitleaks' default rules, without linking
// gitleaks. The rules are a static table, and each regular expression is compiled
// when one of its rule's keywords first occurs.
//
// Two things differ from gitleaks, because a transcript's text has no file name
// and no author who can vouch for it: a rule that gitleaks limits to certain
// paths applies to all text, and a gitleaks:allow comment has no effect.
package rules

import (
	"math"
	"regexp"
	"slices"
	"strings"
	"sync"
)

//go:generate go run ./generate table.go

// maxLineMargin is how many bytes on each side of a match an allowlist for lines can match.
const maxLineMargin = 1 << 10

// A Finding is a secret that a rule matched.
type Finding struct {
	RuleID string
	Secret string
	Match  string // the text that the rule matched, which contains Secret
}

type rule struct {
	id          string
	pattern     *lazyRegexp
	secretGroup int     // 0 selects the first group that is not empty
	minEntropy  float64 // in bits per character, exclusive
	keywords    []string
	allowlists  []allowlist
	// unbounded is set if a match can extend over more than [windowMargin] bytes that include white space.
	unbounded bool
	// keywordSuffix, if it is not nil, is the part of pattern that follows the keyword, anchored at its start.
	keywordSuffix *lazyRegexp
}

// An allowlist discards a finding if one of its patterns matches the target, or the secret contains a stopword.
type allowlist struct {
	target    string // "match", "line", or "" for the secret
	patterns  []*lazyRegexp
	stopwords []string
}

type lazyRegexp struct {
	source   string
	once     sync.Once
	compiled *regexp.Regexp
}

func (l *lazyRegexp) compile() *regexp.Regexp {
	l.once.Do(func() { l.compiled = regexp.MustCompile(l.source) })
	return l.compiled
}

// FindSecrets returns the findings of every rule in text. It is safe for concurrent use.
func FindSecrets(text string) []Finding {
	text = shortenBlobs(text)
	var findings []Finding
	for _, candidate := range selectCandidates(text) {
		for _, w := range candidate.windows {
			for _, indexes := range candidate.rule.pattern.compile().FindAllStringSubmatchIndex(text[w.start:w.end], -1) {
				if finding, ok := candidate.rule.evaluateMatch(text, w.start, indexes); ok {
					findings = append(findings, finding)
				}
			}
		}
	}
	return findings
}

// evaluateMatch applies the entropy threshold and the allowlists to a match. Its submatch indexes are relative to text[offset:].
func (r *rule) evaluateMatch(text string, offset int, indexes []int) (Finding, bool) {
	start, end := offset+indexes[0], offset+indexes[1]
	match := strings.Trim(text[start:end], "\n")
	finding := Finding{RuleID: r.id, Secret: match, Match: match}
	for group := max(r.secretGroup, 1); 2*group < len(indexes); group++ {
		if groupStart, groupEnd := indexes[2*group], indexes[2*group+1]; groupStart < groupEnd {
			finding.Secret = text[offset+groupStart : offset+groupEnd]
			break
		}
	}
	if r.minEntropy > 0 && computeEntropy(finding.Secret) <= r.minEntropy {
		return Finding{}, false
	}
	// The line is limited in length, so that many matches on one line take linear time.
	end = start + len(match)
	linePrefix := text[max(start-maxLineMargin, 0):start]
	lineSuffix, _, _ := strings.Cut(text[end:min(end+maxLineMargin, len(text))], "\n")
	line := linePrefix[strings.LastIndexByte(linePrefix, '\n')+1:] + text[start:end] + lineSuffix
	isAllowed := func(list allowlist) bool { return list.allowsFinding(finding, line) }
	return finding, !slices.ContainsFunc(r.allowlists, isAllowed) && !slices.ContainsFunc(globalAllowlists, isAllowed)
}

func (a allowlist) allowsFinding(finding Finding, line string) bool {
	target := finding.Secret
	switch a.target {
	case "match":
		target = finding.Match
	case "line":
		target = line
	}
	secret := strings.ToLower(finding.Secret)
	return slices.ContainsFunc(a.stopwords, func(word string) bool { return strings.Contains(secret, word) }) ||
		slices.ContainsFunc(a.patterns, func(pattern *lazyRegexp) bool { return pattern.compile().MatchString(target) })
}

// computeEntropy returns the Shannon entropy of text as gitleaks computes it: rune counts over the byte length.
func computeEntropy(text string) float64 {
	counts := map[rune]int{}
	for _, r := range text {
		counts[r]++
	}
	entropy := 0.0
	for _, count := range counts {
		frequency := float64(count) / float64(len(text))
		entropy -= frequency * math.Log2(frequency)
	}
	return entropy
}
