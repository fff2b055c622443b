//go:build unix

package compat

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pirig/pirig/internal/realpi"
)

// script returns a pi that is a shell script, in a package that declares one more command.
func script(t *testing.T, body string) realpi.Program {
	dir := t.TempDir()
	for name, text := range map[string]string{
		"pi":     body,
		rpcTypes: "export type RpcCommand = {\n  type: \"prompt\";\n} | {\n  type: \"teleport\";\n};\nexport type Other = { type: \"other\" };\n",
	} {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return realpi.Program{Argv: []string{"sh", filepath.Join(dir, "pi")}}
}

func TestACrashInEveryConversationIsOneFindingAndTheRunGoesOn(t *testing.T) {
	o, err := Observe(t.Context(), script(t, `read -r line
case $line in *teleport*) echo '{"id":"1","type":"response","command":"teleport","success":true}'; exit ;; esac
echo "no such module" >&2; exit 1`), Options{Client: true})
	if err != nil {
		t.Fatal(err)
	}
	r := Compare(baseline(t, "1.11.0"), o)
	for _, expected := range []string{"probe-crashed:before response[get_state]", "client-wrong:connect", "command-added:teleport"} {
		if !slices.Contains(ids(r), expected) {
			t.Errorf("no %s in %q", expected, ids(r))
		}
	}
	if f := r.Findings[0]; len(f.Conversations) != len(o.Runs)-2 || !strings.Contains(f.After, `exit 1 at step 1, call get_state; stderr: "no such module"`) {
		t.Errorf("actual %+v", f)
	}

	dir := t.TempDir()
	if err := o.Write(dir); err != nil {
		t.Fatal(err)
	}
	loaded, err := Load(dir, "")
	if err != nil {
		t.Fatal(err)
	}
	if _, err := os.Stat(filepath.Join(dir, "plain.failed.jsonl")); err != nil || len(loaded.Runs) != 2 || loaded.Commands["teleport"] == "" {
		t.Errorf("the directory gives %+v, and for the failed run %v", loaded, err)
	}
}
