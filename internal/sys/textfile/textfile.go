// Package textfile reads text files, with or without a byte order mark or gzip compression.
package textfile

import (
	"bufio"
	"compress/gzip"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Read returns the text of a file, without its byte order mark. A name that ends in .gz is decompressed.
func Read(path string) (string, error) {
	file, err := OpenShared(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	var text strings.Builder
	if info, err := file.Stat(); err == nil {
		text.Grow(int(info.Size()))
	}
	// A small file gets a small buffer, because each new page of memory delays the start of the fake.
	var source io.Reader = bufio.NewReaderSize(file, min(text.Cap()/8, 128<<10))
	if strings.HasSuffix(path, ".gz") {
		source, err = gzip.NewReader(source)
		if err != nil {
			return "", fmt.Errorf("%s: %w", path, err)
		}
	}
	if _, err := io.CopyBuffer(&text, transform.NewReader(source, unicode.BOMOverride(transform.Nop)), make([]byte, 4<<10)); err != nil {
		return "", fmt.Errorf("%s: %w", path, err)
	}
	return text.String(), nil
}

// ReadLines returns the lines of a UTF-8 file without their endings, which are LF, CRLF or CR.
func ReadLines(path string) ([]string, error) {
	text, err := Read(path)
	if err != nil {
		return nil, err
	}
	text = NormalizeNewlines(text)
	if line, err := ValidateUTF8(text); err != nil {
		return nil, fmt.Errorf("%s:%d: %w", path, line, err)
	}
	return strings.Split(text, "\n"), nil
}

// NormalizeNewlines replaces CRLF and CR with LF.
func NormalizeNewlines(text string) string {
	return strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n")
}

// ValidateUTF8 returns an error and the line number for the first byte of text that is not valid UTF-8.
func ValidateUTF8(text string) (line int, err error) {
	if utf8.ValidString(text) {
		return 0, nil
	}
	_, offset, _ := transform.String(encoding.UTF8Validator, text)
	return 1 + strings.Count(text[:offset], "\n"), fmt.Errorf("byte 0x%02X is not valid UTF-8; save the file as UTF-8", text[offset])
}
