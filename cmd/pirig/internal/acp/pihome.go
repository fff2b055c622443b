package acp

import (
	"os"
	"os/exec"
	"path/filepath"

	"github.com/pirig/pirig/internal/pi/args"
	piconfig "github.com/pirig/pirig/internal/pi/config"
	"github.com/pirig/pirig/internal/pi/sessionfile"
)

// A piHome reads what pi's RPC mode cannot be asked for: its settings and its
// stored sessions, as a pi that is started in cwd would find them.
type piHome struct{ piconfig.Process }

func newPiHome(opts Options, cwd string) piHome {
	if resolved, err := filepath.EvalSymlinks(cwd); err == nil && cwd != "" {
		cwd = resolved
	}
	environment := append((&exec.Cmd{Env: opts.Pi.Env}).Environ(), opts.Pi.ExtraEnv...)
	return piHome{piconfig.Process{Args: args.Parse(opts.Pi.Args), Env: environment, Cwd: cwd, DefaultAgentDirectory: opts.AgentDir}}
}

// file returns the path of one of pi's optional files, or "".
func (h piHome) file(name string) string {
	for _, dir := range h.ListDirectories(h.IsProjectTrusted()) {
		if _, err := os.Stat(filepath.Join(dir, name)); err == nil {
			return filepath.Join(dir, name)
		}
	}
	return ""
}

// listSessionDirectories returns the directories that may hold sessions: those of cwd, or all.
func (h piHome) listSessionDirectories(all bool) []string {
	if directory := h.GetSessionDirectory(); directory != "" {
		return []string{directory}
	}
	root := filepath.Join(h.GetAgentDirectory(), "sessions")
	if all {
		return sessionfile.ListDirectories(root)
	}
	return []string{filepath.Join(root, sessionfile.EncodeDirectoryName(h.Cwd))}
}

func isSameDirectory(a, b string) bool {
	if a == b {
		return true
	}
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}
