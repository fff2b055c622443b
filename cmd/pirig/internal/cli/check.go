package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pirig/pirig/internal/sys/terminal"
	"github.com/pirig/pirig/internal/sys/textfile"
	"github.com/pirig/pirig/internal/validate"
	"github.com/pirig/pirig/scenario"
	"github.com/pirig/pirig/transcript"
)

func checkCommand() *cobra.Command {
	var (
		scrubbed scrubFlags
		asJSON   bool
	)
	cmd := &cobra.Command{
		Use:   "check FILE...",
		Short: "Check files for secrets, protocol violations, mismatches and unused turns",
		Long: `Check reads transcripts, the fake's journals and scenarios, and prints each finding
as file:line. A directory is searched recursively for transcripts and scenarios.

Errors: a secret, records that pi would not have sent, and in a journal a
mismatch, an unused turn or a fault that never fired. Warnings: private paths, protocol
violations by the client, non-JSON output, fallbacks and a truncated last line.

The exit status is 1 for an error, and 2 if a file cannot be read.`,
		Example: `  pirig check testdata/          # as a pre-commit hook
  pirig check journal/           # after a test with FAKEPI_JOURNAL=journal`,
		Args: requireArgs(cobra.MinimumNArgs(1), "at least one file or directory"),
		RunE: func(cmd *cobra.Command, args []string) error {
			paths, err := expandDirectories(args, isFixtureFile, "transcript or scenario")
			if err != nil {
				return err
			}
			findings, unread := checkFiles(paths, &scrubbed)
			if asJSON {
				err = printJSONReport(cmd.OutOrStdout(), findings)
			} else {
				for _, f := range findings {
					fmt.Fprintln(cmd.OutOrStdout(), f)
				}
			}
			if slices.ContainsFunc(findings, func(f validate.Finding) bool { return f.Rule == validate.RuleSecret || f.Rule == validate.RulePrivate }) {
				notice(cmd, `"pirig scrub FILE" removes secrets and private text from a transcript`)
			}
			if err = errors.Join(unread, err); err == nil && slices.ContainsFunc(findings, func(f validate.Finding) bool { return !f.Warning }) {
				return &exitError{code: exitFailed}
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the findings as JSON")
	scrubbed.addPatterns(cmd)
	return cmd
}

// checkFiles continues after a file that cannot be read, so that one run reports every error.
func checkFiles(paths []string, scrubbed *scrubFlags) (findings []validate.Finding, unread error) {
	var clean []*transcript.Transcript
	for _, path := range paths {
		s := scrubbed.scrubber()
		text, err := textfile.Read(path)
		var t *transcript.Transcript
		switch {
		case err != nil:
		case scenario.IsFile(path):
			_, err = scenario.Parse(path, text)
		default:
			t, err = transcript.Parse(path, text)
		}
		if err != nil {
			unread = errors.Join(unread, errors.New(terminal.EscapeControls(s.Text(err.Error()))))
		}
		if t != nil {
			clean = append(clean, s.Transcript(t)) // so that no finding quotes a secret
		}
		// What no entry holds would be committed all the same.
		if t == nil || t.TruncatedLine > 0 {
			s.Transcript(plainLines(text, t))
		}
		findings = append(findings, validate.Leaks(path, s)...)
	}
	findings = append(findings, validate.Check(clean...)...)
	slices.SortStableFunc(findings, func(a, b validate.Finding) int { return strings.Compare(a.Path, b.Path) })
	return findings, unread
}

// plainLines returns the lines of text that are not among the entries of t, which may be nil.
func plainLines(text string, t *transcript.Transcript) *transcript.Transcript {
	plain, number := &transcript.Transcript{}, 0
	for line := range strings.Lines(text) {
		if number++; t == nil || number == t.TruncatedLine {
			plain.Entries = append(plain.Entries, transcript.Entry{Kind: transcript.Err, Data: line, Line: number})
		}
	}
	return plain
}
