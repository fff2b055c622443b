// Package transcript reads and writes recordings of a pi process.
//
// A transcript is JSONL: a header, then one entry a line in the order seen.
//
//	{"pirig":1,"pi":"1.11.0","argv":["--mode","rpc"]}
//	{"ms":402,"in":{"id":"1","type":"abort"}}
//	{"ms":403,"out":{"id":"1","type":"response","command":"abort","success":true}}
//	{"ms":404,"out":"a line that is not JSON\n"}
//	{"ms":404,"err":"text on stderr\n"}
//	{"ms":410,"eof":true}
//	{"ms":425,"exit":0}
//
// Every byte survives. A record is embedded as it was written; any other bytes
// are a string, in base64 if they are not UTF-8.
package transcript

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// Format is the version of the file format that this package writes.
const Format = 1

// Placeholders that the scrubber writes and that replay fills in again.
const (
	Home       = "/__HOME__"    // the home directory
	Cwd        = "/__CWD__"     // the working directory
	Install    = "/__PI__"      // the directory of pi's package; replay leaves it as it is
	HomeDashed = "--__HOME__--" // the home directory as pi spells it in a session directory's name
	CwdDashed  = "--__CWD__--"  // the working directory, likewise
	Secret     = "[__SECRET__]" // a removed secret; in a prompt it matches any text
)

// A Transcript is everything that one pi process read and wrote.
type Transcript struct {
	Header
	Entries []Entry
	// Path is the file that it came from, for messages.
	Path string
	// TruncatedLine is the number of a truncated last line that was skipped, or 0.
	TruncatedLine int
}

// A Header says what was recorded.
type Header struct {
	Pi     string   `json:"pi"`              // pi's version, or "" if it is not known
	Argv   []string `json:"argv"`            // pi's arguments, without the program
	Source string   `json:"source,omitzero"` // "" for a recording, else SourceFake or SourceImport
}

// Values of [Header.Source].
const (
	SourceFake   = "fake"
	SourceImport = "import"
)

// A Kind is what an entry records. It is the entry's key in the file.
type Kind string

// The kinds of entry.
const (
	In     Kind = "in"     // a line on pi's stdin
	Out    Kind = "out"    // a line on pi's stdout
	Err    Kind = "err"    // bytes on pi's stderr
	EOF    Kind = "eof"    // the end of pi's stdin
	Signal Kind = "signal" // a signal sent to pi
	Exit   Kind = "exit"   // the end of the process
	Note   Kind = "note"   // a remark in the fake's journal or in an import
)

// Topics of a [Note].
const (
	NoteFault    = "fault"       // a fault fired; Data is its specification
	NoteUnfired  = "never-fired" // a fault had not fired when the fake ended
	NoteArmed    = "armed"       // a fault was set when the fake started
	NoteFallback = "fallback"    // the fake made up what the fixture lacks
	NoteMismatch = "mismatch"    // the client did what the fixture does not allow
	NoteError    = "error"       // a setting or the fixture is invalid
	NoteTurns    = "turns"       // Data is how many turns the fixture expects to be used
	NoteTurn     = "turn"        // a turn of the fixture was used for the first time; Data is its file:line
	NoteWaiting  = "waiting"     // the fake waits at a gate; Data says for what
	NoteIdle     = "idle"        // the fake has played all that the last prompt asked for
	NoteEntry    = "entry"       // in an import, Data is the id of the session entry of the next message_end
	NoteChild    = "child"       // the fake started a process; Data is its id
)

// An Entry is one thing that happened.
type Entry struct {
	At   time.Duration // since the start; a file keeps whole milliseconds
	Kind Kind
	// Data is the line without its ending for In and Out; the bytes for Err; the
	// signal's name, such as "SIGTERM", for Signal and for an Exit by signal; and
	// the text of a Note.
	Data  string
	End   Ending // how an In or Out line ended
	Code  int    // the status of an Exit that no signal caused
	Topic string // what a Note is about
	Line  int    // where it stands in the file that it was read from
}

// An Ending is what followed a line.
type Ending uint8

// The endings of a line. The last two occur only at the end of a stream.
const (
	LF Ending = iota
	CRLF
	CR
	Unended
)

var endings = []string{LF: "\n", CRLF: "\r\n", CR: "\r", Unended: ""}

// String returns the ending's bytes.
func (e Ending) String() string { return endings[e] }

// NewLine returns the In or Out entry for a line as [wire.Reader.NextRaw] gives it.
func NewLine(kind Kind, at time.Duration, raw string) Entry {
	line := strings.TrimSuffix(strings.TrimSuffix(raw, "\n"), "\r")
	return Entry{At: at, Kind: kind, Data: line, End: Ending(slices.Index(endings, raw[len(line):]))}
}

// Raw returns the exact bytes of an In, Out or Err entry.
func (e Entry) Raw() string {
	if e.Kind.isLine() {
		return e.Data + e.End.String()
	}
	return e.Data
}

func (k Kind) isLine() bool { return k == In || k == Out }

// An Error is a fault at one line of a file.
type Error struct {
	Path string
	Line int
	Err  error
}

func (e *Error) Error() string { return fmt.Sprintf("%s:%d: %v", e.Path, e.Line, e.Err) }

func (e *Error) Unwrap() error { return e.Err }

// Warning describes a truncated last line, or is "".
func (t *Transcript) Warning() string {
	if t.TruncatedLine == 0 {
		return ""
	}
	return fmt.Sprintf("%s:%d: the last line is truncated and was skipped", t.Path, t.TruncatedLine)
}
