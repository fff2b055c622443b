package conform

import (
	"cmp"
	"context"
	"errors"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/pirig/pirig/internal/backend"
	"github.com/pirig/pirig/internal/pi/args"
	"github.com/pirig/pirig/replay"
	"github.com/pirig/pirig/replay/fault"
	"github.com/pirig/pirig/wire"
)

// A RealPi is an installed pi on which an adapter can be graded.
type RealPi struct {
	spec    string
	version wire.Version
	backend backend.Backend
}

// OpenRealPi returns the pi that spec names: a version, which it installs, "latest", a path, or a name on PATH.
func OpenRealPi(ctx context.Context, spec string, progress io.Writer) (RealPi, error) {
	if spec == "" {
		return RealPi{}, errors.New("the name of pi is empty: expected a version, latest, a path, or a name on PATH")
	}
	opened, err := backend.Open(ctx, spec, progress)
	if err != nil {
		return RealPi{}, err
	}
	version, err := wire.ParseVersion(opened.GetVersion())
	return RealPi{spec, version, opened}, err
}

// A target is one column of a report: a real pi, or the fake as one version.
type target struct {
	RealPi        // its backend is the fake if its spec is ""
	name   string // unique within a run

	// The plain case sets these before any other case starts.
	plainDuration time.Duration
	plainLatency  time.Duration // see [caseRun.latency]
	mode          args.Mode
}

func createTargets(opts *Options) (targets []*target) {
	for _, pi := range opts.RealPis {
		name := pi.version.String()
		if len(targets) > 0 && targets[0].name == name {
			name += "-new"
		}
		targets = append(targets, &target{RealPi: pi, name: name})
	}
	if len(targets) > 0 {
		return targets
	}
	for _, version := range opts.Versions {
		targets = append(targets, &target{RealPi: RealPi{version: version}, name: version.String()})
	}
	return targets
}

// getFlags returns the command-line flags that select the target.
func (t *target) getFlags() []string {
	if t.backend.IsReal() {
		return []string{"--pi", t.spec}
	}
	return []string{"--pi-version", t.name}
}

// getSettings returns the settings of the shim for a case with these faults.
func (g *grader) getSettings(c Case, pi *target, faults []string) []string {
	specs := strings.Join(faults, " ")
	settings := []string{replay.EnvFixture + "=" + g.workspace.fixture(cmp.Or(c.API, g.API), c.ToolCount), replay.EnvFaults + "=" + specs, replay.EnvGateTimeout + "=0"}
	if !pi.backend.IsReal() {
		settings = append(settings, replay.EnvVersion+"="+pi.name)
	}
	if !pi.backend.IsReal() || strings.Contains(specs, fault.Chaos) {
		settings = append(settings, replay.EnvSeed+"="+strconv.FormatInt(g.Seed, 10))
	}
	return settings
}

// getUnsupportedReason returns the reason why the target cannot play a case, or "".
func (g *grader) getUnsupportedReason(c Case, pi *target) string {
	if !pi.backend.IsReal() {
		return ""
	}
	if unsupported, ok := errors.AsType[*backend.UnsupportedError](pi.backend.Check(g.getSettings(c, pi, c.Faults))); ok {
		return unsupported.Error()
	}
	return ""
}
