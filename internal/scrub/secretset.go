package scrub

import (
	"encoding/binary"
	"net/url"
	"strings"
	"unicode/utf8"

	"github.com/pirig/pirig/transcript"
)

// MinLength is the length of the shortest value that is replaced outside its
// assignment, and of the shortest fragment of a secret that is detected.
const MinLength = 8

// A secretSet finds registered secrets in every supported encoding, and fragments
// of [MinLength] bytes of their random parts: tools truncate, terminals wrap and streams stop anywhere.
type secretSet struct {
	count     int                // grows whenever the set does
	origins   map[string]*origin // by value
	literals  map[string]*origin // the values that are replaced as plain text, also escaped
	grams     map[uint64][]occurrence
	gramsSeen *[1 << hashBits / 8]byte // a bit for each hash of a key of grams
}

const (
	hashBits = 18
	// maxOccurrences bounds the work for a gram that many secrets share, such as the header of a JWT.
	maxOccurrences = 16
	// maxPercentDepth is how many nested percent-encodings are decoded.
	maxPercentDepth = 3
)

// An occurrence is the position of a gram, which is [MinLength] bytes, in a representation of a secret.
type occurrence struct {
	text          string
	offset        int
	minLength     int // of a match that counts
	contextLength int // the start of text that is matched but not replaced
	origin        *origin
}

// addSecret registers value as plain text and in every encoding.
func (set *secretSet) addSecret(description, value string) {
	value = strings.Clone(strings.TrimSpace(value)) // a substring would keep its record in memory
	o := set.addEncoded(description, value)
	if o == nil || set.literals[value] != nil {
		return
	}
	set.count++
	isRandom := hasRandomPart(value)
	for _, text := range []string{value, escapeJSON(value), escapeJSON(escapeJSON(value)), strings.ReplaceAll(value, " ", "+"), url.QueryEscape(value)} {
		if set.literals[text] != nil {
			continue
		}
		set.literals[text] = o
		set.addOccurrence(occurrence{text: text, minLength: len(text), origin: o})
		if isRandom {
			start, end := findRandomPart(text)
			for i := max(start-MinLength/2, 0); i+MinLength <= min(end+MinLength/2, len(text)); i++ {
				set.addOccurrence(occurrence{text: text, offset: i, minLength: MinLength, origin: o})
			}
		}
	}
}

// addEncoded registers value in base64 and hex only. It returns nil if value cannot be a secret.
func (set *secretSet) addEncoded(description, value string) *origin {
	if utf8.RuneCountInString(value) < MinLength || hasPlaceholder(value) {
		return nil
	}
	o, isNew := set.addOrigin(description, value)
	if isNew {
		for _, e := range encodeSecret(value) {
			// With this stride, every fragment of e.minLength bytes contains an indexed gram.
			for i := 0; i+MinLength <= len(e.text); i += e.minLength - MinLength + 1 {
				set.addOccurrence(occurrence{text: e.text, offset: i, minLength: e.minLength, origin: o})
			}
		}
	}
	return o
}

// addInContext registers a value that is replaced only directly after context.
func (set *secretSet) addInContext(description, context, value string) {
	text := context + value
	if len(text) < MinLength || value == "" || hasPlaceholder(value) {
		return
	}
	if o, isNew := set.addOrigin(description, text); isNew {
		set.addOccurrence(occurrence{text: text, minLength: len(text), contextLength: len(context), origin: o})
	}
}

func (set *secretSet) addOrigin(description, value string) (o *origin, isNew bool) {
	if o := set.origins[value]; o != nil {
		return o, false
	}
	if set.origins == nil {
		set.origins, set.literals, set.grams = map[string]*origin{}, map[string]*origin{}, map[uint64][]occurrence{}
		set.gramsSeen = new([1 << hashBits / 8]byte)
	}
	o = &origin{description, true}
	set.origins[strings.Clone(value)] = o
	set.count++
	return o, true
}

func (set *secretSet) addOccurrence(o occurrence) {
	gram := readGram(o.text, o.offset)
	if len(set.grams[gram]) >= maxOccurrences && o.minLength < len(o.text) {
		return
	}
	set.grams[gram] = append(set.grams[gram], o)
	hash := hashGram(gram)
	set.gramsSeen[hash/8] |= 1 << (hash % 8)
}

// addTruncatedPrefix registers the prefix of a registered secret, if text ends in one.
func (set *secretSet) addTruncatedPrefix(text string) {
	for literal, o := range set.literals {
		for length := min(len(literal)-1, len(text)); length >= MinLength; length-- {
			if prefix := literal[:length]; strings.HasSuffix(text, prefix) && !isSingleWord(prefix) {
				defer set.addSecret(o.description, prefix) // after the iteration
				break
			}
		}
	}
}

func readGram(text string, offset int) uint64 {
	return binary.LittleEndian.Uint64([]byte(text[offset : offset+MinLength]))
}

func hashGram(gram uint64) uint64 { return gram * 0x9E3779B97F4A7C15 >> (64 - hashBits) }

// findEdits returns an edit for each secret in text. They are not sorted, and can overlap.
func (set *secretSet) findEdits(text string) []edit {
	if set.count == 0 {
		return nil
	}
	return set.findPercentEncoded(text, maxPercentDepth)
}

// findPercentEncoded searches text, and then its percent-decoded form: encoders differ in which characters they escape.
func (set *secretSet) findPercentEncoded(text string, remainingDepth int) []edit {
	edits := set.findLiterals(text)
	if remainingDepth == 0 {
		return edits
	}
	if decoded, escapeOffsets := decodePercent(text); escapeOffsets != nil {
		for _, e := range set.findPercentEncoded(decoded, remainingDepth-1) {
			e.start, e.end = getEncodedOffset(e.start, escapeOffsets), getEncodedOffset(e.end, escapeOffsets)
			edits = append(edits, e)
		}
	}
	return edits
}

func (set *secretSet) findLiterals(text string) []edit {
	var edits []edit
	for i := 0; i+MinLength <= len(text); i++ {
		gram := readGram(text, i)
		if hash := hashGram(gram); set.gramsSeen[hash/8]&(1<<(hash%8)) == 0 {
			continue
		}
		var longest edit
		for _, o := range set.grams[gram] {
			if e := o.extendMatch(text, i); e.end-e.start > longest.end-longest.start {
				longest = e
			}
		}
		if longest.origin != nil {
			edits = append(edits, longest)
			i = max(i, longest.end-MinLength)
		}
	}
	return edits
}

// extendMatch extends the gram at text[index:] as far as it equals the secret. It returns the zero edit if the match does not count.
func (o occurrence) extendMatch(text string, index int) edit {
	start, end, shift := index, index+MinLength, o.offset-index
	for start > 0 && start+shift > 0 && text[start-1] == o.text[start+shift-1] {
		start--
	}
	for end < len(text) && end+shift < len(o.text) && text[end] == o.text[end+shift] {
		end++
	}
	if length := end - start; length < o.minLength || length < len(o.text) && isSingleWord(text[start:end]) {
		return edit{}
	}
	start += o.contextLength
	for start > 0 && !utf8.RuneStart(text[start]) {
		start--
	}
	for end < len(text) && !utf8.RuneStart(text[end]) {
		end++
	}
	return edit{start, end, transcript.Secret, o.origin}
}

func hasPlaceholder(text string) bool {
	return strings.Contains(text, strings.Trim(transcript.Secret, "[]"))
}
