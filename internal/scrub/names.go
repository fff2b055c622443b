package scrub

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pirig/pirig/internal/sys/lazyregexp"
)

// A nameKind says which values are secret under the name of a variable, a flag or a key.
type nameKind int

const (
	neutralName  nameKind = iota // none, as for PRIMARY_KEY and AUTH_PROVIDER
	weakName                     // generated values, as for STRIPE_KEY and API_KEY_STAGING
	tokenName                    // values that are not words, as for token, which a parser also has
	secretName                   // all values, as for API_KEY
	passwordName                 // all values, which are often words
)

// IsSecretName reports whether a variable, flag or key with this name can hold a secret.
func IsSecretName(name string) bool { return classifyName(name) != neutralName }

// classifyName decides mainly by the last word of name, which says what the value is.
func classifyName(name string) nameKind {
	words := splitWords(name)
	if len(words) == 0 || words[0] == "git" && slices.Contains(words, "config") { // GIT_CONFIG_KEY_0 names a setting
		return neutralName
	}
	last, qualifier := words[len(words)-1], ""
	if len(words) > 1 {
		qualifier = words[len(words)-2]
	}
	switch last {
	case "file", "path", "dir", "sock", "name", "type", "mode", "method", "host", "endpoint", "tokens", "user", "username",
		"provider", "backend", "strategy", "scheme", "algorithm", "domain", "issuer", "audience", "realm", "region", "scope", "scopes",
		"prefix", "field", "column", "format", "length", "size", "count", "limit", "ttl", "timeout", "expiry", "enabled", "policy", "version":
		return neutralName
	case "url", "uri":
		if !slices.Contains(words, "webhook") {
			return neutralName
		}
	case "pwd":
		if qualifier == "" {
			return neutralName
		}
		return passwordName
	case "pass", "pw":
		if qualifier != "" && isUpperCase(name) {
			return passwordName
		}
	case "key", "keys":
		switch qualifier {
		case "api", "secret", "access", "private":
			if last == "key" {
				return secretName
			}
		case "primary":
			if len(words) == 2 { // COSMOS_PRIMARY_KEY is a credential
				return neutralName
			}
		case "foreign", "cache", "sort", "partition", "unique", "public", "idempotency", "routing", "object", "row", "lookup", "translation":
			return neutralName
		}
	}
	switch {
	case hasAnySuffix(last, "password", "passwd", "passphrase"):
		return passwordName
	case hasAnySuffix(last, "secret", "apikey", "accesskey", "secretkey", "privatekey"):
		return secretName
	case last == "token" && (isUpperCase(name) || slices.Contains([]string{"api", "access", "auth", "refresh", "bearer"}, qualifier)):
		return secretName
	case last == "token" && qualifier == "":
		return tokenName
	case slices.ContainsFunc(words, isSecretWord):
		return weakName
	}
	return neutralName
}

func isSecretWord(word string) bool {
	switch word {
	case "key", "keys", "pass", "pw", "pat", "auth", "authorization", "bearer", "jwt", "dsn", "cookie", "creds", "webhook":
		return true
	}
	return hasAnySuffix(word, "token", "secret", "secrets", "password", "passwd", "passphrase", "credential", "credentials",
		"apikey", "accesskey", "secretkey", "privatekey")
}

func hasAnySuffix(word string, suffixes ...string) bool {
	return slices.ContainsFunc(suffixes, func(suffix string) bool { return strings.HasSuffix(word, suffix) })
}

func isUpperCase(name string) bool { return name == strings.ToUpper(name) }

var (
	// templatePattern matches a value that only refers to a secret, or stands for one.
	templatePattern = lazyregexp.New(`^(\$([A-Z_][A-Z0-9_]*|[A-Za-z_]+|\d)$|\$?\{|\$\(|<[\w -]+>?$|%(\w|\w+%)$|/__|[^\pL\pN]*$)`)
	// nonSecretPattern matches literals and type names.
	nonSecretPattern = lazyregexp.New(`^(?i:true|false|yes|no|on|off|null|nil|none|undefined|required|optional|any|bool|boolean|bytes|int|number|str|string|text|-?\d{1,3})$`)
)

func isTemplate(value string) bool { return templatePattern().MatchString(value) }

// isSecretValue reports whether value, assigned to name, is a secret.
func isSecretValue(name, value string) bool {
	kind := classifyName(name)
	if kind == neutralName || isTemplate(value) || hasPlaceholder(value) || nonSecretPattern().MatchString(value) || isFilePath(value) {
		return false
	}
	switch {
	case kind == tokenName:
		return !isExpression(value)
	case kind != weakName:
		return true
	case isUpperCase(name) && name != "PASS" || strings.HasPrefix(name, "--"): // go test prints "PASS: TestName"
		return len(value) >= MinLength && !isOrdinary(value)
	}
	// In code and in records, a "key" is usually an index: {"statusKey": "a1b2c3d4e5"}.
	isCredential := slices.ContainsFunc(splitWords(name), func(word string) bool {
		return word == "api" || isSecretWord(word) && word != "key" && word != "keys"
	})
	return isCredential && name != "PASS" && hasRandomPart(value) && strings.Count(value, " ") <= 1
}

// isFilePath reports whether value is the location of a secret.
func isFilePath(value string) bool {
	if relative := strings.TrimLeft(value, ".~"); strings.HasPrefix(relative, "/") && isOrdinary(relative) {
		return true
	}
	if !filepath.IsAbs(value) {
		return false
	}
	_, err := os.Stat(value)
	return err == nil
}

// trimScheme removes the scheme from the value of an Authorization header.
func trimScheme(value string) string {
	if scheme, token, ok := strings.Cut(value, " "); ok && slices.Contains([]string{"bearer", "basic", "token"}, strings.ToLower(scheme)) {
		return token
	}
	return value
}
