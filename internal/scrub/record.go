package scrub

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/pirig/pirig/transcript"
	"github.com/pirig/pirig/wire"
)

var (
	promptOrigin    = origin{description: "system prompt text"}
	signatureOrigin = origin{description: "provider signatures"}
)

// registerJSON registers the secrets in the strings of a JSON text. If truncated is set,
// the streamed ones among them were interrupted.
func (s *Scrubber) registerJSON(text string, truncated bool) {
	for t := range scanTokens(text) {
		if t.end-t.start < MinLength || t.isProtocol(text) || isSignature(t.key) && !t.isData {
			continue
		}
		value := t.decodeValue(text)
		if t.key == "data" && t.end-t.start > 1024 && !strings.ContainsAny(value, " \n\"':") {
			continue // an image
		}
		if a, ok := s.findSecretMember(t, value); ok {
			s.registerInferred("the value of a key named like a secret", a.value)
		}
		if isPartialJSON(t.key) {
			s.registerArguments(value, truncated)
		} else {
			s.registerText(value, truncated && (t.end == len(text) || isStreamed(t.key) && !t.isData))
		}
	}
}

// findSecretMember returns the value of t, without a scheme, if its key marks it as a secret.
func (s *Scrubber) findSecretMember(t token, value string) (assignment, bool) {
	if !s.isSecretKey(t.key) {
		return assignment{}, false
	}
	secret := trimScheme(value)
	return assignment{secret, len(value) - len(secret)}, isSecretValue(t.key, secret)
}

// isSecretKey is [IsSecretName] with a cache: records repeat a few dozen keys.
func (s *Scrubber) isSecretKey(key string) bool {
	const maxCachedKeys = 1 << 10
	isSecret, isCached := s.secretKeys[key]
	if !isCached {
		isSecret = IsSecretName(key)
		if len(s.secretKeys) < maxCachedKeys && len(key) <= maxNameLength {
			s.secretKeys[strings.Clone(key)] = isSecret
		}
	}
	return isSecret
}

func isStreamed(key string) bool { return key == "text" || key == "thinking" }

func isSignature(key string) bool {
	return key == "thinkingSignature" || key == "textSignature" || key == "thoughtSignature"
}

// A tokenEditor returns the edits for the decoded value of a token of a JSON text.
type tokenEditor func(t token, text string) []edit

// findValueEdits is the [tokenEditor] for a value that is not part of a span.
func (s *Scrubber) findValueEdits(t token, text string) []edit {
	if isPartialJSON(t.key) {
		return s.findArgumentEdits(t.decodeValue(text), s.findValueEdits)
	}
	value := t.decodeValue(text)
	edits := s.findEdits(value)
	if a, ok := s.findSecretMember(t, value); ok {
		edits = mergeEdits(append(edits, s.newAssignmentEdit(a)))
	}
	if t.isNumber && len(edits) > 0 { // only a string can hold the placeholder
		return []edit{{0, len(value), wire.Quote(transcript.Secret), edits[0].origin}}
	}
	return edits
}

// findJSONEdits returns the edits that the tokens of a JSON text need.
func findJSONEdits(text string, editToken tokenEditor) []edit {
	var edits []edit
	for t := range scanTokens(text) {
		switch raw := text[t.start:t.end]; {
		case raw == "" || t.isProtocol(text):
		case isSignature(t.key) && !t.isData && !strings.HasPrefix(raw, "reasoning"):
			// With OpenAI-compatible providers the "signature" is only the name of a field.
			edits = append(edits, edit{t.start, t.end, "", &signatureOrigin})
		default:
			edits = t.appendEncodedEdits(edits, text, editToken(t, text))
		}
	}
	return edits
}

// removeSystemPrompt blanks the text of every system message in a record. It takes
// one pass, because get_tree nests messages as deep as the session is long.
func (s *Scrubber) removeSystemPrompt(record string) string {
	if !strings.Contains(record, `"system"`) {
		return record
	}
	var edits []edit
	for t := range scanTokens(record) {
		if t.key != "role" || t.isData || record[t.start:t.end] != wire.RoleSystem {
			continue
		}
		message := gjson.Get(record[t.parent:], "..0").Raw // the first value alone
		for name, value := range gjson.Parse(message).All() {
			offset := t.parent + value.Index
			for t := range scanTokens(value.Raw) {
				if !t.isKey && !t.isNumber && t.end > t.start && isProse(name.Str, t.key) {
					edits = append(edits, edit{offset + t.start, offset + t.end, "", &promptOrigin})
				}
			}
		}
	}
	return s.applyEdits(record, mergeEdits(edits))
}

// isProse reports whether a string under this key, in this member of a system message, is prose.
func isProse(memberName, key string) bool {
	switch memberName {
	case "content":
		return key != "type"
	case "sections":
		return key != "cwd"
	}
	return key == "description"
}
