//go:build live

package main

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pirig/pirig/golden"
	"github.com/pirig/pirig/internal/normalize"
	"github.com/pirig/pirig/internal/realpi"
	"github.com/pirig/pirig/transcript"
	"github.com/pirig/pirig/wire"
)

// lines returns the normalised transcript. A crash report names Node's version and internals, so its own words alone are kept.
func lines(t *transcript.Transcript) []string {
	t = (&normalize.Normalizer{Estimates: true}).Transcript(t)
	for i, e := range t.Entries {
		if e.Kind == transcript.Err {
			t.Entries[i].Data, _, _ = strings.Cut(e.Data, "\n    at ")
		}
	}
	return strings.Split(string(t.Bytes()), "\n")
}

func TestRecordingAgainGivesTheSameTranscripts(t *testing.T) {
	for _, v := range wire.Golden {
		prog, err := realpi.Install(t.Context(), v.String(), os.Stderr)
		if err != nil {
			t.Fatal(err)
		}
		for _, c := range slices.Concat(realpi.Conversations(), realpi.Probes()) {
			t.Run(v.String()+"/"+c.Name, func(t *testing.T) {
				t.Parallel()
				path := filepath.Join(t.TempDir(), "again.jsonl")
				if err := record(t.Context(), prog, c, path); err != nil {
					t.Fatal(err)
				}
				again, err := transcript.ReadFile(path)
				if err != nil {
					t.Fatal(err)
				}
				kept, err := golden.Read(v.String(), c.Name)
				if err != nil {
					t.Fatal(err)
				}
				if diff := cmp.Diff(lines(kept), lines(again)); diff != "" {
					t.Errorf("-%s +now:\n%s", kept.Path, diff)
				}
			})
		}
	}
}
