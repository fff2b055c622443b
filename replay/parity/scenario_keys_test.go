//go:build live

package parity

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/pirig/pirig/internal/realpi"
	"github.com/pirig/pirig/scenario"
	"github.com/pirig/pirig/wire"
)

const dynamicScenario = `
commands:
  - name: status
    dialog: {method: confirm, title: Show?, rejected: {result: Not shown}}
    notify: Shown
    messages: [{customType: status, content: ready, details: {n: 1}}]
  - {name: ask, messages: [{customType: note, display: false}], prompt: context for a command}
  - {name: note, messages: [{customType: note, content: during a run}]}
turns:
  - when: '(?s)say (?P<text>.+)'
    replies:
      - tools: [{name: "no_tool", args: {text: "${text}"}, result: Tool no_tool not found, isError: true}]
      - say: 'You said ${text}, not ${other}.'
  - when: guarded
    replies:
      - tools:
          - {name: bash, args: {command: "true"}, dialog: {method: confirm, title: Allow?, rejected: {result: Blocked}}}
          - {name: bash, args: {command: "true"}, dialog: {method: select, options: [a], rejected: {}}}
          - {name: bash, args: {command: "true"}, dialog: {method: input, rejected: {}}}
      - tools: [{name: bash, args: {command: "true"}, dialog: {method: input, timeout: 1, rejected: {}}}]
      - say: Done.
  - when: 'context for (?P<subject>.+)'
    repeat: true
    messages: [{customType: context, content: "about ${subject}"}, {customType: hidden, content: b, display: false, details: {n: 2}}]
    replies: [{say: Noted.}]
  - {when: hold, replies: [{say: Working., hold: true}, {say: Steered.}]}
  - {when: empty, replies: [{}]}
`

func compareWithRealPi(t *testing.T, v wire.Version, s *scenario.Scenario, directory string, arguments []string, steps ...realpi.Step) {
	t.Helper()
	arguments = append([]string{"--mode", "rpc"}, arguments...)
	target := fake(t, v, directory, scenarioFile(t, s))
	target.Args = arguments
	expected, realErr := realpi.Drive(t.Context(), startReal(t, v, s, realpi.Options{Cwd: directory}).Target(arguments...), steps...)
	actual, fakeErr := realpi.Drive(t.Context(), target, steps...)
	if err := cmp.Or(realErr, fakeErr); err != nil {
		t.Fatal(err)
	}
	if diff := difference(records(expected), records(actual)); diff != "" {
		t.Error(diff)
	}
}

func playPrompt(text string, during ...realpi.Step) []realpi.Step {
	return slices.Concat([]realpi.Step{realpi.Prompt(text)}, during, []realpi.Step{realpi.Idle()})
}

func TestDynamicScenarioMatchesRealPi(t *testing.T) {
	s := must(scenario.Parse("dynamic.yaml", dynamicScenario))
	for _, v := range versions() {
		t.Run(v.String(), func(t *testing.T) {
			t.Parallel()
			compareWithRealPi(t, v, s, createWorkDirectory(t), nil, slices.Concat(
				playPrompt("hold", realpi.Await(wire.TextDelta, 1), realpi.Prompt("/note")),
				playPrompt("say \"a\"\n$1 ${text}"),
				playPrompt("/status", realpi.Answer(`"confirmed":false`)),
				playPrompt("/status", realpi.Answer(`"confirmed":true`)),
				playPrompt("context for a prompt"),
				playPrompt("/ask", realpi.Await(wire.TypeAgentEnd, 4)),
				playPrompt("empty"),
				playPrompt("guarded", realpi.Answer(`"confirmed":false`), realpi.Answer(`"cancelled":true`), realpi.Answer(`"value":""`),
					realpi.Await(wire.TypeToolEnd, 5), realpi.Answer(`"value":"too late"`)),
				[]realpi.Step{realpi.Call(wire.CmdGetEntries), realpi.Call(wire.CmdGetSessionStats)},
			)...)
		})
	}
}

func TestDialogIsRejectedInJSONModeAsInRealPi(t *testing.T) {
	compareWithRealPi(t, wire.Newest, must(scenario.Parse("dynamic.yaml", dynamicScenario)), createWorkDirectory(t), []string{"--mode", "json", "guarded"})
}

func TestSkillsMatchRealPi(t *testing.T) {
	for _, v := range versions() {
		t.Run(v.String(), func(t *testing.T) {
			t.Parallel()
			directory := createWorkDirectory(t)
			for path, frontMatter := range map[string]string{
				"skills/review/SKILL.md": "description: >\n  Reviews\n  code", "skills/review/nested/SKILL.md": "description: Not searched",
				"skills/group/inner/SKILL.md": "name: renamed\ndescription: 'Has: a colon'", "skills/group/plain.md": "description: Not at the top",
				"skills/top.md": "name: top\ndescription: At the top", "skills/empty/SKILL.md": "name: empty", "skills/.hidden/SKILL.md": "description: Hidden",
				"other/SKILL.md": "name: review\ndescription: Duplicate", "file.md": "name: file\ndescription: A file",
			} {
				path = filepath.Join(directory, path)
				// A skill that the model may invoke is also listed in the system prompt, which the fake does not do.
				text := "---\n" + frontMatter + "\ndisable-model-invocation: true\n---\n\nThe body.\n"
				if err := cmp.Or(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
					t.Fatal(err)
				}
			}
			s := must(scenario.Parse("skills.yaml", "turns: [{when: The body, repeat: true, replies: [{say: Expanded.}]}, {replies: [{say: Unknown.}]}]"))
			compareWithRealPi(t, v, s, directory, []string{"--skill", "skills", "--skill", "other", "--skill", "file.md", "--skill", "absent"}, slices.Concat(
				[]realpi.Step{realpi.Call(wire.CmdGetCommands)}, playPrompt("/skill:review  a.go "), playPrompt("/skill:top"), playPrompt("/skill:empty"),
			)...)
		})
	}
}

func TestRepliesWithoutDeltasMatchRealPi(t *testing.T) {
	for _, v := range versions() {
		for _, api := range scenario.APIs {
			t.Run(v.String()+"/"+api, func(t *testing.T) {
				t.Parallel()
				hasNoDeltas := api == scenario.APIResponses || api == scenario.APICodex
				s := &scenario.Scenario{Turns: []scenario.Turn{
					{Replies: []scenario.Reply{{}}},
					{Replies: []scenario.Reply{{Think: scenario.Deltas{"Hm."}, Say: scenario.Words("Two words."), NoDeltas: hasNoDeltas}}},
				}}
				compareWithRealPi(t, v, s.WithAPI(api), createWorkDirectory(t), nil, slices.Concat(playPrompt("empty"), playPrompt("text"))...)
			})
		}
	}
}
