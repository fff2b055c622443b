package scrub

import (
	"slices"
	"strings"

	"github.com/pirig/pirig/internal/sys/lazyregexp"
)

// This file distinguishes ordinary words and identifiers from generated values.

// shortWords are the acronyms and two-letter words that are common in camelCase identifiers.
const shortWords = "AI|API|At|AWS|By|Db|Ex|HTTP|ID|Id|In|Is|JSON|JWT|Me|OAuth|Of|On|Or|SSH|TLS|To|UI|URL"

var (
	alphanumericPattern = lazyregexp.New(`[\pL\pN]+`)
	labelPattern        = lazyregexp.New(`^[a-z]{2,20}[0-9]{0,2}$`)
	wordPattern         = lazyregexp.New(`^([a-z]{1,20}|[A-Z]{1,12}|[a-z]*([A-Z][a-z]{2,})+)?[0-9]{0,4}$`)
	camelCasePattern    = lazyregexp.New(`^([A-Z]?[a-z]{2,}|` + shortWords + `)([A-Z][a-z]{2,}|` + shortWords + `)+$`)
	singleCasePattern   = lazyregexp.New(`^([A-Z]?[a-z]{0,15}|[A-Z]{1,15})$`)
)

// findRandomPart returns the range of value outside which there are only labels,
// such as "sk-proj-". It is empty for a passphrase, whose words are not secret individually.
func findRandomPart(value string) (start, end int) {
	start = len(value)
	randomLength := 0
	for _, indexes := range alphanumericPattern().FindAllStringIndex(value, -1) {
		run := value[indexes[0]:indexes[1]]
		if !labelPattern().MatchString(run) {
			start, end = min(start, indexes[0]), indexes[1]
		}
		if !wordPattern().MatchString(run) && !camelCasePattern().MatchString(run) {
			randomLength += len(run)
		}
	}
	if randomLength < MinLength {
		return 0, 0
	}
	return start, end
}

func hasRandomPart(value string) bool {
	_, end := findRandomPart(value)
	return end > 0
}

// isOrdinary reports whether value is a word, an identifier, a path or a phrase,
// which may occur in text that has no relation to a secret.
func isOrdinary(value string) bool {
	runs := strings.FieldsFunc(value, func(r rune) bool { return strings.ContainsRune("_-./ ", r) })
	rarePairCount, letterCount := 0, 0
	for _, run := range runs {
		word := strings.TrimRight(run, "0123456789")
		if digitCount := len(run) - len(word); digitCount > 2 || digitCount > 0 && len(runs) == 1 {
			return false
		}
		if singleCasePattern().MatchString(word) {
			rarePairCount += countRarePairs(strings.ToLower(word))
		} else if !camelCasePattern().MatchString(word) {
			return false
		}
		letterCount += len(word)
	}
	return letterCount > 0 && rarePairCount <= 1+letterCount/24
}

// isPassphrase reports whether value has three or more words between spaces or hyphens, and is no placeholder such as "your-api-key".
func isPassphrase(value string) bool {
	return strings.Count(value, " ")+strings.Count(value, "-") >= 2 && !slices.ContainsFunc(splitWords(value), isSecretWord)
}

// isSingleWord reports whether value is one ordinary word.
func isSingleWord(value string) bool {
	return singleCasePattern().MatchString(value) && countRarePairs(strings.ToLower(value)) <= 1
}

// commonSuccessors lists, for each letter, the letters that follow it in at least
// 3 of the 5,000 words that recur in the comments of Go's standard library.
var commonSuccessors = [26]string{
	"bcdfgiklmnprstuvwxyz", "abcdeijlorstuy", "aceghiklopqrstuy", "acdegijlmnorstuvy", "abcdefghijklmnopqrstuvwxy",
	"adefiloprstuy", "aceghilmnorstuvy", "aeilmnorstuy", "abcdefgklmnopqrstvxz", "aeosu", "aegimnpsuy", "abcdefgiklnopstuvy",
	"abcdeiklmnopstu", "abcdefghijklmnopqrstuvwyz", "abcdefgiklmnoprstuvwx", "acdeghilmoprstuy", "u", "abcdefghiklmnoprstuvwy",
	"acdefhiklmnopstuwy", "acdefghilmnoprstuwyz", "abcdefgilmnoprstxz", "aeio", "aehilnors", "acehipt", "ceilmnopstw", "aeioyz",
}

// countRarePairs counts the adjacent letters of a lower-case ASCII word that are not in [commonSuccessors].
func countRarePairs(word string) int {
	count := 0
	for i := 1; i < len(word); i++ {
		if strings.IndexByte(commonSuccessors[word[i-1]-'a'], word[i]) < 0 {
			count++
		}
	}
	return count
}

// splitWords splits API_KEY, api-key and apiKey into the same lower-case words.
func splitWords(name string) []string {
	var spaced []byte
	for i := range len(name) {
		if i > 0 && isLower(name[i-1]) && isUpper(name[i]) {
			spaced = append(spaced, ' ')
		}
		spaced = append(spaced, name[i])
	}
	return strings.FieldsFunc(strings.ToLower(string(spaced)), func(r rune) bool { return r < 'a' || r > 'z' })
}

func isLower(c byte) bool { return 'a' <= c && c <= 'z' }

func isUpper(c byte) bool { return 'A' <= c && c <= 'Z' }
