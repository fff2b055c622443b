// Package backend creates the shims whose pi plays a fixture: the fake, or real pi behind the proxy.
package backend

import (
	"context"
	"fmt"
	"io"
	"os"
	"runtime"

	"github.com/pirig/pirig/internal/pi/record"
	"github.com/pirig/pirig/internal/realpi"
	"github.com/pirig/pirig/internal/shim"
	"github.com/pirig/pirig/internal/upstream"
	"github.com/pirig/pirig/replay"
	"github.com/pirig/pirig/scenario"
	"github.com/pirig/pirig/wire"
)

// EnvPi is the variable that makes the test APIs use real pi. Its value is as for [Open].
const EnvPi = "PIRIG_PI"

// An UnsupportedError names a feature of the fake that cannot work on real pi. Tests skip on it.
type UnsupportedError = upstream.UnsupportedError

// A Backend is what plays a fixture. The zero Backend is the fake. It may be used for any number of shims.
type Backend struct{ realPi *realpi.Proxied }

// Open returns the fake if spec is "". Otherwise spec is a version to install, "latest", a path, or a name on PATH.
// progress, which may be nil, receives a line before each slow step.
func Open(ctx context.Context, spec string, progress io.Writer) (Backend, error) {
	if spec == "" {
		return Backend{}, nil
	}
	pi, err := realpi.PrepareProxied(ctx, spec, progress)
	return Backend{pi}, err
}

// IsReal reports whether the backend is real pi.
func (b Backend) IsReal() bool { return b.realPi != nil }

// GetVersion returns the version of real pi, or "" for the fake.
func (b Backend) GetVersion() string {
	if !b.IsReal() {
		return ""
	}
	return b.realPi.Version
}

// Check validates the fake's settings in env, and the fixture that they name. The error may be an [*UnsupportedError].
func (b Backend) Check(env []string) error {
	if !b.IsReal() {
		return replay.Check(env)
	} else if err := replay.CheckUpstream(env); err != nil {
		return err
	}
	if version, _ := wire.ParseVersion(b.realPi.Version); version.Compare(wire.Oldest) >= 0 && !version.Has(wire.AgentSettled) {
		// A fault that is valid in general can have a position that this version lacks.
		if err := replay.Check(env); err != nil {
			return err
		} else if err := replay.Check(append([]string{replay.EnvVersion + "=" + version.String()}, env...)); err != nil {
			return &UnsupportedError{Feature: "a fault on pi " + b.realPi.Version, Reason: err.Error()}
		}
	}
	return replay.Check(env)
}

// CheckTurns returns an [*UnsupportedError] if the backend cannot play one of turns.
func (b Backend) CheckTurns(turns []scenario.Turn) error {
	if !b.IsReal() {
		return nil
	}
	return upstream.CheckTurns(turns)
}

// GetSettings returns the settings of a shim that plays on this backend. env has the fake's settings.
// For real pi the shim's program must call [Main], which fakepi does not.
func (b Backend) GetSettings(env []string) shim.Settings {
	settings := shim.Settings{Env: env}
	if b.IsReal() {
		settings.RealPi = record.Encode(b.realPi)
	}
	return settings
}

// Main runs this process as the pi of its shim, or as the fake if it has none, and returns the exit status.
func Main(args []string) int {
	settings, _ := shim.Current() // replay.Main reports an error
	if settings == nil || settings.RealPi == "" {
		return replay.Main(args)
	}
	var pi realpi.Proxied
	err := wire.Unmarshal([]byte(settings.RealPi), &pi)
	version, versionErr := wire.ParseVersion(pi.Version)
	if err != nil || versionErr != nil || len(pi.Argv) == 0 {
		fmt.Fprintf(os.Stderr, "fakepi: %s has an invalid realPi; run pirig shim again\n", shim.SettingsFile)
		return replay.ExitBadSetting
	}
	runtime.GOMAXPROCS(1) // the proxy's goroutines run one after another, so further threads only add wake-ups
	return replay.MainWithUpstream(args, &upstream.Pi{Version: version, CreateCommand: pi.CreateCommand})
}
