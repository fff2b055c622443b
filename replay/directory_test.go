package replay_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pirig/pirig/internal/validate"
	"github.com/pirig/pirig/replay"
	"github.com/pirig/pirig/transcript"
	"github.com/pirig/pirig/wire"
)

// recordDirectory returns the settings for a directory with one journal for each conversation. In the nth, the reply to a prompt is "n:prompt".
// A conversation is a list of prompts and commands, after pi's arguments.
func recordDirectory(t *testing.T, conversations ...[]string) []string {
	directory := t.TempDir()
	for i, conversation := range conversations {
		journal := t.TempDir()
		text := fmt.Sprintf(`turns: [{when: '(?P<text>.+)', repeat: true, replies: [{say: "%d:${text}"}]}]`, i+1)
		p := start(t, conversation[0], "JOURNAL="+journal, "FIXTURE="+write(t, "scenario.yaml", text))
		for _, message := range conversation[1:] {
			if _, isCommand := wire.LookupCommand(message); isCommand {
				p.call(message)
			} else {
				p.turn(message)
			}
		}
		p.end()
		paths, _ := filepath.Glob(filepath.Join(journal, "*.jsonl"))
		if err := os.Rename(paths[0], filepath.Join(directory, fmt.Sprint(i+1, ".jsonl"))); err != nil {
			t.Fatal(err)
		}
	}
	return []string{"FIXTURE=" + directory, "HOME=" + t.TempDir(), "STRICT=1"}
}

// startAndWait returns once the process has been counted.
func startAndWait(t *testing.T, arguments string, settings []string) *pi {
	p := start(t, arguments, settings...)
	p.call(wire.CmdGetState)
	return p
}

func TestConcurrentProcessesGetTheTranscriptOfTheirConversation(t *testing.T) {
	journal := t.TempDir()
	settings := append(recordDirectory(t, []string{"", "hello", "a"}, []string{"", "hello", "b", "c"}, []string{"", wire.CmdCycleModel, "other"}), "JOURNAL="+journal)
	first, second, third := startAndWait(t, "", settings), startAndWait(t, "", settings), startAndWait(t, "", settings)
	first.call(wire.CmdCycleModel)
	expect(t, "after a command of another transcript", first.turn("other"), "3:other")
	expect(t, "shared prompt in the third process", third.turn("hello"), "1:hello")
	expect(t, "shared prompt in the second process", second.turn("hello"), "2:hello")
	expect(t, "third process", third.turn("b")+third.turn("c"), "2:b2:c")
	expect(t, "second process", second.turn("a"), "1:a")
	var journals []*transcript.Transcript
	for _, p := range []*pi{first, second, third} {
		p.end()
	}
	paths, _ := filepath.Glob(filepath.Join(journal, "*.jsonl"))
	for _, path := range paths {
		parsed, err := transcript.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		journals = append(journals, parsed)
	}
	expect(t, "journal count", len(journals), 3)
	for _, finding := range validate.Check(journals...) {
		t.Errorf("unexpected finding %s: %s", finding.Rule, finding.Message)
	}
}

func TestIdenticalConversationsGetSuccessiveTranscripts(t *testing.T) {
	settings := recordDirectory(t, []string{"", "other"}, []string{"", "same"}, []string{"", "same"})
	for range 2 {
		for _, expected := range []string{"2:same", "3:same"} {
			p := start(t, "", settings...)
			expect(t, "reply", p.turn("same"), expected)
			p.end()
		}
		p := start(t, "", settings...)
		p.send(prompt("same"))
		status, stderr := p.wait()
		expect(t, "status of a third repetition", status, replay.ExitMismatch)
		contains(t, "stderr", stderr, `unexpected prompt "same": other processes have used every transcript`)
		if err := replay.ResetCount(strings.TrimPrefix(settings[1], "HOME=")); err != nil {
			t.Fatal(err)
		}
	}
}

func TestProcessStartsWithTheTranscriptOfItsArguments(t *testing.T) {
	settings := recordDirectory(t, []string{"", "same"}, []string{"--model basic", "same"})
	expect(t, "with --model", start(t, "--model basic", settings...).turn("same"), "2:same")
	expect(t, "without --model", start(t, "", settings...).turn("same"), "1:same")
}

func TestTextModeProcessGetsTheTranscriptOfItsPrompt(t *testing.T) {
	directory, home := t.TempDir(), "HOME="+t.TempDir()
	for _, text := range []string{"a", "b"} {
		run(t, "", []string{"-p", text}, "JOURNAL="+directory)
	}
	for _, text := range []string{"b", "a"} {
		stdout, stderr, _ := run(t, "", []string{"-p", text}, home, "FIXTURE="+directory)
		expect(t, "stdout with stderr "+stderr, stdout, "You said: "+text+"\n")
	}
}
