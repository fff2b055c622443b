package parity

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/pirig/pirig/internal/realpi"
	"github.com/pirig/pirig/replay"
	"github.com/pirig/pirig/scenario"
	"github.com/pirig/pirig/wire"
)

// envFake makes the test binary the fake.
const envFake = "PARITY_IS_FAKE"

func TestMain(m *testing.M) {
	if os.Getenv(envFake) != "" {
		os.Exit(replay.Main(os.Args[1:]))
	}
	os.Exit(m.Run())
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// notes is a file in the working directory of every conversation.
const notes, notesText = "notes.txt", "two\nlines"

func createWorkDirectory(t *testing.T) string {
	dir := must(filepath.EvalSymlinks(t.TempDir()))
	if err := os.WriteFile(filepath.Join(dir, notes), []byte(notesText), 0o600); err != nil {
		t.Fatal(err)
	}
	return dir
}

func writeFixture(t *testing.T, name string, data []byte) string {
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// fake returns the fake as a child process. Each of settings is NAME=value.
func fake(t *testing.T, v wire.Version, dir, fixture string, settings ...string) realpi.Target {
	env := []string{envFake + "=1", replay.EnvFixture + "=" + fixture, replay.EnvVersion + "=" + v.String(), replay.EnvHome + "=" + t.TempDir()}
	env = append(env, "GORACE=atexit_sleep_ms=0") // under -race, each would otherwise delay its exit by a second
	return realpi.Target{Argv: []string{must(os.Executable())}, Env: append(env, settings...), Dir: dir, Version: v.String()}
}

func scenarioFile(t *testing.T, s *scenario.Scenario) string {
	return writeFixture(t, "scenario.json", must(s.JSON()))
}
