package compat

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/pirig/pirig/transcript"
)

// A Usage is what an adapter's transcripts show about its use of pi.
type Usage struct {
	kinds map[string]bool // of the records and objects that pi sent
	// readFields has the names of pi's fields whose values the adapter later sent back, such as sessionFile.
	readFields map[string]bool
}

// ReadUsage reads transcripts and journals. A directory stands for the transcripts in it.
func ReadUsage(paths []string) (*Usage, error) {
	usage := &Usage{kinds: map[string]bool{}, readFields: map[string]bool{}}
	for _, path := range paths {
		files, err := transcriptsIn(path)
		if err != nil {
			return nil, err
		}
		for _, file := range files {
			t, err := transcript.ReadFile(file)
			if err != nil {
				return nil, err
			}
			usage.addTranscript(t)
		}
	}
	if len(usage.kinds) == 0 {
		return nil, fmt.Errorf("there are no records in %s, which would hide every finding", strings.Join(paths, ", "))
	}
	return usage, nil
}

func (u *Usage) addTranscript(t *transcript.Transcript) {
	for k := range shapeOf([]Run{{Transcript: t}}, nil).kinds {
		u.kinds[k.String()] = true
	}
	for _, r := range newPlay(t).records { // a command that failed is in use too
		u.kinds[r.label] = true
	}
	firstField := map[string]string{} // by value; "" if the adapter sent the value first
	for _, e := range t.Entries {
		if e.Kind != transcript.In && e.Kind != transcript.Out {
			continue
		}
		visitStrings("", gjson.Parse(e.Data), func(field, value string) {
			origin, exists := firstField[value]
			switch {
			case e.Kind == transcript.In && origin != "":
				u.readFields[origin] = true
			case e.Kind == transcript.In:
				firstField[value] = ""
			case !exists:
				firstField[value] = field
			}
		})
	}
}

// visitStrings calls visit with each non-empty string in value, and the name of the innermost field that contains it.
func visitStrings(field string, value gjson.Result, visit func(field, value string)) {
	switch {
	case value.IsObject():
		for key, member := range value.All() {
			visitStrings(key.Str, member, visit)
		}
	case value.IsArray():
		for item := range value.Values() {
			visitStrings(field, item, visit)
		}
	case value.Str != "" && field != "type":
		visit(field, value.Str)
	}
}

func transcriptsIn(path string) ([]string, error) {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return []string{path}, err
	}
	list, err := os.ReadDir(path)
	var files []string
	for _, entry := range list {
		if strings.HasSuffix(strings.TrimSuffix(entry.Name(), ".gz"), ".jsonl") {
			files = append(files, filepath.Join(path, entry.Name()))
		}
	}
	return files, err
}

// Limit drops the findings about records that are not in use; those about the process stay.
// A change to a field stays breaking only if the transcripts show that the adapter reads the field.
func (r *Report) Limit(usage *Usage) {
	total := len(r.Findings)
	r.Findings = slices.DeleteFunc(r.Findings, func(f Finding) bool {
		return len(f.kinds) > 0 && !slices.ContainsFunc(f.kinds, func(k string) bool { return usage.kinds[k] })
	})
	r.Unused += total - len(r.Findings)
	isRead := func(path string) bool { return usage.readFields[location{path: path}.leaf()] }
	for i := range r.Findings {
		f := &r.Findings[i]
		if slices.Contains([]string{fieldRemoved.ID, fieldMissing.ID, fieldRetyped.ID}, f.Rule) && !slices.ContainsFunc(f.Locations, isRead) {
			f.Severity = Behaviour
			f.Message += "; the transcripts do not show whether the adapter reads it"
			r.Unverified++
		}
	}
}
