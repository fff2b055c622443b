package textfile_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pirig/pirig/internal/sys/textfile"
)

func readLines(t *testing.T, content string) ([]string, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "list.txt")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return textfile.ReadLines(path)
}

func TestReadLinesAcceptsEveryLineEndingAndByteOrderMark(t *testing.T) {
	expected := []string{"a", "", "é"}
	for _, content := range []string{"a\n\né", "a\r\n\r\né", "a\r\ré", "\ufeffa\r\r\né", "\xff\xfea\x00\r\x00\r\x00\xe9\x00"} {
		actual, err := readLines(t, content)
		if !slices.Equal(actual, expected) {
			t.Errorf("%q: expected %q, actual %q, error %v", content, expected, actual, err)
		}
	}
}

func TestReadLinesRejectsInvalidUTF8(t *testing.T) {
	for _, content := range []string{"é\r\xe9", "\ufeffa\n\xe9b", strings.Repeat("é", 9000) + "\n\xe9b"} {
		_, err := readLines(t, content)
		if err == nil || !strings.Contains(err.Error(), "list.txt:2: byte 0xE9 is not valid UTF-8") {
			t.Errorf("%.20q: actual error %v", content, err)
		}
	}
}
