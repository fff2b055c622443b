package cli

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/spf13/cobra"

	"github.com/pirig/pirig/internal/scrub"
	"github.com/pirig/pirig/internal/shim"
	"github.com/pirig/pirig/internal/sys/safefile"
	"github.com/pirig/pirig/internal/sys/terminal"
	"github.com/pirig/pirig/transcript"
)

func scrubCommand() *cobra.Command {
	var (
		scrubbed scrubFlags
		output   string
		force    bool
	)
	cmd := &cobra.Command{
		Use:   "scrub FILE...",
		Short: "Remove secrets and private paths from transcripts",
		Long: `Scrub applies the same replacements as record to an existing transcript, using the
secrets in the current environment and in pi's settings. It modifies each file in
place, unless -o is given. A directory is searched recursively for transcripts.`,
		Example: `  pirig scrub testdata/
  pirig scrub raw.jsonl -o clean.jsonl --secret 'ACME-[0-9a-f]{24}'`,
		Args: requireArgs(cobra.MinimumNArgs(1), "at least one transcript or directory"),
		RunE: func(cmd *cobra.Command, args []string) error {
			paths, err := expandDirectories(args, isTranscriptFile, "transcript")
			if err != nil {
				return err
			}
			if output != "" && len(paths) > 1 {
				return fmt.Errorf("-o takes one transcript, not %d; omit it to scrub the files in place", len(paths))
			}
			for _, path := range paths {
				t, err := readTranscript(cmd, path)
				if err != nil {
					return err
				}
				s := scrubbed.scrubber()
				if t = s.Transcript(t); output != "" || len(s.Findings()) > 0 || t.TruncatedLine > 0 {
					if err := safefile.Write(cmp.Or(output, path), force || output == "", t.Bytes()); err != nil {
						return err
					}
				}
				notice(cmd, "%s: %s", cmp.Or(output, path), s.Summary())
			}
			return nil
		},
	}
	cmd.Flags().StringVarP(&output, "output", "o", "", "write to this `file` instead of modifying the transcript")
	cmd.Flags().BoolVar(&force, "force", false, "let -o replace an existing file")
	cmd.Flags().StringVar(&scrubbed.cwd, "cwd", "", "pi's working `directory` during the recording (default: the current one)")
	scrubbed.addPatterns(cmd)
	return cmd
}

// notScrubbed stands in for the summary under --no-scrub.
const notScrubbed = "NOT scrubbed"

// notice tells the user something on stderr.
func notice(cmd *cobra.Command, format string, args ...any) {
	cmd.PrintErrln("pirig:", terminal.EscapeControls(fmt.Sprintf(format, args...)))
}

// scrubFlags are the flags of a command that writes or prints what a transcript holds.
type scrubFlags struct {
	off      bool
	patterns secretPatterns
	cwd      string
}

func (f *scrubFlags) add(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.off, "no-scrub", false, "keep secrets, private paths and the system prompt")
	f.addPatterns(cmd)
}

func (f *scrubFlags) addPatterns(cmd *cobra.Command) {
	cmd.Flags().Var(&f.patterns, "secret", "also treat matches of this `regexp` (or of its first group) as secrets; repeatable")
}

// configureShim passes the flags to a shim's record command, or to its fake for the journal.
func (f *scrubFlags) configureShim(settings *shim.Settings) {
	if len(settings.Pirig) == 0 {
		settings.Env = append(settings.Env, f.getJournalEnv()...)
		return
	}
	var args []string
	if f.off {
		args = append(args, "--no-scrub")
	}
	for _, pattern := range f.patterns {
		args = append(args, "--secret="+pattern.String())
	}
	settings.Pirig = slices.Insert(settings.Pirig, 1, args...)
}

// getJournalEnv returns the variables that apply the flags to a fake's journal.
func (f *scrubFlags) getJournalEnv() []string { return scrub.FormatJournalEnv(f.off, f.patterns) }

func (f *scrubFlags) scrubber() *scrub.Scrubber {
	cwd, _ := filepath.Abs(f.cwd)
	return scrub.New(scrub.Options{Env: os.Environ(), Cwd: cwd, Patterns: f.patterns})
}

// read returns a transcript as a report may show it.
func (f *scrubFlags) read(cmd *cobra.Command, path string) (*transcript.Transcript, error) {
	t, err := readTranscript(cmd, path)
	if err != nil || f.off {
		return t, err
	}
	s := f.scrubber()
	if t = s.Transcript(t); len(s.Findings()) > 0 {
		notice(cmd, "%s: %s in this report, but not in the file", path, s.Summary())
	}
	return t, nil
}

func readTranscript(cmd *cobra.Command, path string) (*transcript.Transcript, error) {
	t, err := transcript.ReadFile(path)
	if err == nil && t.TruncatedLine > 0 {
		notice(cmd, "%s", t.Warning())
	}
	return t, err
}

// secretPatterns is the value of the --secret flag.
type secretPatterns []*regexp.Regexp

func (p *secretPatterns) Set(text string) error {
	pattern, err := regexp.Compile(text)
	if err == nil {
		*p = append(*p, pattern)
	}
	return err
}

func (p *secretPatterns) String() string { return "" }

func (p *secretPatterns) Type() string { return "regexp" }
