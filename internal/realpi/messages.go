package realpi

import (
	"io"
	"net/http"
	"path/filepath"

	"github.com/pirig/pirig/internal/pi/record"
	"github.com/pirig/pirig/scenario"
	"github.com/pirig/pirig/wire"
)

// A turn's custom messages precede the request that selects the turn, so scenario.mjs fetches them from the model.
const (
	messagesFile = "messages.json"
	messagesPath = "/pirig/messages"
)

// writeMessagesFile tells scenario.mjs where to fetch custom messages, if any turn of s has one.
func writeMessagesFile(directory string, s *scenario.Scenario, origin string) error {
	config := struct {
		URL      string `json:"url"`
		MaxCount int    `json:"maxCount"`
	}{URL: origin + messagesPath}
	for _, turn := range s.Turns {
		config.MaxCount = max(config.MaxCount, len(turn.Messages))
	}
	if config.MaxCount == 0 {
		return nil
	}
	return writeJSON(filepath.Join(directory, messagesFile), config)
}

// serveMessages responds with the custom messages for the prompt in the body, which is a JSON string.
func (m *model) serveMessages(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	_, _ = io.WriteString(w, string(record.Encode(m.selector.FindMessages(wire.Unquote(string(body)))))) // pi reports a failed fetch
}
