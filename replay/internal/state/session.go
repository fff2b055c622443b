package state

import (
	"cmp"
	"path/filepath"
	"strings"

	"github.com/pirig/pirig/internal/pi/js"
	"github.com/pirig/pirig/internal/pi/record"
	"github.com/pirig/pirig/replay/internal/session"
	"github.com/pirig/pirig/wire"
)

// PrepareSessionChange validates a command that replaces the session. Unless the result is an error,
// getNext returns the session to open once the run has stopped.
func (s *State) PrepareSessionChange(c *record.Command) (getNext func() *session.Session, result Result) {
	var data record.SessionChange
	leafID := s.Session.GetLeafID()
	switch c.Name {
	case wire.CmdNewSession:
		return func() *session.Session { return s.Store.Create(s.Session.Cwd, "", c.Get("parentSession").Str) }, succeedWith(data)
	case wire.CmdSwitchSession:
		if err := js.RequireString(c.Get("sessionPath"), "path", "startsWith"); err != nil {
			return nil, Result{Err: err}
		}
		next, err := s.Store.Open(wire.Unquote(c.Get("sessionPath").Raw))
		return func() *session.Session { return next }, Result{Data: record.Encode(data), Err: err}
	case wire.CmdFork:
		entry := s.Session.GetEntry(c.Get("entryId").Str)
		if entry == nil || entry.GetRole() != wire.RoleUser {
			return nil, failWith("Invalid entry ID for forking")
		}
		leafID, data.Text = entry.ParentID, new(wire.Text(entry.Messages[0].GetText()))
	}
	switch {
	case s.Session.File == "" || s.Session.IsSaved() || leafID == "":
		return func() *session.Session { return s.Session.Fork(leafID) }, succeedWith(data)
	case s.Has(wire.FileFromFirstPrompt):
		return nil, failWith("This session has not been saved yet. Send a message before cloning or forking it.")
	case s.Has(wire.ForkNeedsFile):
		return nil, failWith("This session has not been saved yet. Wait for the first assistant response before cloning or forking it.")
	}
	return nil, failWith("Entry " + leafID + " not found")
}

func (s *State) setSessionName(c *record.Command) Result {
	if err := js.RequireString(c.Get("name"), "command.name", "trim"); err != nil {
		return Result{Err: err}
	}
	name := strings.TrimSpace(wire.Unquote(c.Get("name").Raw))
	if name == "" {
		return failWith("Session name cannot be empty")
	}
	s.Session.SetName(name)
	return Result{Events: []string{record.EncodeEvent(wire.TypeSessionInfoChanged, record.SessionName{Name: wire.Text(s.Session.Name)})}}
}

func (s *State) exportHTML(c *record.Command) Result {
	if s.Session.File == "" {
		return failWith("Cannot export in-memory session to HTML")
	} else if !s.Session.IsSaved() {
		return failWith("Nothing to export yet - start a conversation first")
	}
	path := cmp.Or(c.Get("outputPath").Str, GetDefaultExportPath(s.Session.File))
	return Result{Data: record.EncodeMember("path", path), Err: s.Session.WriteHTML(s.Store.ResolvePath(path))}
}

// GetDefaultExportPath returns the path that export_html uses for sessionFile if the command names none.
func GetDefaultExportPath(sessionFile string) string {
	return "pi-session-" + strings.TrimSuffix(filepath.Base(sessionFile), ".jsonl") + ".html"
}
