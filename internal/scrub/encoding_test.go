package scrub_test

import (
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pirig/pirig/internal/scrub"
	"github.com/pirig/pirig/wire"
)

const password = "p@ss w0rd!9xQ"

func TestPercentAndHexEncodedSecretsAreReplaced(t *testing.T) {
	assertScrubbed(t, scrub.Options{Env: []string{"DB_PASSWORD=" + password, "A_SECRET=grüne Äpfel 100%25+"}},
		"a=«p%40ss%20w0rd!9xQ»&b=«p%40ss+w0rd%219xQ»&c=«p@ss%20w0rd!9xQ»&d=50%&e=%zz%4",
		"«%70%40%73%73%20%77%30%72%64%21%39%78%51» «p%2540ss%2520w0rd!9xQ»",
		"«gr%c3%bcne+%C3%84pfel+100%2525%2b»",
		fmt.Sprintf("00«%x»ff «%[1]X» «% [1]x»", password),
		"00000000: «7040 7373 2077 3072 6421 3978 51»0a\n00000010: 3d«70 4073 7320 7730 7264 2139 7851»",
		"commit "+hex.EncodeToString([]byte("p@ss word")),
	)
}

func TestBase64EncodedSecretsAreReplacedAtEveryAlignment(t *testing.T) {
	for _, secret := range []string{password, "hunter22", "???>>>~~~?>~1", "correct horse battery"} {
		for _, encoding := range []*base64.Encoding{base64.StdEncoding, base64.RawURLEncoding} {
			for prefixLength := range 6 {
				for _, suffix := range []string{"", "\n", " and more text"} {
					encoded := encoding.EncodeToString([]byte("admin:"[:prefixLength] + secret + suffix))
					actual := scrub.New(scrub.Options{Env: []string{"DB_PASSWORD=" + secret}}).Text(encoded)
					before, after, found := strings.Cut(actual, placeholder)
					// A character at either end also encodes bits of the adjacent byte.
					if !found || len(before) > (prefixLength*8+5)/6 || len(strings.TrimRight(after, "=")) > (len(suffix)*8+5)/6+1 {
						t.Errorf("%q after %d bytes: %q became %q", secret, prefixLength, encoded, actual)
					}
				}
			}
		}
	}
}

func TestAnEncodedCopyIsRemovedWhenItsSecretIsDetectedLater(t *testing.T) {
	writer, path := createWriter(t, scrub.New(scrub.Options{}))
	writeLines(t, writer, base64.StdEncoding.EncodeToString([]byte(key)), "API_TOKEN="+key)
	if diff := cmp.Diff([]string{placeholder, "API_TOKEN=" + placeholder}, readLines(t, path)); diff != "" {
		t.Error(diff)
	}
}

func TestANumericSecretInToolArgumentsBecomesAString(t *testing.T) {
	formatCall := func(delta, partial, arguments string) string {
		return `{"type":"message_update","assistantMessageEvent":{"type":"toolcall_delta","contentIndex":0,"delta":` + wire.Quote(delta) +
			`},"message":{"arguments":` + arguments + `,"partialArgs":` + wire.Quote(partial) + `,"timestamp":4815162342}}`
	}
	quoted := wire.Quote(placeholder)
	actual := getLines(scrub.New(scrub.Options{Env: []string{"PIN_SECRET=4815162342"}}).Transcript(newTranscript(
		formatCall(`{"pin":4815`, `{"pin":4815`, `{"pin":4815}`),
		formatCall(`162342,"n":4815}`, `{"pin":4815162342,"n":4815}`, `{"pin":4815162342,"n":4815}`),
		messageEnd,
		`{"type":"tool_execution_start","args":{"pins":[1, -4815162342.5]}}`,
	)))
	expected := []string{
		formatCall(`{"pin":`+quoted, `{"pin":`+quoted, `{"pin":`+quoted+`}`),
		formatCall(`,"n":4815}`, `{"pin":`+quoted+`,"n":4815}`, `{"pin":`+quoted+`,"n":4815}`),
		messageEnd,
		`{"type":"tool_execution_start","args":{"pins":[1, ` + quoted + `]}}`,
	}
	if diff := cmp.Diff(expected, actual); diff != "" {
		t.Error(diff)
	}
}
