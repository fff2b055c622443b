package scrub

import (
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pirig/pirig/internal/pi/sessionfile"
	"github.com/pirig/pirig/internal/sys/lazyregexp"
	"github.com/pirig/pirig/transcript"
	"github.com/pirig/pirig/wire"
)

// A directory is one representation of a private directory.
type directory struct {
	text, replacement string
	matchesContext    func(before, after string) bool
	origin            *origin
}

var homePattern = lazyregexp.New(`^(/home/|/Users/|[A-Za-z]:\\Users\\)[^/\\]+`)

func (s *Scrubber) addDirectories() {
	s.addDirectory("the working directory", s.opts.Cwd, transcript.Cwd, transcript.CwdDashed)
	s.addDirectory("the home directory", s.opts.Env.GetHome(), transcript.Home, transcript.HomeDashed)
	// An imported session may come from another machine.
	s.addDirectory("the home directory", homePattern().FindString(s.opts.Cwd), transcript.Home, transcript.HomeDashed)
	s.addDirectory("pi's install directory", s.opts.InstallDir, transcript.Install, "")
}

func (s *Scrubber) addDirectory(description, path, placeholder, dashedPlaceholder string) {
	o := &origin{description: description}
	addUnique := func(d directory) {
		if !slices.ContainsFunc(s.directories, func(other directory) bool { return other.text == d.text }) {
			s.directories = append(s.directories, d)
		}
	}
	resolved, _ := filepath.EvalSymlinks(path)
	for _, path := range []string{path, resolved} {
		if path = filepath.Clean(path); path == filepath.Dir(path) || !strings.ContainsAny(path, `/\`) || strings.HasPrefix(path, "/__") {
			continue
		}
		for _, form := range []string{path, escapeJSON(path), filepath.ToSlash(path), (&url.URL{Path: filepath.ToSlash(path)}).EscapedPath()} {
			addUnique(directory{form, placeholder, isCompletePath, o})
		}
		if dashedPlaceholder != "" {
			addUnique(directory{sessionfile.EncodeDirectoryName(path), dashedPlaceholder, matchAnyContext, o})
		}
		if placeholder == transcript.Home { // the session directories of other projects
			addUnique(directory{toDashedPrefix(sessionfile.EncodeDirectoryName(path)), toDashedPrefix(dashedPlaceholder), isSessionDirectory, o})
		}
	}
}

// toDashedPrefix turns a dashed directory into the start of any dashed directory at or below it.
func toDashedPrefix(dashed string) string { return strings.TrimSuffix(dashed, "-") }

func (d *directory) appendEdits(edits []edit, text string) []edit {
	for end := 0; len(text)-end >= len(d.text); {
		i := strings.Index(text[end:], d.text)
		if i < 0 {
			break
		}
		start := end + i
		end = start + len(d.text)
		if d.matchesContext(text[:start], text[end:]) {
			edits = append(edits, edit{start, end, d.replacement, d.origin})
		}
	}
	return edits
}

func matchAnyContext(_, _ string) bool { return true }

func isCompletePath(before, after string) bool { return isPathStart(before) && isNameEnd(after) }

// isSessionDirectory distinguishes --root-project-- from a flag such as --root-path.
func isSessionDirectory(_, after string) bool {
	end := 0
	for end < min(len(after), 255) && isNameByte(after[end]) {
		end++
	}
	return strings.HasSuffix(after[:end], "--")
}

// The text that may directly precede an absolute path: an escape in quoted text, a
// colour, a flag such as -I, and a diff's a/ and b/.
var pathPrefixPattern = lazyregexp.New(`(\\[nrt]|\[[0-9;]*[mK]|(^|\s)-[A-Za-z]|(^|\s)[ab])$`)

func isPathStart(before string) bool {
	return before == "" || !isNameByte(before[len(before)-1]) || pathPrefixPattern().MatchString(before[max(len(before)-24, 0):])
}

func isNameEnd(after string) bool {
	after = strings.TrimLeft(after, ".") // the end of a sentence
	return after == "" || !isNameByte(after[0])
}

func isNameByte(c byte) bool {
	// Of the bytes beyond ASCII, those that lead Latin, Greek and Cyrillic letters.
	return isLower(c) || isUpper(c) || '0' <= c && c <= '9' || strings.IndexByte("._-~", c) >= 0 || 0xC3 <= c && c <= 0xD4
}

// Directories are the current values of the path placeholders.
type Directories struct{ Home, Cwd string }

// Restore fills in the placeholders for the home and the working directory in a
// line of JSON. A line without any is returned as it is, after one quick search.
func (f Directories) Restore(line string) string {
	if !HasDirectoryPlaceholder(line) {
		return line
	}
	if paths := f.Home + f.Cwd; escapeJSON(paths) == paths {
		return f.RestoreText(line)
	}
	// The arguments of a streamed tool call are JSON inside a JSON string.
	toolCall := wire.KindOf(line) == wire.ToolCallDelta
	var b strings.Builder
	copied := 0
	for t := range scanTokens(line) {
		if raw := line[t.start:t.end]; HasDirectoryPlaceholder(raw) {
			encode := escapeJSON
			if isPartialJSON(t.key) || toolCall && t.key == "delta" {
				encode = func(path string) string { return escapeJSON(escapeJSON(path)) }
			}
			b.WriteString(line[copied:t.start])
			b.WriteString(f.replacePlaceholders(raw, encode))
			copied = t.end
		}
	}
	return b.String() + line[copied:]
}

// RestoreText is [Directories.Restore] for plain text.
func (f Directories) RestoreText(text string) string {
	if !HasDirectoryPlaceholder(text) {
		return text
	}
	return f.replacePlaceholders(text, func(path string) string { return path })
}

func (f Directories) replacePlaceholders(text string, encode func(string) string) string {
	text = strings.ReplaceAll(text, transcript.CwdDashed, encode(sessionfile.EncodeDirectoryName(f.Cwd)))
	text = strings.ReplaceAll(text, toDashedPrefix(transcript.HomeDashed), encode(toDashedPrefix(sessionfile.EncodeDirectoryName(f.Home))))
	for _, pair := range [][2]string{{transcript.Cwd, f.Cwd}, {transcript.Home, f.Home}} {
		text = strings.ReplaceAll(text, pair[0]+"/", encode(strings.TrimSuffix(pair[1], "/"))+"/")
		text = strings.ReplaceAll(text, pair[0], encode(pair[1]))
	}
	return text
}

// HasDirectoryPlaceholder reports whether text has a placeholder that [Directories.Restore] fills in.
func HasDirectoryPlaceholder(text string) bool {
	// A search for one byte is many times faster than one for two, and prose has few of these.
	for i := strings.IndexByte(text, '_'); i >= 0; i = strings.IndexByte(text, '_') {
		if text = text[i:]; strings.HasPrefix(text, transcript.Cwd[1:]) || strings.HasPrefix(text, transcript.Home[1:]) {
			return true
		}
		text = text[1:]
	}
	return false
}
