//go:build live && unix

package cli

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pirig/pirig/cmd/pirig/internal/compat"
	"github.com/pirig/pirig/internal/realpi"
)

func runCompatJSON(t *testing.T, args ...string) (result compat.Report, failed bool) {
	t.Helper()
	var out bytes.Buffer
	cmd := compatCommand()
	cmd.SilenceUsage, cmd.SilenceErrors = true, true
	cmd.SetOut(&out)
	cmd.SetArgs(append(args, "--json"))
	err := cmd.ExecuteContext(t.Context())
	if _, failed = errors.AsType[*exitError](err); err != nil && !failed {
		t.Fatal(err)
	}
	if err := json.Unmarshal(out.Bytes(), &result); err != nil {
		t.Fatal(err)
	}
	return result, failed
}

func TestCompatFindsNothingInAVersionAndTheOneChangeInAFork(t *testing.T) {
	kept := t.TempDir()
	result, failed := runCompatJSON(t, "--pi", "1.11.0", "--fail-on", "additive", "--write", kept)
	if failed || len(result.NotCompared) > 0 || len(result.Client) < 10 {
		t.Fatalf("against its own baseline: %+v", result)
	}

	prog, err := realpi.Install(t.Context(), "1.11.0", os.Stderr)
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	preload, fork := filepath.Join(dir, "preload.cjs"), filepath.Join(dir, "pi")
	err = errors.Join(
		os.WriteFile(preload, []byte(`const write = process.stdout.write.bind(process.stdout);
process.stdout.write = (text, ...rest) => write(String(text).replace(/,"delayMs":\d+(?=,"errorMessage")/, ""), ...rest);`), 0o600),
		os.WriteFile(fork, fmt.Appendf(nil, "#!/bin/sh\nexec '%s' -r '%s' '%s' \"$@\"\n", prog.Argv[0], preload, prog.Argv[1]), 0o700),
	)
	if err != nil {
		t.Fatal(err)
	}
	result, failed = runCompatJSON(t, "--pi", fork, "--against", kept)
	if f := result.Findings; !failed || len(f) != 1 || f[0].Rule != "field-removed" || !strings.Contains(f[0].Subject, "auto_retry_start.delayMs") {
		t.Errorf("the fork: failed = %t, findings %+v", failed, f)
	}
}
