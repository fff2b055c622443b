package main

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/pirig/pirig/golden"
	"github.com/pirig/pirig/internal/realpi"
	"github.com/pirig/pirig/transcript"
	"github.com/pirig/pirig/wire"
)

func TestMain(m *testing.M) {
	runProxyIfRequested()
	os.Exit(m.Run())
}

func TestEveryConversationIsRecordedCompleteAndScrubbed(t *testing.T) {
	var (
		all               = slices.Concat(realpi.Conversations(), realpi.Probes())
		path              = regexp.MustCompile(`"/(tmp|root|home|Users|opt|var|private)/|pirig-live-|__SECRET__`)
		prose             = regexp.MustCompile(`"description":"[^"]{100}|"preamble":"[^"]{20}`)
		uncoveredCommands = slices.Clone(wire.Commands)
	)
	for _, v := range wire.Golden {
		for _, c := range all {
			recording, err := golden.Read(v.String(), c.Name)
			if err != nil {
				t.Fatal(err)
			}
			text := string(recording.Bytes())
			if recording.Pi != v.String() || recording.Source != "" || recording.Entries[len(recording.Entries)-1].Kind != transcript.Exit {
				t.Errorf("%s is not a whole recording of real pi %s", recording.Path, v)
			}
			if found := path.FindString(text) + prose.FindString(text); found != "" {
				t.Errorf("%s holds %s", recording.Path, found)
			}
			for _, e := range recording.Entries {
				if e.Kind == transcript.Err && len(e.Data) > 1000 {
					t.Errorf("%s:%d quotes pi's code", recording.Path, e.Line)
				}
			}
			uncoveredCommands = slices.DeleteFunc(uncoveredCommands, func(c wire.Command) bool { return strings.Contains(text, `"command":"`+c.Name+`","success":true`) })
		}
		for directory, expected := range map[string]int{"": len(realpi.Conversations()), "probes": len(realpi.Probes())} {
			files, _ := filepath.Glob(filepath.Join("..", v.String(), directory, "*.jsonl"))
			if files = slices.DeleteFunc(files, func(name string) bool { return strings.Count(filepath.Base(name), ".") > 1 }); len(files) != expected {
				t.Errorf("%s/%s has %d recordings for %d conversations", v, directory, len(files), expected)
			}
		}
	}
	if len(uncoveredCommands) > 0 {
		t.Errorf("no conversation gets these to succeed: %v", uncoveredCommands)
	}
}
