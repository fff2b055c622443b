package cli

import (
	"strings"
	"testing"
)

func TestCompatRefusesBadUsageBeforeItRunsAnything(t *testing.T) {
	for args, expected := range map[string]string{
		"":                                     "missing --pi",
		"1.11.0":                               `unexpected argument "1.11.0"`,
		"--pi 9.9.9 --format jsn":              `did you mean "json"?`,
		"--pi 9.9.9 --format junit --json":     "conflict",
		"--pi 9.9.9 --fail-on behavior":        `did you mean "behaviour"?`,
		"--pi 9.9.9 --write .":                 "is not empty",
		"--pi 9.9.9 --write compat.go":         "is a file",
		"--pi 9.9.9 --ignore absent.txt":       "absent.txt",
		"--pi 9.9.9 --uses compat.go":          "compat.go:1:",
		"--pi ./fork --bisect agent_settled":   `--pi "./fork" and --against "1.12.0" must both be versions`,
		"--pi 9.9.9 --bisect field-remved:a.b": `did you mean "field-removed"?`,
		"--pi ./absent":                        "name an executable",
	} {
		cmd := compatCommand()
		cmd.SilenceUsage, cmd.SilenceErrors = true, true
		cmd.SetArgs(append([]string{}, strings.Fields(args)...))
		if err := cmd.ExecuteContext(t.Context()); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("compat %s: actual %v, expected %s", args, err, expected)
		}
	}
}
