package transcript_test

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	_ "github.com/pirig/pirig/internal/testutil/fixedseed"
	"github.com/pirig/pirig/transcript"
	"github.com/pirig/pirig/wire"
)

const header = `{"pirig":1,"pi":"1.11.0","argv":["--mode","rpc"]}` + "\n"

var sameContent = cmp.Options{
	cmpopts.EquateEmpty(),
	cmpopts.IgnoreFields(transcript.Entry{}, "Line"),
	cmpopts.IgnoreFields(transcript.Transcript{}, "Path"),
}

var (
	awkwardValue = rapid.SampledFrom([]string{"1.0", "1E+2", "-0", "12345678901234567890", `"\ud83d"`, "\"\u2028<&\"", `"\u0041\/"`, "\"\xff\"", `{ "z":1, "a":2, "z":3 }`, "[\r]"})
	anyBytes     = rapid.Map(rapid.SliceOf(rapid.OneOf(rapid.String(), awkwardValue,
		rapid.SampledFrom([]string{"\n", "\r", "\xed\xa0\xbd", "\xc3", "{", "}", `},"in":{`}))), func(s []string) string { return strings.Join(s, "") })
	anyLine = rapid.OneOf(anyBytes, rapid.Custom(func(t *rapid.T) string {
		pad := rapid.SampledFrom([]string{"", "", " "})
		return pad.Draw(t, "front") + `{"type":` + awkwardValue.Draw(t, "type") + `,"a":` + awkwardValue.Draw(t, "a") + "}" + pad.Draw(t, "back")
	}))
	anyEntry = rapid.Custom(func(t *rapid.T) transcript.Entry {
		e := transcript.Entry{At: time.Duration(rapid.Int64Range(0, 1<<42).Draw(t, "ms")) * time.Millisecond}
		switch e.Kind = rapid.SampledFrom([]transcript.Kind{"in", "out", "out", "err", "eof", "signal", "exit", "note"}).Draw(t, "kind"); e.Kind {
		case transcript.In, transcript.Out:
			line := strings.ReplaceAll(anyLine.Draw(t, "line"), "\n", "")
			return transcript.NewLine(e.Kind, e.At, line+rapid.SampledFrom([]string{"\n", "\n", "\r\n", "\r", ""}).Draw(t, "eol"))
		case transcript.Err:
			e.Data = anyBytes.Draw(t, "stderr")
		case transcript.Signal:
			e.Data = "SIGTERM"
		case transcript.Exit:
			if e.Code = rapid.IntRange(-1, 255).Draw(t, "code"); e.Code == 9 {
				e.Code, e.Data = 0, "SIGKILL"
			}
		case transcript.Note:
			e.Topic, e.Data = transcript.NoteFault, rapid.String().Draw(t, "text")
		}
		return e
	})
	anyTranscript = rapid.Custom(func(t *rapid.T) *transcript.Transcript {
		return &transcript.Transcript{
			Header: transcript.Header{
				Pi:     rapid.SampledFrom([]string{"", "1.11.0"}).Draw(t, "pi"),
				Argv:   rapid.SliceOf(rapid.String()).Draw(t, "argv"),
				Source: rapid.SampledFrom([]string{"", transcript.SourceFake}).Draw(t, "source"),
			},
			Entries: rapid.SliceOf(anyEntry).Draw(t, "entries"),
		}
	})
)

func checkRoundTrip(t rapid.TB, expected *transcript.Transcript) {
	data := expected.Bytes()
	for line := range bytes.Lines(data) {
		if !utf8.Valid(line) || !json.Valid(line) {
			t.Fatalf("other tools cannot read the line %q", line)
		}
	}
	actual, err := transcript.Parse("t", string(data))
	if err != nil {
		t.Fatalf("%v in %q", err, data)
	}
	if diff := cmp.Diff(expected, actual, sameContent); diff != "" {
		t.Fatalf("(-written +read):\n%s", diff)
	}
}

func TestATranscriptRoundTripsExactly(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) { checkRoundTrip(t, anyTranscript.Draw(t, "transcript")) })
}

func TestAFileCutAnywhereKeepsItsCompleteLines(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		complete := anyTranscript.Draw(t, "transcript")
		data := string(complete.Bytes())
		cut := rapid.IntRange(strings.IndexByte(data, '\n'), len(data)).Draw(t, "cut")
		actual, err := transcript.Parse("t", data[:cut])
		if err != nil {
			t.Fatal(err)
		}
		lines := strings.Count(data[:min(cut+1, len(data))], "\n")
		complete.Entries = complete.Entries[:lines-1]
		if data[cut-1] != '\n' && data[cut] != '\n' {
			complete.TruncatedLine = lines + 1
		}
		if diff := cmp.Diff(complete, actual, sameContent); diff != "" {
			t.Fatal(diff)
		}
	})
}

// FuzzStream records any bytes as stdout and stderr, and reads them back.
func FuzzStream(f *testing.F) {
	f.Add("{\"b\":1.0,\"a\":\"\\ud83d\u2028\"}\r\nbanner\xff\n {}\n{}\r")
	f.Fuzz(func(t *testing.T, stream string) {
		tr := &transcript.Transcript{Entries: []transcript.Entry{{Kind: transcript.Err, Data: stream}}}
		for line := range strings.Lines(stream) {
			e := transcript.NewLine(transcript.Out, 0, line)
			if e.Raw() != line {
				t.Fatalf("%q became %q", line, e.Raw())
			}
			tr.Entries = append(tr.Entries, e)
		}
		checkRoundTrip(t, tr)
	})
}

