package scrub

// A searchCache holds the results for the most recent long texts. Consecutive records repeat a text five times or more.
type searchCache map[string]*textSearch

// A textSearch is what a [Scrubber] has found in one text.
type textSearch struct {
	isRegistered bool
	edits        []edit
	editedAt     int // 1 + the number of secrets when edits was computed
}

const (
	minCachedLength = 1 << 10
	maxCachedTexts  = 8
)

// getSearch returns the entry for text, creating it if necessary. It returns nil if text is too short to be cached.
func (c searchCache) getSearch(text string) *textSearch {
	if len(text) < minCachedLength {
		return nil
	}
	search := c[text]
	if search == nil {
		if len(c) == maxCachedTexts {
			clear(c)
		}
		search = &textSearch{}
		c[text] = search
	}
	return search
}
