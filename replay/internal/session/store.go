package session

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/pirig/pirig/internal/pi/js"
	"github.com/pirig/pirig/internal/pi/record"
	"github.com/pirig/pirig/internal/pi/sessionfile"
	"github.com/pirig/pirig/internal/sys/textfile"
	"github.com/pirig/pirig/replay/internal/stamp"
	"github.com/pirig/pirig/wire"
)

// A Store creates, finds and opens sessions.
type Store struct {
	Version wire.Version
	Stamp   *stamp.Source
	Cwd     string
	// Root has one directory of sessions for each working directory. Directory, if set, is used instead of those.
	Root, Directory string
	// RelativeDirectory is Directory as it was given, if that is a relative path. pi reports new files under that path.
	RelativeDirectory string
	// CopyDirectory receives the copies of files that pi wrote, and LockDirectory the locks of seeded sessions.
	CopyDirectory, LockDirectory string
	// IsInMemory means that new sessions have no file.
	IsInMemory bool
	// IsScratch means that a seeded process may overwrite the file of one that has ended.
	IsScratch bool
	// Fail receives the error for a file that cannot be written, and must not return.
	Fail func(error)
}

func (st *Store) checkWrite(err error) {
	if err != nil {
		st.Fail(fmt.Errorf("cannot write the session file: %w", err))
	}
}

func (st *Store) getDirectory(cwd string) string {
	return cmp.Or(st.Directory, filepath.Join(st.Root, sessionfile.EncodeDirectoryName(cwd)))
}

// ResolvePath makes path absolute, relative to the working directory.
func (st *Store) ResolvePath(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(st.Cwd, path)
}

// Create starts a session. Its id is generated if id is "". parentFile may be "".
func (st *Store) Create(cwd, id, parentFile string) *Session {
	s := &Session{store: st, byID: map[string]*Entry{}, Cwd: cwd}
	for {
		s.ID = cmp.Or(id, st.Stamp.NewSessionID())
		header := record.SessionHeader{Version: sessionfile.FormatVersion, ID: s.ID, Timestamp: st.Stamp.FormatNow(), Cwd: cwd, ParentSession: parentFile}
		s.Header = record.EncodeEvent(wire.TypeSession, header)
		if st.IsInMemory {
			return s
		}
		s.File = filepath.Join(st.getDirectory(cwd), sessionfile.FormatFileName(header.Timestamp, s.ID))
		s.hasRelativePath = st.RelativeDirectory != ""
		if !st.Stamp.IsSeeded || s.reserveFile() {
			return s
		}
	}
}

// Read reads a session file without writing anything. isOwnFile means that the fake wrote all of it.
func (st *Store) Read(path string) (s *Session, isOwnFile bool, err error) {
	text, err := textfile.Read(path)
	if err != nil {
		return nil, false, err
	} else if text == "" {
		return nil, false, errEmptyFile
	}
	contents := sessionfile.Parse(text)
	if !contents.HasHeader() {
		return nil, false, js.Error("Session file is not a valid pi session: " + path)
	}
	s = &Session{
		store: st, byID: map[string]*Entry{}, File: path, file: file{exists: true, entryCount: len(contents.Entries)},
		Header: string(contents.Header.Raw), ID: contents.Header.ID, Cwd: cmp.Or(contents.Header.Get("cwd").Str, st.Cwd),
	}
	s.loadEntries(contents.Entries)
	isOwnFile = !contents.IsMigrated && len(contents.SkippedLines) == 0 && strings.HasSuffix(text, ownLineEnding) &&
		strings.Count(text, ownLineEnding) == strings.Count(text, "\n")
	return s, isOwnFile, nil
}

var errEmptyFile = errors.New("the session file is empty")

func (s *Session) loadEntries(entries []sessionfile.Entry) {
	for _, e := range entries {
		s.addToIndex(newEntry(e, s.store.Version))
	}
	for _, e := range sessionfile.FindBranch(s.Entries) {
		s.addToBranch(e)
	}
}

// ForkFile starts a session in the working directory that has every entry of a file. id is as in [Store.Create].
func (st *Store) ForkFile(path, id string) (*Session, error) {
	text, _ := textfile.Read(path) // pi has one error for a file that is missing, empty or invalid
	contents := sessionfile.Parse(text)
	if !contents.HasHeader() {
		return nil, js.Error("Cannot fork: source session file is empty or invalid: " + path)
	}
	s := st.Create(st.Cwd, id, path)
	s.loadEntries(contents.Entries)
	s.flush()
	return s, nil
}

// A MissingCwdError is pi's error for a session whose working directory does not exist.
type MissingCwdError string

func (e MissingCwdError) Error() string { return string(e) }

// Open opens a session file to continue it. A missing or empty file starts a new session at that path.
func (st *Store) Open(path string) (*Session, error) {
	path = st.ResolvePath(path)
	s, isOwnFile, err := st.Read(path)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, errEmptyFile) {
		s = st.Create(st.Cwd, "", "")
		s.File, s.hasRelativePath = path, false
		if errors.Is(err, errEmptyFile) {
			s.flush()
		}
		return s, nil
	} else if err != nil {
		return nil, err
	}
	if _, err := os.Stat(s.Cwd); err != nil {
		return nil, MissingCwdError("Stored session working directory does not exist: " + s.Cwd + "\nSession file: " + path + "\nCurrent working directory: " + st.Cwd)
	}
	if !isOwnFile {
		// Each copy has its own directory, so that it can keep the file's name.
		st.checkWrite(os.MkdirAll(st.CopyDirectory, 0o700))
		directory, err := os.MkdirTemp(st.CopyDirectory, "")
		st.checkWrite(err)
		s.File, s.file = filepath.Join(directory, filepath.Base(path)), file{}
		s.flush()
	}
	return s, nil
}

// IsLocal reports whether a session belongs to the working directory.
func (st *Store) IsLocal(f sessionfile.File) bool {
	return filepath.Dir(f.Path) == st.getDirectory(st.Cwd) && (st.Directory == "" || f.Cwd == st.Cwd)
}

// FindMostRecent returns the working directory's most recently modified session.
func (st *Store) FindMostRecent() (sessionfile.File, bool) {
	return sessionfile.FindFile(sessionfile.SortByModTime(sessionfile.ListFiles(st.getDirectory(st.Cwd))), "", st.IsLocal)
}

// FindByID returns the working directory's session with this id.
func (st *Store) FindByID(id string) (sessionfile.File, bool) {
	return sessionfile.FindFile(sessionfile.ListFiles(st.getDirectory(st.Cwd)), id, func(f sessionfile.File) bool { return f.ID == id && st.IsLocal(f) })
}

// FindByPrefix returns the session whose id starts with prefix, preferring those of the working directory.
func (st *Store) FindByPrefix(prefix string) (sessionfile.File, bool) {
	if file, found := st.FindByID(prefix); found {
		return file, true
	}
	directories := []string{st.getDirectory(st.Cwd)}
	if st.Directory == "" {
		directories = append(directories, sessionfile.ListDirectories(st.Root)...)
	}
	return sessionfile.FindFile(sessionfile.ListFiles(directories...), prefix, func(f sessionfile.File) bool { return strings.HasPrefix(f.ID, prefix) })
}
