package mcpbridge

import (
	"os"
	"regexp"

	"github.com/pirig/pirig/internal/scrub"
)

// requestURL finds the address in an error of net/http. Any part but the host may be a token.
var requestURL = regexp.MustCompile(`\b((?:Get|Post|Delete) "https?://)(?:[^"/@]*@)?([^"/?]*)[^"]*"`)

// redactor returns a function that hides the credentials which the server has been given.
func (s Server) redactor() func(string) string {
	known := append(os.Environ(), "MCP_URL="+s.URL)
	for name, value := range s.Env {
		known = append(known, name+"="+value)
	}
	for _, value := range s.Headers {
		known = append(known, "MCP_HEADER_SECRET="+value) // whatever the header is called
	}
	hide := scrub.NewRedactor(scrub.Options{Env: known, Args: s.Args})
	return func(text string) string { return hide(requestURL.ReplaceAllString(text, `$1$2"`)) }
}
