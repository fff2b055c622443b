// Package suggest finds the nearest valid word for a misspelled one.
package suggest

import (
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// maxWordLength limits the work for a word that is too long to be a misspelling.
const maxWordLength = 100

// FindNearest returns the choice that word is probably a misspelling of, or "" if there is none.
// That choice differs in at most a third of the letters, or only in their order.
func FindNearest(word string, choices []string) string {
	word = strings.ToLower(word[:min(len(word), maxWordLength)])
	nearest, minDistance := "", len(word)+2
	for _, choice := range choices {
		lowerChoice := strings.ToLower(choice)
		distance := levenshtein.ComputeDistance(word, lowerChoice)
		if distance < minDistance && (distance <= (len(word)+1)/3 || sortBytes(word) == sortBytes(lowerChoice)) {
			nearest, minDistance = choice, distance
		}
	}
	return nearest
}

func sortBytes(word string) string {
	letters := []byte(word)
	slices.Sort(letters)
	return string(letters)
}

// Hint returns `did you mean "x"?` for the choice nearest to word, or the list
// of choices if none is near.
func Hint(word string, choices []string) string {
	switch nearest := FindNearest(word, choices); {
	case nearest != "":
		return `did you mean "` + nearest + `"?`
	case len(choices) == 0:
		return "there are none"
	}
	return "use one of: " + strings.Join(choices, ", ")
}
