//go:build live && unix

package scripts

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pirig/pirig/internal/testutil/launcher"
	"github.com/pirig/pirig/internal/testutil/markdown"
	"github.com/pirig/pirig/internal/testutil/programs"
	"github.com/pirig/pirig/scenario"
)

const module = "github.com/pirig/pirig"

// runShell runs a script that must succeed, and returns its output.
func runShell(t *testing.T, dir, script string, env ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "bash", "-euo", "pipefail", "-c", script)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), env...)
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s\n%v\n%s", script, err, out)
	}
	return string(out)
}

// A guideExpectation describes one section of docs/guides.md.
type guideExpectation struct {
	// output has, for each shell block, the texts that it prints in order.
	output [][]string
	// sourcePath is the file that the section's Go or YAML block is an excerpt of.
	sourcePath string
	// needsModule runs the shell blocks in the checkout, which they must not modify, instead of a copy of examples/.
	needsModule bool
}

var guideExpectations = map[string]guideExpectation{
	"Test an adapter in TypeScript": {}, // tools/npmpack runs this example, because it builds the package
	"Test an adapter in Go": {
		sourcePath: "examples/go/ask_test.go", needsModule: true,
		output: [][]string{{"--- PASS: TestAskWaitsForARetry"}},
	},
	"Test an adapter in any other language": {sourcePath: "examples/files.yaml", output: [][]string{
		{"bin/pi\n", "There is one file.\n"},
		{"bin/pi\n", "There is one file.\n"},
		{"plain", "pass", "retry", "pass", "drop", "known", " passed, 0 failed, 1 known to fail"},
	}},
	"Test an extension": {
		sourcePath: "examples/extension/extension_live_test.go", needsModule: true,
		output: [][]string{{"--- PASS: TestExtension/the_guard_blocks_a_declined_command"}},
	},
	"Record and re-record": {output: [][]string{
		{"bin/pi\n"},
		{"→ prompt  list the files", `← tool bash  {"command":"ls"}`, "There is one file."},
		{"bin/pi\n"},
		{"bin/pi\n", "There is one file.\n"},
		{"→ prompt  list all files"},
	}},
	"Check an upgrade": {output: [][]string{
		{"pi 1.11.0 against 0.87.1", "field-added", "disposition"},
		{"0.87.1", "1.11.0", "retry", "overflow", "6 passed, 0 failed"},
	}},
	"Replace a hand-written fake": {output: [][]string{{"bin/pi\n", "Hello, Ada.\n"}}},
}

// assertExcerpts checks that each Go or YAML block of guide, apart from its "// ..." lines, occurs in the file at sourcePath.
func assertExcerpts(t *testing.T, guide, sourcePath string) {
	t.Helper()
	for _, block := range append(markdown.ExtractCodeBlocks(guide, "go"), markdown.ExtractCodeBlocks(guide, "yaml")...) {
		assertContainsInOrder(t, string(must(os.ReadFile(filepath.Join("..", sourcePath)))), strings.Split(block, "\t// ...\n")...)
	}
}

func TestTheGuidesWork(t *testing.T) {
	model := must(scenario.ReadFile("../examples/files.yaml"))
	model.Turns[0].Repeat = true // a guide records it twice
	pathVariable := "PATH=" + programs.GetDirectory(t) + ":" + filepath.Dir(launcher.WriteScript(t, model)) + ":" + os.Getenv("PATH")
	guides := strings.Split(markdown.ReadPage(t, "../docs/guides.md"), "\n## ")[1:]
	if len(guides) != len(guideExpectations) {
		t.Fatalf("expected %d guides, actual %d", len(guideExpectations), len(guides))
	}
	for _, guide := range guides {
		title, _, _ := strings.Cut(guide, "\n")
		t.Run(title, func(t *testing.T) {
			scripts, expected := markdown.ExtractCodeBlocks(guide, "sh"), guideExpectations[title]
			if len(scripts) != len(expected.output) {
				t.Fatalf("expected %d shell blocks, actual %d", len(expected.output), len(scripts))
			}
			assertExcerpts(t, guide, expected.sourcePath)
			directory := ".."
			if !expected.needsModule {
				directory = t.TempDir()
				if err := os.CopyFS(filepath.Join(directory, "examples"), os.DirFS("../examples")); err != nil {
					t.Fatal(err)
				}
			}
			for index, script := range scripts {
				assertContainsInOrder(t, runShell(t, directory, script, pathVariable, "AGENTPROTO_PI_BIN="), expected.output[index]...)
			}
		})
	}
}

