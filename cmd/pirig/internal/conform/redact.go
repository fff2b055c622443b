package conform

import (
	"os"

	"github.com/pirig/pirig/internal/scrub"
)

// A redactor removes secrets from a report. It keeps paths, so that the command that reproduces a failure still runs.
type redactor struct {
	redactText      func(string) string
	redactedCommand []string
}

func newRedactor(command []string) *redactor {
	opts := scrub.Options{Env: os.Environ(), Args: command}
	return &redactor{scrub.NewRedactor(opts), scrub.RedactArgs(opts)}
}

// redactOutput redacts what the adapter printed. It must precede [excerpt], because a truncated secret cannot be detected.
func (r *redactor) redactOutput(o *observation) {
	texts := []*string{&o.stderr}
	for i := range o.turns {
		texts = append(texts, &o.turns[i].text)
	}
	r.redactAll(texts)
}

// redactResults redacts every field that can contain text from the adapter.
func (r *redactor) redactResults(results []Result) {
	var texts []*string
	for i := range results {
		result := &results[i]
		texts = append(texts, &result.Detail, &result.Pi, &result.Adapter, &result.Output, &result.Stderr, &result.Reproduce)
	}
	r.redactAll(texts)
}

// redactDifferences redacts the values and field names that come from the adapter, and then truncates the values.
func (r *redactor) redactDifferences(c *Comparison) {
	var texts []*string
	for i := range c.Differences {
		d := &c.Differences[i]
		texts = append(texts, &d.Subject, &d.Before, &d.After)
	}
	for i := range c.Unstable {
		texts = append(texts, &c.Unstable[i])
	}
	r.redactAll(texts)
	for _, text := range texts {
		*text = excerpt(*text)
	}
}

// redactAll takes two passes, so that a secret that is detected in one text is removed from all.
func (r *redactor) redactAll(texts []*string) {
	for range 2 {
		for _, text := range texts {
			*text = r.redactText(*text)
		}
	}
}
