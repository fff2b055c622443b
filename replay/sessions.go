package replay

import (
	"errors"
	"path/filepath"
	"strings"

	"github.com/pirig/pirig/internal/pi/sessionfile"
	"github.com/pirig/pirig/replay/internal/session"
	"github.com/pirig/pirig/replay/internal/stamp"
	"github.com/pirig/pirig/wire"
)

// newStore returns the session store that pi's own flags and variables select, or else the one in the fake's home.
func (l *launch) newStore(source *stamp.Source) *session.Store {
	store := &session.Store{
		Version: l.fixture.Version, Stamp: source, Cwd: l.Dir, CopyDirectory: filepath.Join(l.home, "copies"),
		IsInMemory: l.argv.HasFlag("no-session"), Fail: l.checkSetting,
	}
	parent := l.pi.GetAgentDirectory()
	store.Root, store.LockDirectory, store.Directory = filepath.Join(parent, "sessions"), filepath.Join(parent, "fakepi-locks"), l.pi.GetSessionDirectory()
	if directory := l.pi.GetSessionDirectorySetting(); !filepath.IsAbs(directory) && !strings.HasPrefix(directory, "~") {
		store.RelativeDirectory = directory
	}
	store.IsScratch = l.Config.Home == "" && !l.pi.NamesAgentDirectory() && store.Directory == ""
	return store
}

// openFirstSession opens the session that the command line asks for.
func (l *launch) openFirstSession(store *session.Store) *session.Session {
	a, id := l.argv, l.argv.GetValue("session-id")
	l.checkExclusive("fork", "session", "continue", "resume", "no-session")
	l.checkExclusive("session-id", "session", "continue", "resume")
	if a.HasFlag("session-id") && !isValidSessionID(id) {
		l.refuse("Error: Session id must be non-empty, contain only alphanumeric characters, '-', '_', and '.', and start and end with an alphanumeric character")
	}
	switch {
	case a.HasFlag("no-session"):
	case a.GetValue("fork") != "":
		if _, exists := store.FindByID(id); id != "" && exists {
			l.refuse("Session already exists with id '" + id + "'")
		}
		return l.checkSession(store.ForkFile(l.findSession(store, a.GetValue("fork")).Path, id))
	case a.GetValue("session") != "":
		return l.openNamed(store, a.GetValue("session"))
	case a.HasFlag("resume"):
		l.checkSetting(errors.New("--resume opens pi's interactive session picker, also in RPC mode; use --continue or --session"))
	case a.HasFlag("continue"):
		if found, ok := store.FindMostRecent(); ok {
			return l.checkSession(store.Open(found.Path))
		}
	case id != "":
		if found, ok := store.FindByID(id); ok {
			return l.checkSession(store.Open(found.Path))
		} else if store.Version.Has(wire.NewSessionIDWarns) {
			l.process.WriteStderr("Warning: No project session found with id '" + id + "'; creating a new session with that id.\n")
		}
	}
	return store.Create(l.Dir, id, "")
}

func (l *launch) checkExclusive(flag string, others ...string) {
	var given []string
	for _, other := range others {
		if l.argv.HasFlag(flag) && l.argv.HasFlag(other) {
			given = append(given, "--"+other)
		}
	}
	if len(given) > 0 {
		l.refuse("Error: --" + flag + " cannot be combined with " + strings.Join(given, ", "))
	}
}

func isValidSessionID(id string) bool {
	const marks = "._-"
	return id != "" && strings.Trim(id, marks) == id && !strings.ContainsFunc(id, func(r rune) bool {
		return (r < '0' || r > '9') && (r|0x20 < 'a' || r|0x20 > 'z') && !strings.ContainsRune(marks, r)
	})
}

func isSessionPath(name string) bool {
	return strings.ContainsAny(name, `/\`) || strings.HasSuffix(name, ".jsonl")
}

// findSession returns the session file that name selects by its path, its id or the start of its id.
func (l *launch) findSession(store *session.Store, name string) sessionfile.File {
	if isSessionPath(name) {
		return sessionfile.File{Path: l.pi.ResolvePath(name)}
	}
	file, isFound := store.FindByPrefix(name)
	if !isFound {
		l.refuse("No session found matching '" + name + "'")
	}
	return file
}

// openNamed opens the session of --session.
func (l *launch) openNamed(store *session.Store, name string) *session.Session {
	if l.fixture.IsResumed && isValidSessionID(name) && !isSessionPath(name) {
		if _, isFound := store.FindByPrefix(name); !isFound {
			return store.Create(l.Dir, name, "") // the recording resumed a session whose file is not part of the fixture
		}
	}
	file := l.findSession(store, name)
	if file.ID == "" || store.IsLocal(file) {
		return l.checkSession(store.Open(file.Path))
	}
	l.process.WriteStderr("Session found in different project: " + file.Cwd + "\nFork this session into current directory? [y/N] ")
	line, err := l.process.ReadStdinLine()
	if err != nil {
		l.process.Exit(0)
	}
	if response := strings.ToLower(strings.TrimRight(string(line), "\r\n")); response != "y" && response != "yes" {
		l.process.WriteStderr("Aborted.\n")
		l.process.Exit(0)
	}
	return l.checkSession(store.ForkFile(file.Path, ""))
}

// checkSession returns s, or ends the process as pi does if err is not nil.
func (l *launch) checkSession(s *session.Session, err error) *session.Session {
	if _, isMissingCwd := errors.AsType[session.MissingCwdError](err); isMissingCwd {
		l.refuse(err.Error())
	} else if err != nil {
		l.refuse("Error: " + err.Error())
	}
	return s
}