func TestTheFirstExamplesOfTheScenarioAndFaultPagesWork(t *testing.T) {
	directory := t.TempDir()
	pathVariable := "PATH=" + programs.GetDirectory(t) + ":" + os.Getenv("PATH")
	page := markdown.ReadPage(t, "../docs/scenarios.md")
	if err := os.WriteFile(filepath.Join(directory, "chat.yaml"), []byte(markdown.ExtractCodeBlocks(page, "yaml")[0]), 0o600); err != nil {
		t.Fatal(err)
	}
	output := runShell(t, directory, markdown.ExtractCodeBlocks(page, "sh")[0], pathVariable)
	assertContainsInOrder(t, output, "Running.", "[retry 1", "There is one file.", "Hello, Ada.")

	command := strings.TrimSpace(markdown.ExtractCodeBlocks(markdown.ReadPage(t, "../docs/faults.md"), "sh")[0])
	output = runShell(t, directory, command+` || echo "status $?"`, pathVariable)
	assertContainsInOrder(t, output, "[retry 3", "You said: first", "[turn-end: completed]", "[turn-end: error]", "out of memory", "status 1\n")
}

func TestTheGoExampleOfTheReadmePasses(t *testing.T) {
	path := filepath.Join(t.TempDir(), "retry_test.go")
	example := markdown.ExtractCodeBlocks(markdown.ReadPage(t, "../README.md"), "go")[0]
	if err := os.WriteFile(path, []byte(example), 0o600); err != nil {
		t.Fatal(err)
	}
	assertContainsInOrder(t, runShell(t, "..", `go test -vet=off -v "$TEST_FILE"`, "TEST_FILE="+path), "--- PASS: TestRetry")
}

// This test sees the last commit, not the working tree.
func TestBothProgramsInstallAndRunOutsideTheCheckout(t *testing.T) {
	root := must(filepath.Abs(".."))
	commit := strings.TrimSpace(runShell(t, root, "git rev-parse HEAD"))
	origin := filepath.Join(t.TempDir(), "pirig.git")
	runShell(t, root, `git init -q --bare -b main "$ORIGIN" && git push -q "$ORIGIN" HEAD:refs/heads/main`, "ORIGIN="+origin)
	firstCommand, _, _ := strings.Cut(markdown.ExtractCodeBlocks(markdown.ReadPage(t, "../README.md"), "sh")[0], "\n")
	for name, install := range map[string]string{
		"from a clone": `git clone -q "file://$ORIGIN" src && cd src && go install ./cmd/pirig ./fakepi && ` + firstCommand + ` && cp golden/1.11.0/tool.jsonl "$GOBIN"`,
		"as a dependency": `go mod init example.test/user && go get ` + module + `@` + commit + ` && go install -mod=mod ` + module + `/cmd/pirig ` + module + `/fakepi &&
			cp "$(go list -m -f '{{.Dir}}' ` + module + `)/golden/1.11.0/tool.jsonl" "$GOBIN"`,
	} {
		t.Run(name, func(t *testing.T) {
			bin := t.TempDir()
			// git fetches the module from the local repository, so no request leaves for its host.
			runShell(t, t.TempDir(), install, "ORIGIN="+origin, "GOBIN="+bin, "GOPRIVATE="+module, "GIT_ALLOW_PROTOCOL=file",
				"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url.file://"+origin+".insteadOf", "GIT_CONFIG_VALUE_0=https://"+module)
			out := runShell(t, bin, `./pirig run --home home --fixture tool.jsonl --fault retry "run echo hi" && FAKEPI_FIXTURE=tool.jsonl ./fakepi --no-session -p "run echo hi" </dev/null`)
			if strings.Count(out, "Hello from pi.") != 2 || !strings.Contains(out, "[turn-end: completed]") {
				t.Errorf("the installed programs gave:\n%s", out)
			}
		})
	}
}
