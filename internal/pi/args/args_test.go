package args_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/pirig/pirig/internal/pi/args"
	"github.com/pirig/pirig/wire"
)

func TestParseSeparatesOptionsMessagesFilesAndUnknownFlags(t *testing.T) {
	actual := args.Parse(strings.Fields("-e -x one --plan fast --depth=2 two --list-models @a.md -p ---matter -- --model @b.md"))
	expected := args.CommandLine{
		Options:      []args.Option{{Name: "extension", Value: "-x", ValueIndex: 1}, {Name: "list-models", ValueIndex: -1}, {Name: "print", ValueIndex: -1}},
		Messages:     []string{"one", "two", "---matter", "--model"},
		Files:        []string{"a.md", "b.md"},
		UnknownFlags: []string{"--plan", "--depth"},
	}
	if diff := cmp.Diff(expected, actual, cmpopts.IgnoreUnexported(expected)); diff != "" {
		t.Errorf("(-expected +actual):\n%s", diff)
	}
}

func TestOnlyTheLastModeFlagSetsTheMode(t *testing.T) {
	for argv, expected := range map[string]args.Mode{
		"-p rpc": args.ModeText, "--name json": args.ModeText, "-- --mode rpc": args.ModeText, "--name --mode rpc": args.ModeText,
		"--mode json -p rpc": args.ModeJSON, "--mode json --mode rpc": args.ModeRPC, "-z --mode rpc": args.ModeRPC,
	} {
		if actual := args.Parse(strings.Fields(argv)).GetMode(); actual != expected {
			t.Errorf("%s: mode is %s, expected %s", argv, actual, expected)
		}
	}
}

func TestSubcommandsAndInformationalFlagsStartNoSession(t *testing.T) {
	for argv, expected := range map[string]bool{
		"": true, "-p list": true, "-- --help": true, "--system-prompt --version": true,
		"list": false, "--agent-dir a auth check": false, "--mode rpc -v": false, "--export a.jsonl": false,
	} {
		if actual := args.Parse(strings.Fields(argv)).StartsSession(); actual != expected {
			t.Errorf("%q: StartsSession is %t, expected %t", argv, actual, expected)
		}
	}
}

func TestDiagnosticsDependOnTheVersion(t *testing.T) {
	for argv, expected := range map[string][2]string{
		"-y -z":         {"[Error: Unknown option: -y Error: Unknown option: -z]", "[Error: Unknown option: -y Error: Unknown option: -z]"},
		"--mode xml":    {"[]", `[Error: Invalid mode "xml". Valid values: text, json, rpc]`},
		"--mode -p":     {"[]", "[Error: --mode requires text, json, or rpc]"},
		"-n":            {"[Error: --name requires a value]", "[Error: --name requires a value]"},
		"--agent-dir":   {"[]", "[Error: --agent-dir requires a directory]"},
		"-t read,+bash": {"[]", "[Error: -t: tool names cannot be mixed with +name or -name entries]"},
	} {
		for i, version := range []wire.Version{wire.Oldest, wire.Newest} {
			if actual := fmt.Sprint(args.ParseAs(strings.Fields(argv), version).Diagnostics); actual != expected[i] {
				t.Errorf("%s on %s: the diagnostics are %s, expected %s", argv, version, actual, expected[i])
			}
		}
	}
}
