package wire_test

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	_ "github.com/pirig/pirig/internal/testutil/fixedseed"
	"github.com/pirig/pirig/wire"
)

// chunks gives its data in chunks of the listed sizes, repeatedly.
type chunks struct {
	data  []byte
	sizes []byte
	reads int
}

func (c *chunks) Read(p []byte) (int, error) {
	if len(c.data) == 0 {
		return 0, io.EOF
	}
	if len(c.sizes) > 0 {
		p = p[:min(len(p), 1+int(c.sizes[c.reads%len(c.sizes)]))]
	}
	n := copy(p, c.data)
	c.data, c.reads = c.data[n:], c.reads+1
	return n, nil
}

func readAll(next func() ([]byte, error)) (lines []string, err error) {
	for {
		line, err := next()
		if err != nil {
			return lines, err
		}
		lines = append(lines, string(line))
	}
}

// checkFraming compares a Reader with a model that has all the bytes at once.
func checkFraming(t rapid.TB, data, sizes []byte, limit int) {
	var expected []string
	expectedErr := io.EOF
	for line := range bytes.Lines(data) {
		if limit > 0 && len(bytes.TrimSuffix(line, []byte("\n"))) > limit {
			expectedErr = wire.ErrLineTooLong
			break
		}
		expected = append(expected, string(line))
	}
	for _, src := range []io.Reader{&chunks{data: data, sizes: sizes}, iotest.DataErrReader(&chunks{data: data, sizes: sizes})} {
		r := wire.NewReader(src, limit)
		actual, err := readAll(r.NextRaw)
		if diff := cmp.Diff(expected, actual); diff != "" || !errors.Is(err, expectedErr) {
			t.Fatalf("error %v, expected %v; lines (-expected +actual):\n%s", err, expectedErr, diff)
		}
		if _, err := r.NextRaw(); !errors.Is(err, expectedErr) {
			t.Fatalf("the error was not final: then came %v", err)
		}
	}
}

func TestAnyChunkingOfAnyBytesFramesTheSame(t *testing.T) {
	fragment := rapid.OneOf(
		rapid.SampledFrom([]string{"\n", "\n", "\r", "\r\n", "\u2028", "\u2029", "😀", "\xff", "{}", strings.Repeat("x", 70_000)}),
		rapid.String())
	rapid.Check(t, func(t *rapid.T) {
		data := strings.Join(rapid.SliceOf(fragment).Draw(t, "fragments"), "")
		limit := rapid.OneOf(rapid.Just(0), rapid.IntRange(1, 40), rapid.IntRange(69_999, 70_001)).Draw(t, "limit")
		checkFraming(t, []byte(data), rapid.SliceOf(rapid.Byte()).Draw(t, "sizes"), limit)
	})
}

func FuzzFraming(f *testing.F) {
	f.Add([]byte("{}\r\n\u2028\r\n\nlast\r"), []byte{0, 3}, uint8(0))
	f.Add([]byte("1234\n12345\n"), []byte{1}, uint8(4))
	f.Fuzz(func(t *testing.T, data, sizes []byte, limit uint8) { checkFraming(t, data, sizes, int(limit)) })
}

func TestOnlyLFEndsALine(t *testing.T) {
	actual, _ := readAll(wire.NewReader(strings.NewReader("a\u2028b\u2029\nc\rd\r\n\ne\r\r\nlast\r"), 0).Next)
	if diff := cmp.Diff([]string{"a\u2028b\u2029", "c\rd", "", "e\r", "last"}, actual); diff != "" {
		t.Error(diff)
	}
}

// endless is a line that never ends. It counts what is taken from it.
type endless int

func (e *endless) Read(p []byte) (int, error) {
	clear(p)
	*e += endless(len(p))
	return len(p), nil
}

func TestALongLineIsRefusedWithoutReadingTheRest(t *testing.T) {
	const limit = 1 << 20
	var src endless
	_, err := wire.NewReader(&src, limit).Next()
	if !errors.Is(err, wire.ErrLineTooLong) || !strings.Contains(err.Error(), "1048576") || src > limit+1 {
		t.Errorf("after %d bytes: %v", src, err)
	}
}

func TestWhatCameBeforeAReadErrorIsDelivered(t *testing.T) {
	broken := errors.New("broken")
	actual, err := readAll(wire.NewReader(io.MultiReader(strings.NewReader("a\nb"), iotest.ErrReader(broken)), 0).Next)
	if !errors.Is(err, broken) || !cmp.Equal(actual, []string{"a", "b"}) {
		t.Errorf("actual %q, %v", actual, err)
	}
}

func TestReadyReportsWhetherACompleteLineIsBuffered(t *testing.T) {
	r := wire.NewReader(strings.NewReader("a\nb\nc"), 0)
	for i, expected := range []bool{false, true, false, false} {
		if r.Ready() != expected {
			t.Errorf("after %d lines Ready is %t", i, !expected)
		}
		_, _ = r.Next()
	}
}

func TestDepthCountsNestingOutsideStrings(t *testing.T) {
	nested := func(n int) string { return strings.Repeat("[", n) + strings.Repeat("]", n) }
	for name, c := range map[string]struct {
		line     string
		expected error
	}{
		"at the limit":           {nested(wire.MaxDepth), nil},
		"above it":               {nested(wire.MaxDepth + 1), wire.ErrTooDeep},
		"never closed":           {strings.Repeat(`{"a":`, 1e6), wire.ErrTooDeep},
		"wide":                   {"[" + strings.Repeat("{},", 1e5) + "{}]", nil},
		"in a string":            {`"\"` + nested(1e5) + `"`, nil},
		"after an escaped slash": {`"\\"` + nested(1e5), wire.ErrTooDeep},
		"after extra closers":    {strings.Repeat("]", 1e5) + nested(1e4), wire.ErrTooDeep},
	} {
		if err := wire.CheckDepth(c.line); !errors.Is(err, c.expected) {
			t.Errorf("%s: actual %v, expected %v", name, err, c.expected)
		}
	}
}