// FuzzParse checks that a file is refused with its line, or else can be written and read again.
func FuzzParse(f *testing.F) {
	f.Add(header + sample)
	f.Add(header + `{"ms":1,"note":"fault","text":"retry"}` + "\n" + `{"out":"/w==","base64":true}` + "\n" + `{"in":{},"eol":"\r\n","ms":2}`)
	f.Fuzz(func(t *testing.T, text string) {
		tr, err := transcript.Parse("t", text)
		if err != nil {
			if e, ok := errors.AsType[*transcript.Error](err); !ok || e.Line < 1 {
				t.Fatalf("no line in %v", err)
			}
			return
		}
		again, err := transcript.Parse("t", string(tr.Bytes()))
		if err != nil || again.TruncatedLine != 0 || len(again.Entries) != len(tr.Entries) {
			t.Fatalf("%q does not read back: %v", tr.Bytes(), err)
		}
		for i, e := range tr.Entries {
			if actual := again.Entries[i]; actual.Kind != e.Kind || actual.At != e.At.Truncate(time.Millisecond) || e.Kind == transcript.Out && actual.Raw() != e.Raw() {
				t.Fatalf("%+v read back as %+v", e, actual)
			}
		}
	})
}

const sample = `{"ms":1,"in":{"type":"prompt","message":"é"}}
{"ms":2,"out":{"type":"agent_start"}}
{"ms":3,"err":"oops\n"}
{"ms":4,"eof":true}
{"ms":5,"exit":0}
`

func TestFilesAsPeopleSaveThemReadTheSame(t *testing.T) {
	clean := header + sample
	expected, err := transcript.Parse("t", clean)
	if err != nil {
		t.Fatal(err)
	}
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	var zipped bytes.Buffer
	zw := gzip.NewWriter(&zipped)
	_, _ = zw.Write([]byte(clean))
	_ = zw.Close()
	for name, text := range map[string]string{
		"crlf":          strings.ReplaceAll(clean, "\n", "\r\n"),
		"bom":           "\uFEFF" + clean,
		"utf16":         utf16,
		"blank-lines":   "\n" + strings.ReplaceAll(clean, "\n", "\n \n"),
		"no-last-lf":    strings.TrimSpace(clean),
		"keys-in-order": strings.NewReplacer(`"ms":2,"out":{"type":"agent_start"}`, `"out": {"type":"agent_start"}, "ms": 2`, `"pirig":1,"pi":"1.11.0"`, `"pi":"1.11.0","pirig":1`).Replace(clean),
		"zipped.gz":     zipped.String(),
	} {
		path := filepath.Join(t.TempDir(), name)
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		actual, err := transcript.ReadFile(path)
		if diff := cmp.Diff(expected, actual, sameContent); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
}

func TestADamagedArchiveIsNamedAsTheCause(t *testing.T) {
	var zipped bytes.Buffer
	zw, _ := gzip.NewWriterLevel(&zipped, gzip.NoCompression)
	_, _ = zw.Write([]byte(header + sample))
	_ = zw.Close()
	for expected, data := range map[error][]byte{
		io.ErrUnexpectedEOF: zipped.Bytes()[:30],
		gzip.ErrChecksum:    bytes.Replace(zipped.Bytes(), []byte(`"out"`), []byte(`"ouT"`), 1),
	} {
		path := filepath.Join(t.TempDir(), "t.jsonl.gz")
		if err := os.WriteFile(path, data, 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := transcript.ReadFile(path); !errors.Is(err, expected) {
			t.Errorf("actual %v, expected %v", err, expected)
		}
	}
}

func TestFaultsNameTheLineAndTheCause(t *testing.T) {
	for _, c := range [][2]string{
		{"", "t:1: not a transcript"},
		{"\n" + `{"type":"session"}`, "t:2: not a transcript"},
		{`{"pirig":2}`, "t:1: the transcript has format 2"},
		{header + "<<<<<<< HEAD", "t:2: not a JSON object"},
		{header + `{"ms":1,"out":{` + "\n" + sample, "t:2: not a JSON object"},
		{header + `{"ms":1,"otu":{}}`, `t:2: unknown key "otu"`},
		{header + `{"ms":1,"out":{},"in":{}}`, `t:2: the entry has both "out" and "in"`},
		{header + `{"ms":1}`, "t:2: the entry has none of"},
		{header + `{"ms":"1","eof":true}`, `t:2: invalid "ms" "1": expected the number`},
		{header + `{"ms":1e300,"eof":true}`, `t:2: invalid "ms" 1e300`},
		{header + `{"ms":-1,"eof":true}`, `t:2: invalid "ms" -1`},
		{header + `{"out":[]}`, `t:2: invalid "out" []: expected an object or a string`},
		{header + `{"out":{},"eol":"x"}`, `t:2: invalid "eol" "x": expected one of`},
		{header + `{"out":{},"eol":1}`, `t:2: invalid "eol" 1: expected one of`},
		{header + `{"out":{},"text":"x"}`, `t:2: "text" is valid only in a "note"`},
		{header + `{"err":"!","base64":true}`, "t:2: illegal base64"},
		{header + `{"out":` + strings.Repeat("[", 1e6), "t:2: JSON is nested too deeply"},
	} {
		if _, err := transcript.Parse("t", c[0]); err == nil || !strings.HasPrefix(err.Error(), c[1]) {
			t.Errorf("%.90q\n actual: %v\nexpected: %s", c[0], err, c[1])
		}
	}
}

func TestRecordsAtAndAboveTheDepthLimitRoundTrip(t *testing.T) {
	for _, depth := range []int{wire.MaxDepth, wire.MaxDepth + 1} {
		line := strings.Repeat(`{"a":`, depth) + "1" + strings.Repeat("}", depth)
		checkRoundTrip(t, &transcript.Transcript{Entries: []transcript.Entry{{Kind: transcript.Out, Data: line}}})
	}
}
