package acp

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	sdk "github.com/coder/acp-go-sdk"
	"github.com/tidwall/gjson"

	"github.com/pirig/pirig/internal/pi/sessionfile"
	"github.com/pirig/pirig/wire"
)

const (
	pageSize     = 100
	longestTitle = 200 // characters
)

func (h piHome) listSessionFiles(all bool) []sessionfile.File {
	return sessionfile.ListFiles(h.listSessionDirectories(all)...)
}

// findSession returns the stored session with exactly this id, in any directory, or the zero value.
func (h piHome) findSession(id string) sessionfile.File {
	file, _ := sessionfile.FindFile(h.listSessionFiles(true), id, func(f sessionfile.File) bool { return f.ID == id })
	return file
}

// readTitle is [sessionfile.File.Read], and returns the session's last name, or else its first prompt.
func readTitle(file *sessionfile.File, match func(sessionfile.File) bool) (title string, isMatch bool) {
	var name, prompt string
	isMatch = file.Read(match, func(line []byte) {
		switch gjson.GetBytes(line, "type").Str {
		case "session_info":
			name = oneLine(gjson.GetBytes(line, "name").Str)
		case "message":
			if prompt == "" && gjson.GetBytes(line, "message.role").Str == wire.RoleUser {
				content := gjson.GetBytes(line, "message.content")
				prompt = oneLine(cmp.Or(content.Str, content.Get(`#(type=="text").text`).Str))
			}
		}
	})
	return cmp.Or(name, prompt), isMatch
}

// oneLine makes a title of a text.
func oneLine(text string) string {
	text = fmt.Sprintf("%.*s", 2*longestTitle, strings.TrimSpace(text))
	title := []rune(strings.Join(strings.Fields(text), " "))
	if len(title) > longestTitle {
		title = append(title[:longestTitle-1], '…')
	}
	return string(title)
}

// A lister keeps the order of the last listing, so that its later pages only open their own files.
type lister struct {
	mu    sync.Mutex
	cwd   string
	files []sessionfile.File
}

func (l *lister) sorted(home piHome, fresh bool) []sessionfile.File {
	l.mu.Lock()
	defer l.mu.Unlock()
	if fresh || l.files == nil || l.cwd != home.Cwd {
		l.cwd, l.files = home.Cwd, sessionfile.SortByModTime(home.listSessionFiles(home.Cwd == ""))
	}
	return l.files
}

// cursorForm holds the time and the name of the next page's first file.
const cursorForm = "%d.%x"

func (a *agent) ListSessions(_ context.Context, r sdk.ListSessionsRequest) (sdk.ListSessionsResponse, error) {
	page := sdk.ListSessionsResponse{Sessions: []sdk.SessionInfo{}}
	cwd, cursor := *cmp.Or(r.Cwd, new("")), *cmp.Or(r.Cursor, new(""))
	if cwd != "" && !filepath.IsAbs(cwd) {
		return page, newInvalidParamsError(kindCwd, "cwd %q is not an absolute path", cwd)
	}
	var from sessionfile.File
	if _, err := fmt.Sscanf(cursor, cursorForm, &from.ModTime, &from.Path); cursor != "" && err != nil {
		return page, newInvalidParamsError(kindCursor, "%q is not the nextCursor of an earlier response", cursor)
	}
	home := newPiHome(a.opts, cwd)
	files := a.lister.sorted(home, cursor == "")
	if cursor != "" {
		first, _ := slices.BinarySearchFunc(files, from, sessionfile.CompareModTime)
		files = files[first:]
	}
	for _, file := range files {
		title, isMatch := readTitle(&file, func(f sessionfile.File) bool { return cwd == "" || isSameDirectory(f.Cwd, home.Cwd) })
		if !isMatch {
			continue
		}
		if len(page.Sessions) == pageSize {
			page.NextCursor = new(fmt.Sprintf(cursorForm, file.ModTime, filepath.Base(file.Path)))
			break
		}
		info := sdk.SessionInfo{SessionId: sdk.SessionId(file.ID), Cwd: cmp.Or(cwd, file.Cwd), UpdatedAt: new(time.Unix(0, file.ModTime).UTC().Format(time.RFC3339Nano))}
		if title != "" {
			info.Title = &title
		}
		page.Sessions = append(page.Sessions, info)
	}
	return page, nil
}
