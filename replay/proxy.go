package replay

import (
	"strings"

	"github.com/pirig/pirig/internal/inject"
	"github.com/pirig/pirig/internal/pi/config"
	"github.com/pirig/pirig/internal/upstream"
	"github.com/pirig/pirig/replay/fault"
	"github.com/pirig/pirig/replay/internal/server"
	"github.com/pirig/pirig/replay/internal/stamp"
	"github.com/pirig/pirig/replay/internal/state"
	"github.com/pirig/pirig/scenario"
)

// MainWithUpstream is [Main] with real pi as the source of the records. It is for the shims that pirig writes.
func MainWithUpstream(args []string, pi *upstream.Pi) int {
	return runMain(args, &proxyConfig{pi, (*launch).startProxyServer})
}

// A proxyConfig makes a launch start real pi. start is a field so that fakepi does not link the proxy.
type proxyConfig struct {
	pi    *upstream.Pi
	start func(*launch, *inject.Injector, *stamp.Source)
}

// startProxyServer is [launch.startServer] for real pi, which keeps the session, so the state has an empty one.
func (l *launch) startProxyServer(injector *inject.Injector, source *stamp.Source) {
	store := l.newStore(source)
	store.IsInMemory = true
	initial := state.Config{Store: store, Settings: l.fixture.Settings, Models: l.fixture.Models, DefaultModel: l.fixture.Model}
	settings := l.newServerConfig(injector, state.New(initial, store.Create(l.Dir, "", "")))
	server.ServeProxy(settings, l.proxy.pi, upstream.Launch{Process: l.pi, Argv: l.Args, Fixture: l.fixture})
}

// CheckUpstream returns an error if the settings in env, or their fixture, need a feature that only the fake has.
func CheckUpstream(env []string) error {
	var c Config
	if err := c.applyEnvironment(config.Environment(env).Get); err != nil {
		return err
	}
	faults, turns := c.Faults, []scenario.Turn(nil)
	if scenario.IsFile(c.Fixture) {
		s, err := scenario.ReadFile(c.Fixture)
		if err != nil {
			return err
		}
		faults, turns = append(faults, s.Faults...), s.Turns
	} else if c.Fixture != "" {
		return &upstream.UnsupportedError{Feature: "a transcript as the fixture", Reason: "it has pi's own output; use a scenario"}
	}
	if c.Version != "" {
		return &upstream.UnsupportedError{Feature: EnvVersion + " (--pi-version)", Reason: "real pi has its own version"}
	} else if c.Seed != nil && !strings.Contains(strings.Join(faults, " "), fault.Chaos) {
		return &upstream.UnsupportedError{Feature: EnvSeed + " (--seed) without the fault chaos", Reason: "real pi generates its own ids and timestamps"}
	}
	return upstream.CheckTurns(turns)
}
