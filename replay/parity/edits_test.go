//go:build live

package parity

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/tidwall/gjson"

	"github.com/pirig/pirig/internal/realpi"
	"github.com/pirig/pirig/internal/scrub"
	"github.com/pirig/pirig/replay"
	"github.com/pirig/pirig/scenario"
	"github.com/pirig/pirig/transcript"
	"github.com/pirig/pirig/wire"
)

// generateEditCalls returns a write and an edit for each of fileCount files, and for the fixed cases.
func generateEditCalls(fileCount int) (writes, edits []scenario.Tool) {
	addFile := func(content string, oldAndNewTexts ...string) {
		path := realpi.Field("path", fmt.Sprintf("files/%d.txt", len(writes)))
		var list []string
		for i := 0; i < len(oldAndNewTexts); i += 2 {
			list = append(list, "{"+realpi.Field("oldText", oldAndNewTexts[i])+","+realpi.Field("newText", oldAndNewTexts[i+1])+"}")
		}
		writes = append(writes, scenario.Tool{Name: "write", Args: scenario.Object("{" + path + "," + realpi.Field("content", content) + "}")})
		edits = append(edits, scenario.Tool{Name: "edit", Args: scenario.Object("{" + path + `,"edits":[` + strings.Join(list, ",") + "]}")})
	}
	addFile("\uFEFFa\r\nb\nc\r\n😀", "b", "x\ny", "😀", "z\n")
	addFile("keep \n“quoted”  \nﬁ — b \nlast ", "\"quoted\"\nfi", "q", "- b", "c")
	addFile("a\n", "a\n", "")
	addFile("a b a", "a", "x")
	addFile("abc", "ab", "x", "bc", "y")
	addFile("abc", "a", "a")
	addFile("abc", "a", "b", "", "c")
	random := rand.New(rand.NewPCG(1, 2))
	generateLines := func(maxCount int) (lines []string) {
		for range 1 + random.IntN(maxCount) {
			lines = append(lines, []string{"a", "b", "c", "", "d ", "’e"}[random.IntN(6)]+[]string{"\n", "\n", "\n", "\r\n"}[random.IntN(4)])
		}
		return lines
	}
	for range fileCount {
		lines := generateLines(40)
		var texts []string
		for range 1 + random.IntN(2) {
			start := random.IntN(len(lines))
			oldText := strings.Join(lines[start:min(start+3+random.IntN(5), len(lines))], "")
			if random.IntN(4) == 0 {
				oldText = strings.TrimRight(strings.NewReplacer(" ", "", "’", "'").Replace(oldText), "\r\n")
			}
			texts = append(texts, oldText, strings.TrimSuffix(strings.Join(generateLines(6), ""), []string{"", "\n"}[random.IntN(2)]))
		}
		addFile(strings.Join(lines, ""), texts...)
	}
	return writes, append(edits,
		scenario.Tool{Name: "edit", Args: `{"path":"absent.txt","edits":[{"oldText":"a","newText":"b"}]}`},
		scenario.Tool{Name: "write", Args: `{"path":"@files/at.txt","content":"x"}`})
}

func readFiles(directory string) (files []string) {
	for _, path := range must(filepath.Glob(filepath.Join(directory, "*files", "*"))) {
		files = append(files, fmt.Sprintf("%s %q", strings.TrimPrefix(path, directory), must(os.ReadFile(path))))
	}
	return files
}

func TestAppliedEditsMatchRealPi(t *testing.T) {
	writes, edits := generateEditCalls(100)
	s := &scenario.Scenario{Turns: []scenario.Turn{{Replies: []scenario.Reply{{Tools: writes}, {Tools: edits}, {Say: scenario.Deltas{"Done."}}}}}}
	// Before 0.84, each delta repeats the message, which is too much output for this many calls.
	for _, v := range []wire.Version{{Minor: 84}, wire.Newest} {
		t.Run(v.String(), func(t *testing.T) {
			t.Parallel()
			directory, steps := createWorkDirectory(t), []realpi.Step{realpi.Prompt("go"), realpi.Idle()}
			pi := startReal(t, v, s, realpi.Options{Cwd: directory})
			expected, err := realpi.Drive(t.Context(), pi.Target(), steps...)
			if err != nil {
				t.Fatal(err)
			}
			expectedFiles := readFiles(directory)
			recording := scrub.New(scrub.Options{Env: pi.Env, Cwd: directory}).Transcript(expected)
			for _, fixturePath := range []string{scenarioFile(t, s), writeFixture(t, "recording.jsonl", recording.Bytes())} {
				directory := createWorkDirectory(t)
				actual, err := realpi.Drive(t.Context(), fake(t, v, directory, fixturePath, replay.EnvApplyEdits+"=1"), steps...)
				if err != nil {
					t.Fatal(err)
				}
				if diff := cmp.Diff(listToolResults(expected), listToolResults(actual)) + cmp.Diff(expectedFiles, readFiles(directory)); diff != "" {
					t.Errorf("%s (-real +fake):\n%s", filepath.Base(fixturePath), diff)
				}
			}
			t.Logf("%d files, %d successful edits", len(expectedFiles), strings.Count(strings.Join(listToolResults(expected), ""), "firstChangedLine"))
		})
	}
}

// listToolResults returns the outcome of each tool call, sorted by its id.
func listToolResults(t *transcript.Transcript) (results []string) {
	for _, entry := range t.Entries {
		if wire.TypeOf(entry.Data) == wire.TypeToolEnd {
			results = append(results, gjson.Get(entry.Data, "[toolCallId,isError,result]").Raw)
		}
	}
	slices.Sort(results)
	return results
}
