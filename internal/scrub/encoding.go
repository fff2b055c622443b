package scrub

import (
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"github.com/pirig/pirig/wire"
)

// An encodedText is a secret in base64 or hex.
type encodedText struct {
	text      string
	minLength int // the length of [MinLength] bytes in this encoding
}

// encodeSecret returns the texts that represent value inside base64 or hex, at any alignment.
func encodeSecret(value string) []encodedText {
	var encoded []encodedText
	for _, encoding := range []*base64.Encoding{base64.StdEncoding, base64.RawURLEncoding} {
		for alignment := range 3 {
			// The first characters also depend on the preceding bytes. The last ones depend on
			// the following bytes, and are kept so that they are replaced where value is last.
			text := encoding.EncodeToString(append(make([]byte, alignment), value...))
			encoded = append(encoded, encodedText{text[(alignment*8+5)/6:], MinLength * 8 / 6})
		}
	}
	contiguous := hex.EncodeToString([]byte(value))
	for _, e := range []encodedText{
		{contiguous, 2 * MinLength},
		{fmt.Sprintf("% x", value), 3*MinLength - 1},                            // od and hexdump -C
		{groupDigits(contiguous), 5*MinLength/2 - 1},                            // xxd
		{contiguous[:2] + " " + groupDigits(contiguous[2:]), 5 * MinLength / 2}, // xxd, at an odd offset
	} {
		encoded = append(encoded, e, encodedText{strings.ToUpper(e.text), e.minLength})
	}
	return encoded
}

// groupDigits inserts a space after every four hex digits.
func groupDigits(digits string) string {
	var groups []string
	for group := range slices.Chunk([]byte(digits), 4) {
		groups = append(groups, string(group))
	}
	return strings.Join(groups, " ")
}

// decodePercent decodes every valid %XX in text. escapeOffsets has the offset in decoded of each such byte.
func decodePercent(text string) (decoded string, escapeOffsets []int) {
	var output []byte
	rest := text
	for {
		before, after, found := strings.Cut(rest, "%")
		if !found {
			break
		}
		output = append(slices.Grow(output, len(rest)), before...)
		if extended, err := hex.AppendDecode(output, []byte(after[:min(len(after), 2)])); err == nil && after != "" {
			escapeOffsets = append(escapeOffsets, len(output))
			output, rest = extended, after[2:]
		} else {
			output, rest = append(output, '%'), after
		}
	}
	if escapeOffsets == nil {
		return text, nil
	}
	return string(append(output, rest...)), escapeOffsets
}

// getEncodedOffset maps an offset in a result of [decodePercent] to the offset in its argument.
func getEncodedOffset(offset int, escapeOffsets []int) int {
	escapeCount, _ := slices.BinarySearch(escapeOffsets, offset)
	return offset + escapeCount*len("XX")
}

// escapeJSON returns text as it is written inside a JSON string.
func escapeJSON(text string) string {
	quoted := wire.Quote(text)
	return quoted[1 : len(quoted)-1]
}
