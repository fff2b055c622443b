package scrub

import (
	"net/url"
	"regexp"
	"strings"

	"github.com/pirig/pirig/internal/scrub/rules"
	"github.com/pirig/pirig/internal/sys/lazyregexp"
)

const (
	privateKeyMarker = "PRIVATE KEY"

	privateKeyDescription = "a private key"
	urlDescription        = "credentials in a URL"
	patternDescription    = "a match of your pattern"

	// maxContextLength is how many bytes before a secret identify its context.
	maxContextLength = 32
	// maxKeywordDistance is how far before a truncated secret a rule's keyword may be.
	maxKeywordDistance = 80
)

var (
	// The closing line is optional: "head" and an abort omit it.
	keyBodyPattern      = lazyregexp.New(privateKeyMarker + `(?: BLOCK)?-----((?:(?:\s*\n|\\n)[ \t]*[A-Za-z0-9+/=]{8,})+)`)
	keyLinePattern      = lazyregexp.New(`^[A-Za-z0-9+/=]+$`)
	userInfoPattern     = lazyregexp.New(`^([^/?#:]*)(?::([^/?#]*))?@`)
	queryPattern        = lazyregexp.New(`[?&#]([\w.-]+)=([^&#)\]]+)`)
	truncatedURLPattern = lazyregexp.New(`://[^/?#:@]*:([^/?#@]+)$`)
	lastWordPattern     = lazyregexp.New(`[\w+/.~-]+=*$`)
)

// registerText registers the secrets in text. truncated means that text was interrupted.
func (s *Scrubber) registerText(text string, truncated bool) {
	if len(text) < MinLength {
		return
	}
	if search := s.searches.getSearch(text); search != nil {
		if search.isRegistered && !truncated {
			return
		}
		search.isRegistered = true
	}
	s.registerURLs(text)
	for a := range findAssignments(text) {
		s.registerInferred(assignedDescription, a.value)
		// The other words may be a remark on the secret, which can then occur without them.
		if firstWord, _, ok := strings.Cut(a.value, " "); ok && !isExpression(firstWord) {
			s.registerInferred(assignedDescription, strings.TrimRight(firstWord, ".,"))
		}
	}
	if strings.Contains(text, privateKeyMarker) {
		s.registerMatches(privateKeyDescription, keyBodyPattern(), text)
	}
	for _, pattern := range s.opts.Patterns {
		s.registerMatches(patternDescription, pattern, text)
	}
	for _, finding := range rules.FindSecrets(s.scannedLines.addLines(text)) {
		s.registerFinding(finding)
	}
	if truncated {
		s.registerTruncatedSuffix(text)
	}
}

// registerInferred registers a value that the text around it marks as a secret.
// An ordinary word or identifier is not replaced in other text, except where it is encoded.
func (s *Scrubber) registerInferred(description, value string) {
	if isOrdinary(value) && !isPassphrase(value) {
		s.secrets.addEncoded(description, value)
	} else {
		s.secrets.addSecret(description, value)
	}
}

func (s *Scrubber) registerFinding(finding rules.Finding) {
	description, value := "a secret ("+finding.RuleID+")", finding.Secret
	if finding.RuleID == "kubernetes-secret-yaml" { // its secret is a complete "name: value"
		value = value[strings.LastIndexAny(value, " \t\n:")+1:]
	}
	value = strings.Trim(value, `"'`)
	context, _, _ := strings.CutLast(finding.Match, value)
	switch {
	case context == "" || len(value) >= MinLength && !isOrdinary(value):
		s.secrets.addSecret(description, value)
	case finding.RuleID != "generic-api-key" && !isTemplate(value): // findAssignments evaluates the name in a generic finding
		s.secrets.addInContext(description, context[max(len(context)-maxContextLength, 0):], value)
	}
}

// registerTruncatedSuffix registers the end of an interrupted text, if it can be the start of a secret.
func (s *Scrubber) registerTruncatedSuffix(text string) {
	s.secrets.addTruncatedPrefix(text)
	word := text[strings.LastIndexAny(text, " \t\r\n")+1:]
	if match := truncatedURLPattern().FindStringSubmatch(word); match != nil {
		s.registerInferred(urlDescription, match[1])
	}
	for _, pattern := range s.opts.Patterns {
		if prefix, _ := pattern.LiteralPrefix(); prefix != "" && !pattern.MatchString(word) {
			if _, rest, ok := strings.Cut(word, prefix); ok {
				s.secrets.addSecret(patternDescription, rest)
			}
		}
	}
	// A rule cannot match a partial key, so its keyword is enough.
	suffix := lastWordPattern().FindString(word[max(len(word)-maxValueLength, 0):])
	if !isOrdinary(suffix) && rules.ContainsKeyword(text[max(len(text)-len(suffix)-maxKeywordDistance, 0):]) {
		s.secrets.addSecret("a secret (interrupted)", suffix)
	}
}

// registerMatches registers the first group of each match, or else the complete match.
func (s *Scrubber) registerMatches(description string, pattern *regexp.Regexp, text string) {
	for _, groups := range pattern.FindAllStringSubmatch(text, -1) {
		if len(groups) > 1 && groups[1] != "" {
			groups = groups[1:]
		}
		s.secrets.addSecret(description, groups[0])
	}
}

// registerLines is [Scrubber.registerText] for text that arrives line by line, as a private key on stderr can.
func (s *Scrubber) registerLines(text string, truncated bool) {
	s.registerText(text, truncated)
	for line := range strings.Lines(text) {
		if strings.Contains(line, privateKeyMarker) {
			s.inPrivateKey = strings.Contains(line, "-----BEGIN") && !strings.Contains(line, "-----END")
		} else if s.inPrivateKey && keyLinePattern().MatchString(strings.TrimSpace(line)) {
			s.secrets.addSecret(privateKeyDescription, line)
		}
	}
}

func (s *Scrubber) registerURLs(text string) {
	_, text, _ = strings.Cut(text, "://")
	for address := range strings.SplitSeq(text, "://") {
		if end := strings.IndexAny(address, " \t\r\n\"'`<>\\"); end >= 0 {
			address = address[:end]
		}
		if strings.ContainsAny(address, "@=") {
			s.registerURL(address)
		}
	}
}

// registerURL registers the credentials in a URL without its scheme.
func (s *Scrubber) registerURL(address string) {
	var values []string
	if groups := userInfoPattern().FindStringSubmatch(address); groups != nil {
		switch user, password := groups[1], groups[2]; {
		case password == "" || password == "x-oauth-basic":
			if hasRandomPart(user) {
				values = append(values, user)
			}
		case isTemplate(password):
		case len(password) < MinLength || user == password || isOrdinary(password):
			// Without the user name, this password would match ordinary text.
			s.secrets.addInContext(urlDescription, "://", user+":"+password)
			values = append(values, user+":"+password)
		default:
			values = append(values, password)
		}
	}
	for _, groups := range queryPattern().FindAllStringSubmatch(address, -1) {
		if name := strings.ToLower(groups[1]); name == "sig" || strings.HasSuffix(name, "signature") || IsSecretName(groups[1]) {
			values = append(values, groups[2])
		}
	}
	for _, value := range values {
		if isTemplate(value) {
			continue
		}
		s.registerInferred(urlDescription, value)
		if decoded, err := url.PathUnescape(value); err == nil {
			s.registerInferred(urlDescription, decoded)
		}
	}
}
