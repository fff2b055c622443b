// Package page is the shell of pirig's HTML reports: one file, with shared
// styles, that loads nothing and runs no script but its own.
package page

import (
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"html/template"
	"io"
	"strings"
)

//go:embed page.css
var baseStyle string

// A Page is a kind of report. Title is text. The other fields are source code
// and must be constants: text from users goes in the data.
type Page struct {
	Title string
	// Body is an html/template, which escapes the data. To hand the data to Script,
	// write <script id="data" type="application/json">{{.}}</script>.
	Body string
	// Style adds to the shared styles, whose colours follow the light or dark
	// scheme: --text, --faint, --back, --panel, --line, --accent, --good, --warn, --bad.
	Style  string
	Script string
	Funcs  template.FuncMap
}

const shell = `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-{{.Hash}}'">
<title>{{.Title}} · pirig</title>
<style>{{.Style}}</style>
<body>
{{template "body" .Data}}
<script>{{.Script}}</script>
</body>
</html>
`

// IsReport reports whether text was written by [Page.Write]: it has the template's head, and pirig's suffix in its title.
func IsReport(text string) bool {
	head, _, _ := strings.Cut(shell, "{{")
	throughTitle, _, _ := strings.Cut(text, "</title>")
	return strings.HasPrefix(text, head) && strings.HasSuffix(throughTitle, " · pirig")
}

// Write renders the page with data as the dot of Body.
func (p Page) Write(w io.Writer, data any) error {
	t, err := template.New("page").Funcs(p.Funcs).Parse(shell)
	if err == nil {
		_, err = t.New("body").Parse(p.Body)
	}
	if err != nil {
		return err
	}
	hash := sha256.Sum256([]byte(p.Script))
	return t.Execute(w, struct {
		Title, Hash string
		Style       template.CSS
		Script      template.JS
		Data        any
	}{p.Title, base64.StdEncoding.EncodeToString(hash[:]), template.CSS(baseStyle + p.Style), template.JS(p.Script), data})
}
