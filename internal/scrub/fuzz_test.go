package scrub_test

import (
	"strings"
	"testing"

	"github.com/pirig/pirig/internal/scrub"
	"github.com/pirig/pirig/wire"
)

// FuzzScrub checks that whatever the lines, none is lost, records stay records, and the secret goes.
func FuzzScrub(f *testing.F) {
	f.Add(strings.Join([]string{formatUpdate(key[:9], key[:9]), formatUpdate(key[9:]+" /home/ada", key), messageEnd}, "\n"))
	f.Add(`{"type":"message_update","assistantMessageEvent":{"type":"toolcall_delta","delta":"{\"a\":\"\\ud83d\\u00` + key + `\\"},"partialArgs":"{\"` + key + `"}`)
	f.Add(`{"role":"system","sections":{"a":"b"},"args":{"password":"p\"\\ssw0rd"}}` + "\nhttp://a:bcdefghijk@h A_TOKEN='x y z 12345'")
	f.Add(strings.Join([]string{formatUpdate(key[:9], prefixes[1]+key[:9]), formatUpdate(key[9:], prefixes[1]+key), messageEnd}, "\n"))
	f.Fuzz(func(t *testing.T, text string) {
		lines := strings.Split(text, "\n")
		actual := getLines(scrub.New(scrub.Options{Env: []string{"HOME=/home/ada", "A_KEY=" + key}}).Transcript(newTranscript(lines...)))
		if len(actual) != len(lines) {
			t.Fatalf("%d lines became %d", len(lines), len(actual))
		}
		for i, line := range actual {
			if wire.IsRecord(lines[i]) && !wire.IsRecord(line) || strings.Contains(line, key) {
				t.Fatalf("%q became %q", lines[i], line)
			}
		}
	})
}
