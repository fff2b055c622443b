package render

import (
	_ "embed"
	"io"
	"path/filepath"

	"github.com/pirig/pirig/cmd/pirig/internal/render/page"
)

var (
	//go:embed timeline.html
	timelineBody string
	//go:embed timeline.css
	timelineStyle string
	//go:embed timeline.js
	timelineScript string
)

// WriteHTML writes the timeline as one page that needs no other file.
func (t *Timeline) WriteHTML(w io.Writer) error {
	shared := *t
	shared.Path = filepath.Base(t.Path) // the page gets passed around
	return page.Page{Title: shared.Path, Body: timelineBody, Style: timelineStyle, Script: timelineScript}.Write(w, &shared)
}
