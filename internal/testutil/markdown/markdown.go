// Package markdown extracts the examples from a page of the manual, so that tests can run them.
package markdown

import (
	"os"
	"regexp"
	"testing"
)

// ReadPage returns the text of a page. An error ends the test.
func ReadPage(t testing.TB, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// ExtractCodeBlocks returns the content of each fenced code block of text that has the given language.
func ExtractCodeBlocks(text, language string) (blocks []string) {
	pattern := regexp.MustCompile("(?s)```" + regexp.QuoteMeta(language) + "\n(.*?)```")
	for _, match := range pattern.FindAllStringSubmatch(text, -1) {
		blocks = append(blocks, match[1])
	}
	return blocks
}
