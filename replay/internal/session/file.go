package session

import (
	"html"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
)

// ownLineEnding ends every line that the fake writes to a session file. JSON ignores the space and pi
// never writes one, so a file that has a line without it was written by pi, and is only ever copied.
const ownLineEnding = " \n"

type file struct {
	handle     *os.File
	lock       *flock.Flock // reserves the name of a seeded session
	exists     bool
	entryCount int
}

// GetReportedFile returns the sessionFile of get_state and get_session_stats.
func (s *Session) GetReportedFile() string {
	if s.hasRelativePath {
		return filepath.Join(s.store.RelativeDirectory, filepath.Base(s.File))
	}
	return s.File
}

// IsSaved reports whether the session's file has been written.
func (s *Session) IsSaved() bool { return s.file.exists }

// Close releases the file.
func (s *Session) Close() {
	if s.file.handle != nil {
		s.store.checkWrite(s.file.handle.Close())
	}
	if s.file.lock != nil {
		s.store.checkWrite(s.file.lock.Close())
	}
	s.file.handle, s.file.lock = nil, nil
}

// flush writes the entries that the file lacks.
func (s *Session) flush() {
	if s.File == "" {
		return
	}
	f, flags, data := &s.file, os.O_WRONLY|os.O_CREATE|os.O_APPEND, []byte(nil)
	if !f.exists {
		s.store.checkWrite(os.MkdirAll(filepath.Dir(s.File), 0o700))
		flags, data = flags|os.O_TRUNC, []byte(s.Header+ownLineEnding)
	}
	var err error
	if f.handle == nil {
		f.handle, err = os.OpenFile(s.File, flags, 0o600)
		s.store.checkWrite(err)
	}
	for _, e := range s.Entries[f.entryCount:] {
		data = append(append(data, e.Raw...), ownLineEnding...)
	}
	_, err = f.handle.Write(data)
	s.store.checkWrite(err)
	f.exists, f.entryCount = true, len(s.Entries)
}

// reserveFile reports whether s.File is available, and if so reserves it until [Session.Close].
// Only seeded processes need this, because they all generate the same names.
func (s *Session) reserveFile() bool {
	s.store.checkWrite(os.MkdirAll(s.store.LockDirectory, 0o700))
	s.file.lock = flock.New(filepath.Join(s.store.LockDirectory, filepath.Base(s.File)+".lock"))
	isLocked, err := s.file.lock.TryLock()
	s.store.checkWrite(err)
	if _, err := os.Stat(s.File); isLocked && (err != nil || s.store.IsScratch) {
		return true
	}
	s.Close()
	return false
}

// WriteHTML writes the context as a plain page, where pi writes its viewer.
func (s *Session) WriteHTML(path string) error {
	page := []byte("<!DOCTYPE html>\n<meta charset=\"utf-8\">\n<title>Session Export</title>\n")
	for _, m := range s.Context {
		page = append(page, "<h2>"+html.EscapeString(m.Role)+"</h2><pre>"+html.EscapeString(m.GetText())+"</pre>\n"...)
	}
	return os.WriteFile(path, page, 0o600)
}
