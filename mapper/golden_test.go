package mapper_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/pirig/pirig/internal/testutil/generated"
	"github.com/pirig/pirig/mapper"
	"github.com/pirig/pirig/transcript"
	"github.com/pirig/pirig/wire"
)

// Each recording has its events beside it, one a line, with a blank line between
// turns. The session's id is left out, so that recording again does not change every line.
func TestGoldenRecordingsGiveTheirEvents(t *testing.T) {
	for _, version := range wire.Golden {
		paths, err := filepath.Glob(filepath.Join("..", "golden", version.String(), "*.jsonl"))
		if err != nil || len(paths) == 0 {
			t.Fatalf("no recordings of %s: %v", version, err)
		}
		for _, path := range paths {
			t.Run(version.String()+"/"+filepath.Base(path), func(t *testing.T) {
				generated.AssertCurrent(t, strings.TrimSuffix(path, ".jsonl")+".events", goldenEvents(t, path))
			})
		}
	}
}

func goldenEvents(t *testing.T, path string) string {
	recording, err := transcript.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	var id string
	for _, e := range recording.Entries {
		if id == "" && e.Kind == transcript.Out {
			id = wire.StringAt(e.Data, "data.sessionId")
		}
	}
	var turns []string
	for _, events := range mapper.Transcript(recording) {
		var lines string
		for _, e := range events {
			if e.SessionID != id || id == "" {
				t.Errorf("%s is in session %q, expected %q", e.Kind, e.SessionID, id)
			}
			e.SessionID = "SESSION"
			line, err := e.MarshalJSON()
			if err != nil {
				t.Fatal(err)
			}
			lines += string(line) + "\n"
		}
		turns = append(turns, lines)
	}
	return strings.Join(turns, "\n")
}
