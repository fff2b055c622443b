//go:build unix

package recorder_test

import (
	"fmt"
	"html"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/pirig/pirig/internal/testutil/programs"
	"github.com/pirig/pirig/transcript"
	"github.com/pirig/pirig/wire"
)

// A workspace runs pirig's commands on a text that contains every planted secret.
type workspace struct {
	*conversation
	t         *rapid.T
	binaries  string
	directory string
	text      string
}

func (w *workspace) writeFile(name, content string) {
	if err := os.WriteFile(filepath.Join(w.directory, name), []byte(content), 0o700); err != nil {
		w.t.Fatal(err)
	}
}

// readFiles returns the concatenated files that match pattern.
func (w *workspace) readFiles(pattern string) string {
	paths, _ := filepath.Glob(filepath.Join(w.directory, pattern))
	var content []byte
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			w.t.Fatal(err)
		}
		content = append(content, data...)
	}
	return string(content)
}

// runProgram returns the stdout and stderr of pirig or fakepi.
func (w *workspace) runProgram(expectedStatus int, program string, args ...string) string {
	cmd := exec.Command(filepath.Join(w.binaries, program), args...)
	cmd.Dir = w.directory
	cmd.Env = append(w.writeEnvironment(w.t, w.directory), "PATH="+os.Getenv("PATH"), "TMPDIR="+w.directory)
	if program == "fakepi" {
		cmd.Env = append(cmd.Env, "FAKEPI_JOURNAL=journal", "FAKEPI_HOME=home", "FAKEPI_FIXTURE=scenario.json")
	}
	output, _ := cmd.CombinedOutput()
	if actual := cmd.ProcessState.ExitCode(); actual != expectedStatus {
		w.t.Fatalf("%s %q: expected status %d, actual %d: %s", program, args, expectedStatus, actual, output)
	}
	return string(output)
}

// assertOutput fails unless output has placeholders and the ordinary texts, and no secret.
func (w *workspace) assertOutput(description, output string) {
	w.assertExcerpt(description, output, ordinaryTexts)
}

