package recorder

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/pirig/pirig/internal/pi/record"
	"github.com/pirig/pirig/internal/pi/sessionfile"
	"github.com/pirig/pirig/internal/scrub"
	"github.com/pirig/pirig/internal/sys/safefile"
	"github.com/pirig/pirig/internal/sys/textfile"
	"github.com/pirig/pirig/transcript"
	"github.com/pirig/pirig/wire"
)

// ImportOptions say what to import. Input and Output are required.
type ImportOptions struct {
	Input   string // one of pi's session files, or a log of its stdout in --mode json or --mode rpc
	Version string // the pi that wrote a log; "" means that it is inferred from the records
	Dir     string // pi's working directory, if the input does not contain it; "" means this process's

	Output   string // a name that ends in .gz is compressed
	Force    bool
	NoScrub  bool
	Patterns []*regexp.Regexp
}

// Imported says what [Import] wrote.
type Imported struct {
	Prompts int
	Summary string   // what was scrubbed, without the values
	Notes   []string // what had to be inferred or left out
}

// Import makes a transcript of a conversation that was not recorded. The
// client's commands are inferred from what pi answered. A session file holds only
// finished messages, so its events are built, as [wire.Newest] sends them.
func Import(o ImportOptions) (Imported, error) {
	text, err := textfile.Read(o.Input)
	if err != nil {
		return Imported{}, err
	}
	im := &importer{path: o.Input}
	if o.Version != "" {
		if im.version, err = wire.ParseVersion(o.Version); err != nil {
			return Imported{}, err
		}
	}
	t, err := im.convert(text)
	if err != nil {
		return Imported{}, err
	}
	if !o.NoScrub {
		dir, _ := filepath.Abs(o.Dir)
		s := scrub.New(scrub.Options{Env: os.Environ(), Cwd: cmp.Or(im.cwd, dir), Patterns: o.Patterns})
		t = s.Transcript(t)
		im.Summary = s.Summary()
	}
	return im.Imported, safefile.Write(o.Output, o.Force, t.Bytes())
}

type importer struct {
	Imported
	path    string
	version wire.Version
	cwd     string
}

func (im *importer) note(format string, args ...any) {
	im.Notes = append(im.Notes, fmt.Sprintf(format, args...))
}

func (im *importer) errorAt(line int, format string, args ...any) error {
	return &transcript.Error{Path: im.path, Line: line, Err: fmt.Errorf(format, args...)}
}

func (im *importer) convert(text string) (*transcript.Transcript, error) {
	lines, err := im.split(text)
	if err != nil {
		return nil, err
	}
	first := slices.IndexFunc(lines, func(e transcript.Entry) bool { return wire.IsRecord(e.Data) })
	if first >= 0 && gjson.Get(lines[first].Data, "pirig").Exists() {
		return nil, fmt.Errorf(`%s is a transcript already; "pirig scrub" scrubs it again`, im.path)
	}
	isSession := false
	if first >= 0 && wire.TypeOf(lines[first].Data) == wire.TypeSession {
		im.cwd = wire.StringAt(lines[first].Data, "cwd")
		lines = slices.Delete(lines, first, first+1)
		isSession = slices.ContainsFunc(lines, func(e transcript.Entry) bool {
			return wire.TypeOf(e.Data) == record.EntryMessage && wire.IsRecord(e.Data)
		})
	}
	if last := len(lines) - 1; isSession && im.version != (wire.Version{}) {
		return nil, errors.New("--pi-version applies only to logs: a session file is imported in the newest pi's format; pass --pi-version to the fake to replay it as another version")
	} else if isSession {
		im.version, lines = wire.Newest, im.convertSession(sessionfile.Parse(text))
	} else if last > 0 && lines[last].Data[0] == '{' && !wire.IsRecord(lines[last].Data) {
		im.note("%s:%d: the last line is truncated and was skipped", im.path, lines[last].Line)
		lines = lines[:last]
	}
	if !slices.ContainsFunc(lines, func(e transcript.Entry) bool {
		typ := wire.TypeOf(e.Data)
		return typ == wire.TypeAgentStart || typ == wire.TypeResponse
	}) {
		return nil, im.errorAt(1, "no conversation found: expected one of pi's session files, or its stdout in --mode json or --mode rpc, with one JSON object per line")
	}
	if i := slices.IndexFunc(lines, func(e transcript.Entry) bool { return record.GetRole(e.Data) == wire.RoleSystem }); i >= 0 && im.cwd == "" {
		section := wire.StringAt(lines[i].Data, "message.sections.cwd")
		im.cwd = strings.TrimSuffix(strings.TrimPrefix(section, "<cwd>\n"), "\n</cwd>")
	}
	if im.version == (wire.Version{}) {
		im.version = inferVersion(lines)
		im.note("the records match pi %s; override that with --pi-version", im.version)
	}
	header := transcript.Header{Pi: im.version.String(), Argv: []string{"--mode", "rpc"}, Source: transcript.SourceImport}
	return &transcript.Transcript{Header: header, Entries: im.addCommands(lines)}, nil
}

// split returns the lines that are not blank.
func (im *importer) split(text string) ([]transcript.Entry, error) {
	var lines []transcript.Entry
	number := 0
	for line := range strings.Lines(text) {
		number++
		if len(line) > wire.DefaultMaxLine {
			return nil, im.errorAt(number, "%w: the limit is %d bytes", wire.ErrLineTooLong, wire.DefaultMaxLine)
		}
		if err := wire.CheckDepth(line); err != nil {
			return nil, im.errorAt(number, "%w", err)
		}
		if line = strings.TrimSpace(line); line != "" {
			lines = append(lines, transcript.Entry{Kind: transcript.Out, Data: line, Line: number})
		}
	}
	return lines, nil
}

// inferVersion returns the oldest version with recordings that could have sent these records.
func inferVersion(lines []transcript.Entry) wire.Version {
	minVersion := wire.Oldest
	for _, e := range lines {
		has := func(path string) bool { return gjson.Get(e.Data, path).Exists() }
		since := wire.Oldest
		switch typ := wire.TypeOf(e.Data); {
		case typ == wire.TypeAgentSettled && has("aborted"):
			since = wire.SettledAborted.Since
		case typ == wire.TypeAgentSettled:
			since = wire.AgentSettled.Since
		case typ == wire.TypeResponse && has("data.disposition"):
			since = wire.Dispositions.Since
		case typ == wire.TypeMessageUpdate && !has("assistantMessageEvent.partial"):
			if since = wire.LeanUpdates.Since; has("usage") {
				since.Patch++ // later than the first lean version
			}
		case typ == wire.TypeMessageEnd && record.GetRole(e.Data) == wire.RoleSystem:
			since = wire.LeanUpdates.Since
			since.Patch++
		}
		if since.Compare(minVersion) > 0 {
			minVersion = since
		}
	}
	return wire.Golden[slices.IndexFunc(wire.Golden, func(v wire.Version) bool { return v.Compare(minVersion) >= 0 })]
}
