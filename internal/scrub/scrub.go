// Package scrub removes secrets, private paths and prompt text from transcripts and reports.
//
// A [Scrubber] first registers secrets: from pi's environment, arguments and
// files, and from every text that it receives. It then replaces each one wherever
// it occurs, so that all copies of a message stay equal. Every other byte is kept.
//
// The package does no work in initializers and links nothing large, because the fake uses it.
package scrub

import (
	"regexp"
	"slices"
	"strings"

	"github.com/pirig/pirig/internal/pi/config"
	"github.com/pirig/pirig/transcript"
)

// Options describe the process whose transcript is scrubbed.
type Options struct {
	Env        config.Environment // its environment, which also locates its home and pi's settings
	Args       []string           // its arguments
	Cwd        string             // its working directory
	InstallDir string             // the directory of pi's package, if known
	Patterns   []*regexp.Regexp   // additional secrets: the first group, or else the complete match
}

// A Finding describes one replaced value. It never contains the value.
type Finding struct {
	Description string
	Secret      bool // false for a path, a signature or prompt text
	Line        int  // the [transcript.Entry.Line] of its first occurrence
}

// A Scrubber scrubs one transcript. It is not safe for concurrent use.
type Scrubber struct {
	opts         Options
	secrets      secretSet
	directories  []directory
	files        []settingsFile
	inPrivateKey bool            // the last lines of plain text were inside a private key
	scannedLines lineCache       // the lines that gitleaks' rules have been applied to
	secretKeys   map[string]bool // see [Scrubber.isSecretKey]
	searches     searchCache

	line            int                // of the current entry
	assignedOrigins map[string]*origin // by value
	reported        map[*origin]bool
	findings        []Finding
}

// New returns a Scrubber with the secrets of the environment, the arguments and pi's settings registered.
func New(opts Options) *Scrubber {
	s := &Scrubber{opts: opts, secretKeys: map[string]bool{}, searches: searchCache{}, assignedOrigins: map[string]*origin{}, reported: map[*origin]bool{}}
	s.addDirectories()
	s.registerProcess()
	return s
}

// Text scrubs plain text, such as a message in a report.
func (s *Scrubber) Text(text string) string {
	s.registerText(text, false)
	return s.applyEdits(text, s.findEdits(text))
}

// Transcript returns a scrubbed copy of t. A secret that is detected in one
// entry is removed from all entries, including earlier ones.
func (s *Scrubber) Transcript(t *transcript.Transcript) *transcript.Transcript {
	s.registerArgs(t.Argv)
	scrubbed := *t
	for {
		scrubbed.Entries = make([]transcript.Entry, 0, len(t.Entries))
		scrubbed.Header = s.scrubHeader(t.Header)
		secretCount := s.secrets.count
		f := newFilter(s, func(e transcript.Entry) { scrubbed.Entries = append(scrubbed.Entries, e) })
		f.keepOrder = true
		for _, e := range t.Entries {
			f.pushEntry(e)
		}
		f.flushAll()
		if s.secrets.count == secretCount {
			return &scrubbed
		}
	}
}

func (s *Scrubber) scrubHeader(h transcript.Header) transcript.Header {
	s.line = 1
	h.Argv = slices.Clone(h.Argv)
	for i, arg := range h.Argv {
		if i > 0 && arg != "" && (h.Argv[i-1] == "--system-prompt" || h.Argv[i-1] == "--append-system-prompt") {
			h.Argv[i] = s.applyEdits(arg, []edit{{0, len(arg), "", &promptOrigin}})
		}
	}
	h.Argv = s.scrubArgs(h.Argv)
	return h
}

// scrubArgs returns a scrubbed copy of a command line, where a flag and its value can be separate arguments.
func (s *Scrubber) scrubArgs(args []string) []string {
	s.registerArgs(args)
	scrubbed := slices.Clone(args)
	for i, arg := range args {
		edits := s.findEdits(arg)
		if i > 0 && isFlagName(args[i-1]) && !strings.HasPrefix(arg, "-") && isSecretValue(args[i-1], arg) {
			edits = mergeEdits(append(edits, s.newAssignmentEdit(assignment{value: arg})))
		}
		scrubbed[i] = s.applyEdits(arg, edits)
	}
	return scrubbed
}

func isFlagName(arg string) bool {
	return strings.HasPrefix(arg, "--") && !strings.ContainsAny(arg, "= ")
}

// Findings lists what has been replaced so far, each value once.
func (s *Scrubber) Findings() []Finding { return s.findings }

// Summary describes in one line what has been replaced, without the values.
func (s *Scrubber) Summary() string {
	var descriptions []string
	for _, f := range s.findings {
		descriptions = append(descriptions, f.Description)
	}
	if len(descriptions) == 0 {
		return "nothing needed scrubbing"
	}
	slices.Sort(descriptions)
	return "scrubbed " + strings.Join(slices.Compact(descriptions), ", ")
}

// findEdits returns the edits that plain text needs, sorted and without overlaps.
func (s *Scrubber) findEdits(text string) []edit {
	search := s.searches.getSearch(text)
	if search != nil && search.editedAt == s.secrets.count+1 {
		return slices.Clone(search.edits)
	}
	edits := s.secrets.findEdits(text)
	for a := range findAssignments(text) {
		edits = append(edits, s.newAssignmentEdit(a))
	}
	for i := range s.directories {
		edits = s.directories[i].appendEdits(edits, text)
	}
	edits = mergeEdits(edits)
	if search != nil {
		search.edits, search.editedAt = slices.Clone(edits), s.secrets.count+1
	}
	return edits
}

// applyEdits returns the edited text, and adds a finding for each new origin.
func (s *Scrubber) applyEdits(text string, edits []edit) string {
	if len(edits) == 0 {
		return text
	}
	var edited strings.Builder
	copied := 0
	for _, e := range edits {
		edited.WriteString(text[copied:e.start])
		edited.WriteString(e.replacement)
		copied = e.end
		if !s.reported[e.origin] {
			s.reported[e.origin] = true
			s.findings = append(s.findings, Finding{e.origin.description, e.origin.isSecret, s.line})
		}
	}
	edited.WriteString(text[copied:])
	return edited.String()
}
