//go:build live

package conform

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pirig/pirig/internal/realpi"
	"github.com/pirig/pirig/wire"
)

func createPiACPOptions(t *testing.T, version string, only ...string) Options {
	t.Helper()
	directory, err := realpi.InstallPackages(t.Context(), os.Stderr, "pi-acp@"+version)
	if err != nil {
		t.Fatal(err)
	}
	opts := options(t, true, "", only...)
	opts.Command, opts.Jobs = []string{"node", filepath.Join(directory, "node_modules", "pi-acp", "dist", "index.js")}, 4
	return opts
}

func openRealPi(t *testing.T, version string) RealPi {
	t.Helper()
	pi, err := OpenRealPi(t.Context(), version, os.Stderr)
	if err != nil {
		t.Fatal(err)
	}
	return pi
}

func TestTheKnownBugsOfPiACPAreFoundOnTheFakeAndOnRealPi(t *testing.T) {
	t.Parallel()
	// pi-acp reads with readline, which also ends a line at U+2028.
	expected := map[string]Problem{"crash": Hung, "provider-error": FailureAsSuccess, "reject": FailureAsSuccess, "u2028": LostText}
	for name, realPis := range map[string][]RealPi{"fake": nil, "real": {openRealPi(t, wire.Newest.String())}} {
		opts := createPiACPOptions(t, "0.0.34", "crash", "provider-error", "reject", "u2028", "tool-parallel", "dialog", "cancel-in-tool")
		opts.RealPis = realPis
		report := run(t, opts)
		if diff := cmp.Diff(expected, problems(report)); diff != "" || report.Skipped > 0 {
			t.Errorf("%s: %s; -expected +actual:\n%s", name, report.Summary(), diff)
		}
	}
}

func TestAComparisonFindsAndBisectsTheLostUpdatesOfPiACP(t *testing.T) {
	t.Parallel()
	opts, oldPi := createPiACPOptions(t, "0.0.33", "tool"), openRealPi(t, "0.80.6") // pi-acp 0.0.34 requires pi 0.81
	report, err := Compare(t.Context(), opts, oldPi, openRealPi(t, "0.87.1"))
	if err != nil {
		t.Fatal(err)
	} else if report.Passed != 4 || report.OK() {
		t.Fatalf("expected 4 passes and a difference, actual %s %+v", report.Summary(), report.Comparison)
	}
	if err := report.Comparison.Bisect(t.Context(), opts, oldPi, "pending", wire.Golden, os.Stderr); err != nil {
		t.Fatal(err)
	}
	expected := []Difference{{ruleCount, "tool_call_update[pending]", "2", "0", []string{"tool"}}}
	if diff := cmp.Diff(expected, report.Comparison.Differences); diff != "" {
		t.Errorf("-expected +actual:\n%s", diff)
	}
	if actual := report.Comparison.Bisection; actual.Last != "0.80.6" || actual.First != "0.84.0" {
		t.Errorf("expected the releases 0.80.6 and 0.84.0, actual %+v", actual)
	}
}
