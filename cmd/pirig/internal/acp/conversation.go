package acp

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/pirig/pirig/internal/sys/safefile"
	"github.com/pirig/pirig/wire"
)

// A conversation is the pi session behind an ACP session. An extension can replace
// it with newSession, fork or switchSession, while the ACP session keeps its ID.
type conversation struct {
	ID   string `json:"sessionId"`
	File string `json:"sessionFile"` // where pi stores it, or will; "" if it does not
	Cwd  string `json:"cwd"`
}

func (s *session) getConversation() conversation {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.conversation
}

// setConversation records pi's current session. If its ID is not the ACP session's,
// a redirect file lets a later pirig process find it.
func (s *session) setConversation(piSessionID, file string) {
	current := conversation{piSessionID, file, s.home.Cwd}
	s.mu.Lock()
	defer s.mu.Unlock()
	if current == s.conversation || piSessionID == "" {
		return
	}
	s.conversation = current
	var err error
	if path := s.home.getRedirectPath(s.id); piSessionID == string(s.id) {
		err = os.Remove(path)
	} else if file != "" {
		data, _ := wire.Marshal(current) // strings always encode
		err = safefile.Write(path, true, data)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		s.agent.opts.Logger.Warn("cannot update the redirect to pi's current session", "session", s.id, "error", err)
	}
}

// getRedirectPath hashes id, which comes from the client and may be any text.
func (h piHome) getRedirectPath(id sdk.SessionId) string {
	return filepath.Join(h.GetAgentDirectory(), "pirig-acp", fmt.Sprintf("%x.json", sha256.Sum256([]byte(id))))
}

// findConversation returns the stored conversation of an ACP session that is not open.
func (h piHome) findConversation(id sdk.SessionId) (found conversation, _ error) {
	path := h.getRedirectPath(id)
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		file := h.findSession(string(id))
		if file.Path == "" {
			return found, newInvalidParamsError(kindUnknownSession, "there is no session %q: session/list gives those that pi has stored", id)
		}
		return conversation{string(id), file.Path, file.Cwd}, nil
	}
	if err == nil {
		err = wire.Unmarshal(data, &found)
	}
	if err != nil {
		return found, fmt.Errorf("cannot read the redirect %s of session %q: %w", path, id, err)
	}
	return found, nil
}

// checkNotInUse prevents two pi processes from writing to one file, which a redirect makes possible.
func (a *agent) checkNotInUse(c conversation, id sdk.SessionId) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, other := range a.sessions {
		if other.id != id && c.File != "" && other.getConversation().File == c.File {
			return newInvalidParamsError(kindBusy, "the conversation of session %q is open in session %q: close that first", id, other.id)
		}
	}
	return nil
}
