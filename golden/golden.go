// Package golden holds recordings of real pi, for programs that run outside the checkout.
//
// <version>/<name>.jsonl are everyday conversations, and <version>/probes/ covers the
// rest of the protocol. They come from "go run ./golden/record" and are never edited.
package golden

import (
	"embed"
	"fmt"
	"io/fs"

	"github.com/pirig/pirig/transcript"
)

//go:embed */*.jsonl */probes/*.jsonl
var files embed.FS

// Read returns the recording of a conversation or a probe. The error wraps
// [fs.ErrNotExist] if there is none for that name and version.
func Read(version, name string) (*transcript.Transcript, error) {
	for _, path := range []string{version + "/" + name + ".jsonl", version + "/probes/" + name + ".jsonl"} {
		if data, err := files.ReadFile(path); err == nil {
			return transcript.Parse("golden/"+path, string(data))
		}
	}
	return nil, fmt.Errorf("recording %q of pi %s: %w", name, version, fs.ErrNotExist)
}
