package transcript_test

import (
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/pirig/pirig/transcript"
)

func TestReaderYieldsEntriesBeforeTheSourceEnds(t *testing.T) {
	readErr := errors.New("read failed")
	reader, err := transcript.NewReader("t", io.MultiReader(strings.NewReader(header+sample), iotest.ErrReader(readErr)))
	if err != nil || reader.Header.Pi != "1.11.0" {
		t.Fatalf("NewReader = %+v, %v", reader, err)
	}
	for entry, err := range reader.Entries() {
		if err != nil || entry.Kind == transcript.Err {
			break
		}
	}
	var actual []string
	for entry, err := range reader.Entries() {
		if err != nil {
			actual = append(actual, err.Error())
		} else {
			actual = append(actual, string(entry.Kind))
		}
	}
	if diff := cmp.Diff([]string{"eof", "exit", "t: read failed"}, actual); diff != "" {
		t.Errorf("entries after the break (-expected +actual):\n%s", diff)
	}
	if _, err := reader.Next(); !errors.Is(err, readErr) {
		t.Errorf("Next after an error = %v, expected %v", err, readErr)
	}
}

// A space after the opening brace makes the reader use its general parser.
func TestOutputRecordsParseTheSameWithAndWithoutWhiteSpace(t *testing.T) {
	milliseconds := rapid.SampledFrom([]string{"0", "7", "4294967296", "1.5", "-1", "+1", "", `"1"`})
	rapid.Check(t, func(t *rapid.T) {
		members := `"ms":` + milliseconds.Draw(t, "ms") + `,"out":` + strings.ReplaceAll(anyLine.Draw(t, "line"), "\n", "") + "}\n"
		actual, actualErr := transcript.Parse("t", header+"{"+members)
		expected, expectedErr := transcript.Parse("t", header+"{ "+members)
		if diff := cmp.Diff(expected, actual); diff != "" || (actualErr == nil) != (expectedErr == nil) {
			t.Fatalf("error %v, expected %v; (-expected +actual):\n%s", actualErr, expectedErr, diff)
		}
	})
}
