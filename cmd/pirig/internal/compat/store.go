package compat

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/pirig/pirig/golden"
	"github.com/pirig/pirig/internal/scrub"
	"github.com/pirig/pirig/internal/sys/safefile"
	"github.com/pirig/pirig/scenario"
	"github.com/pirig/pirig/transcript"
	"github.com/pirig/pirig/wire"
)

// observationFile keeps what an [Observation] has besides its runs.
const observationFile = "observation.json"

// HasBaseline reports whether [Baseline] has the version, for [Options.API] api.
func HasBaseline(version, api string) bool {
	return normalizeAPI(api) == "" && slices.ContainsFunc(wire.Golden, func(v wire.Version) bool { return v.String() == version })
}

// normalizeAPI returns "" for the default API.
func normalizeAPI(api string) string {
	if api == scenario.APICompletions {
		return ""
	}
	return api
}

// Baseline returns the observation of a golden version that is built into the program.
func Baseline(version string) (*Observation, error) {
	return load(version, func(name string) (*transcript.Transcript, error) { return golden.Read(version, name) })
}

// Load reads a directory that [Observation.Write] wrote, which must have been observed with [Options.API] api.
func Load(dir, api string) (*Observation, error) {
	o, err := load(dir, func(name string) (*transcript.Transcript, error) {
		return transcript.ReadFile(filepath.Join(dir, name+".jsonl"))
	})
	if err != nil {
		return nil, err
	}
	if data, err := os.ReadFile(filepath.Join(dir, observationFile)); err == nil {
		if err := wire.Unmarshal(data, o); err != nil {
			return nil, fmt.Errorf("%s: %w", filepath.Join(dir, observationFile), err)
		}
	}
	o.scrubUserData() // an earlier version of pirig may have written it
	if o.API != normalizeAPI(api) {
		return nil, fmt.Errorf("%s was recorded with --api %s; pass the same --api", dir, cmp.Or(o.API, scenario.APICompletions))
	}
	return o, nil
}

func load(name string, read func(conversation string) (*transcript.Transcript, error)) (*Observation, error) {
	o := &Observation{Name: name}
	for _, c := range conversations() {
		switch t, err := read(c.Name); {
		case err == nil:
			o.Runs = append(o.Runs, Run{Name: c.Name, Transcript: t})
		case !errors.Is(err, fs.ErrNotExist):
			return nil, err
		}
	}
	if len(o.Runs) == 0 {
		return nil, fmt.Errorf("%s has no recordings such as plain.jsonl; name a directory that compat --write created", name)
	}
	return o, nil
}

// Write keeps each recording in dir as NAME.jsonl, or NAME.failed.jsonl if the
// conversation did not finish, with the JSON Schema of the records in schema.json.
func (o *Observation) Write(dir string) error {
	schema, err := o.Schema()
	if err != nil {
		return err
	}
	files := map[string][]byte{"schema.json": schema}
	for _, r := range o.Runs {
		name, stale := r.Name+".jsonl", r.Name+".failed.jsonl"
		if r.Err != nil {
			name, stale = stale, name
		}
		if err := os.Remove(filepath.Join(dir, stale)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		files[name] = r.Transcript.Bytes()
	}
	stored := *o
	stored.Name = scrub.New(scrub.Options{Env: os.Environ()}).Text(o.Name)
	if files[observationFile], err = wire.Marshal(stored); err != nil {
		return err
	}
	for name, data := range files {
		if err := safefile.Write(filepath.Join(dir, name), true, data); err != nil {
			return err
		}
	}
	return nil
}