// assertExcerpt is assertOutput for an output that has room only for expectedTexts.
func (w *workspace) assertExcerpt(description, output string, expectedTexts []string) {
	// Markdown escapes with backslashes; HTML and XML with entities.
	output = strings.ReplaceAll(html.UnescapeString(output), `\`, "")
	assertNoSecret(w.t, description, output, w.forbidden)
	for _, expected := range append([]string{transcript.Secret}, expectedTexts...) {
		if !strings.Contains(output, expected) {
			w.t.Fatalf("%s lacks %q: %s", description, expected, output)
		}
	}
}

func (w *workspace) checkJournal() {
	w.writeFile("scenario.json", fmt.Sprintf(`{"turns":[{"replies":[{"tools":[{"name":"bash","args":{"pin":%s},"result":%s}]},{"say":%[2]s}]}]}`, w.pin, wire.Quote(w.text)))
	w.runProgram(0, "fakepi", append(w.args, "--model", "thinker", "--mode", "json", "-p", w.text)...)
	w.assertOutput("the journal", w.readFiles("journal/*"))
	w.runProgram(0, "pirig", "check", "journal")
}

func (w *workspace) checkImport() {
	w.writeFile("session.jsonl", fmt.Sprintf(`{"type":"session","version":3,"id":"s","timestamp":"2026-01-01T00:00:00.000Z","cwd":"/srv/app"}
{"type":"message","id":"1","parentId":null,"message":{"role":"user","content":%s}}
{"type":"message","id":"2","parentId":"1","message":{"role":"assistant","content":[{"type":"toolCall","id":"c","name":"bash","arguments":{"pin":%s}}],"stopReason":"toolUse"}}
{"type":"message","id":"3","parentId":"2","message":{"role":"toolResult","toolCallId":"c","toolName":"bash","content":[{"type":"text","text":%[1]s}],"isError":false}}
{"type":"message","id":"4","parentId":"3","message":{"role":"assistant","content":[{"type":"text","text":%[1]s}],"stopReason":"stop"}}
`, wire.Quote(w.text), w.pin))
	w.runProgram(0, "pirig", "import", "session.jsonl", "-o", "imported.jsonl")
	w.assertOutput("the import", w.readFiles("imported.jsonl"))
	w.runProgram(0, "pirig", "check", "imported.jsonl")
}

func (w *workspace) checkTranscriptCommands() {
	// diff shortens a long value, so each ordinary text also has a record of its own.
	for i, text := range append([]string{w.text}, ordinaryTexts...) {
		w.addOutput(`{"type":"extension_ui_request","id":"%d","method":"notify","message":%s}`, i, wire.Quote(text))
	}
	header := transcript.Header{Argv: w.args}
	w.writeFile("raw.jsonl", string((&transcript.Transcript{Header: header, Entries: w.entries}).Bytes()))
	w.writeFile("empty.jsonl", string((&transcript.Transcript{}).Bytes()))
	w.runProgram(0, "pirig", "scrub", "raw.jsonl", "-o", "scrubbed.jsonl")
	w.assertOutput("scrub", w.readFiles("scrubbed.jsonl"))
	w.assertOutput("show", w.runProgram(0, "pirig", "show", "--full", "raw.jsonl"))
	w.assertOutput("show --json", w.runProgram(0, "pirig", "show", "--json", "raw.jsonl"))
	w.runProgram(0, "pirig", "show", "raw.jsonl", "--html", "show.html")
	w.assertOutput("show --html", w.readFiles("show.html"))
	w.assertOutput("diff", w.runProgram(1, "pirig", "diff", "empty.jsonl", "raw.jsonl"))
	w.assertOutput("diff --json", w.runProgram(1, "pirig", "diff", "--json", "empty.jsonl", "raw.jsonl"))
	assertNoSecret(w.t, "check", w.runProgram(1, "pirig", "check", "raw.jsonl"), w.forbidden)
}

func (w *workspace) checkConformReports() {
	w.writeFile("adapter", "#!/bin/sh\npi -p hello >/dev/null\ncat text\ncat text >&2\nexit 1\n")
	command := slices.Concat([]string{"--only", "plain", "--", "./adapter"}, w.args, []string{w.text})
	w.assertOutput("conform", w.runProgram(1, "pirig", append([]string{"conform"}, command...)...))
	w.assertOutput("conform --json", w.runProgram(1, "pirig", append([]string{"conform", "--json", "--html", "conform.html", "--junit", "conform.xml"}, command...)...))
	w.assertOutput("conform --html", w.readFiles("conform.html"))
	w.assertOutput("conform --junit", w.readFiles("conform.xml"))
}

func (w *workspace) checkCompatReports() {
	w.writeFile("pi", "#!/bin/sh\nread -r line\ncat '"+w.directory+"/text' >&2\nexit 1\n")
	for _, format := range []string{"text", "markdown", "json", "junit"} {
		w.assertExcerpt("compat --format "+format, w.runProgram(1, "pirig", "compat", "--pi", "./pi", "--format", format, "--write", "compat", "--force"), ordinaryTexts[:2])
	}
	w.assertOutput("compat --write", w.readFiles("compat/*"))
}

func TestNoOutputContainsASecret(t *testing.T) {
	divideCheckCount(t, 200) // each check starts hundreds of processes
	binaries, root := programs.GetDirectory(t), t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		directory, err := os.MkdirTemp(root, "")
		if err != nil {
			t.Fatal(err)
		}
		w := &workspace{conversation: drawConversation(t), t: t, binaries: binaries, directory: directory}
		// Not every command receives w.args, so the environment has that key too.
		w.env = append(w.env, "OTHER_API_KEY="+w.args[1])
		// Reports shorten a long text, so one secret and the ordinary texts come first.
		secretTexts := rapid.Permutation(w.secretTexts).Draw(t, "order")
		w.text = strings.Join(slices.Concat(w.secretTexts[:1], ordinaryTexts, secretTexts), " ") + "\n"
		w.writeFile("text", w.text)
		w.checkJournal()
		w.checkImport()
		w.checkTranscriptCommands()
		w.checkConformReports()
		w.checkCompatReports()
	})
}
