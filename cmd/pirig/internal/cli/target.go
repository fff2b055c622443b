package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pirig/pirig/client"
	"github.com/pirig/pirig/internal/pi/executable"
	"github.com/pirig/pirig/internal/realpi"
	"github.com/pirig/pirig/replay"
	"github.com/pirig/pirig/scenario"
)

// targetHelp explains [targetFlags] in a command's help.
const targetHelp = `The first of these rules that applies selects pi:
  1. --pi: a path, a name on PATH, or a version such as 1.11.0 or latest, which is
     installed from npm. With --fixture SCENARIO as well, real pi gets temporary
     home and working directories, no API key, and the scenario as its model.
  2. A flag of the fake, such as --fixture or --fault, or a FAKEPI_* variable: the fake.
  3. $AGENTPROTO_PI_BIN, then pi on PATH.`

// fakeCommand is the hidden command with which pirig starts itself as the fake.
const fakeCommand = "fakepi"

// fakePaths lists the settings that name a file or a directory.
var fakePaths = []string{replay.EnvFixture, replay.EnvJournal, replay.EnvHome, replay.EnvControl}

// fakeFlags are a command's flags for the fake's settings.
type fakeFlags struct{ cmd *cobra.Command }

// addFakeFlags gives cmd a flag for each of [replay.Settings], except those whose variables are named.
func addFakeFlags(cmd *cobra.Command, except ...string) fakeFlags {
	for _, s := range replay.Settings {
		switch {
		case slices.Contains(except, s.Env):
			continue
		case s.Env == replay.EnvFaults:
			cmd.Flags().StringArray(s.Flag, nil, s.Usage)
		case s.IsBoolean():
			cmd.Flags().Bool(s.Flag, false, s.Usage)
		default:
			cmd.Flags().String(s.Flag, "", s.Usage)
		}
		cmd.Flags().Lookup(s.Flag).Annotations = map[string][]string{s.Env: nil}
	}
	return fakeFlags{cmd}
}

// given returns the value of a setting's flag as its variable would hold it, and whether it was given.
func (f fakeFlags) given(s replay.Setting) (string, bool) {
	flag := f.cmd.Flags().Lookup(s.Flag)
	if flag == nil || !flag.Changed {
		return "", false
	}
	if _, ours := flag.Annotations[s.Env]; !ours {
		return "", false
	}
	if list, ok := flag.Value.(interface{ GetSlice() []string }); ok {
		return strings.Join(list.GetSlice(), " "), true
	}
	if s.IsBoolean() {
		return map[string]string{"true": "1", "false": "0"}[flag.Value.String()], true
	}
	return flag.Value.String(), true
}

// settings returns NAME=value for each setting that a flag or, failing that, its
// variable gives. Paths are absolute, so the list is valid in any working directory.
func (f fakeFlags) settings() ([]string, error) {
	var list []string
	for _, s := range replay.Settings {
		value, ok := f.given(s)
		if !ok {
			if value = os.Getenv(s.Env); value == "" {
				continue
			}
		}
		if value != "" && slices.Contains(fakePaths, s.Env) {
			var err error
			if value, err = filepath.Abs(value); err != nil {
				return nil, err
			}
		}
		list = append(list, s.Env+"="+value)
	}
	return list, nil
}

// targetFlags are the flags that choose which pi a command uses.
type targetFlags struct {
	fake    fakeFlags
	pi, cwd string
}

func addTargetFlags(cmd *cobra.Command) *targetFlags {
	f := &targetFlags{fake: addFakeFlags(cmd)}
	cmd.Flags().StringVar(&f.pi, "pi", "", "use real `pi`: a path, a name on PATH, or a version to install")
	cmd.Flags().StringVar(&f.cwd, "cwd", "", "run pi in this `directory`")
	return f
}

// A target says how to start the chosen pi. Call close once pi has ended.
type target struct {
	argv    []string // the program and its first arguments; pi's own follow
	env     []string // the whole environment; a later entry overrides an earlier one
	dir     string   // "" is the current directory
	home    string   // the scratch home of a live pi, else ""
	version string   // of a pi that was installed from npm, else ""
	isFake  bool
	close   func() error
}

// resolve chooses pi as [targetHelp] says, and installs it if need be.
func (f *targetFlags) resolve() (*target, error) {
	t := &target{env: os.Environ(), dir: f.cwd, close: func() error { return nil }}
	if info, err := os.Stat(f.cwd); f.cwd != "" && (err != nil || !info.IsDir()) {
		return nil, fmt.Errorf("--cwd %s is not an existing directory", f.cwd)
	}
	if f.fake.cmd.Flags().Changed("pi") {
		return t, f.resolveReal(t)
	}
	settings, err := f.fake.settings()
	if err != nil {
		return nil, err
	}
	if len(settings) == 0 {
		if t.argv, err = executable.FindCommand(cmp.Or(os.Getenv(executable.EnvVariable), "pi")); err != nil {
			return nil, fmt.Errorf("%w\nuse --pi latest to install pi, or --fixture to play the fake", err)
		}
		return t, nil
	}
	self, err := os.Executable()
	t.argv, t.env, t.isFake = []string{self, fakeCommand}, append(t.env, settings...), true
	return t, err
}

func (f *targetFlags) resolveReal(t *target) error {
	if f.pi == "" {
		return errors.New("--pi is empty: name a path, a name on PATH, or a version")
	}
	script, err := f.liveScenario()
	if err != nil {
		return err
	}
	cmd := f.fake.cmd
	prog, err := realpi.Find(cmd.Context(), f.pi, cmd.ErrOrStderr())
	if err == nil && prog.Version == "" {
		prog.Argv, err = executable.FindCommand(prog.Argv[0])
	}
	t.argv, t.version = prog.Argv, prog.Version
	if err != nil || script == nil {
		return err
	}
	pi, err := realpi.Start(prog, script, realpi.Options{Cwd: f.cwd})
	if err == nil {
		t.argv, t.env, t.dir, t.home, t.close = pi.Argv, pi.Env, pi.Dir, pi.Home, pi.Close
	}
	return err
}

// liveScenario returns the scenario that real pi is to play, or nil, and refuses the fake's other flags.
func (f *targetFlags) liveScenario() (*scenario.Scenario, error) {
	var path string
	for _, s := range replay.Settings {
		switch value, ok := f.fake.given(s); {
		case !ok:
		case s.Env != replay.EnvFixture:
			return nil, fmt.Errorf("--%s is for the fake and --pi names real pi: remove one of them", s.Flag)
		case !scenario.IsFile(value):
			return nil, fmt.Errorf("--fixture %q is not a scenario (.yaml, .yml or .json), which real pi requires: remove --pi to replay it on the fake", value)
		default:
			path = value
		}
	}
	if path == "" {
		return nil, nil
	}
	return scenario.ReadFile(path)
}

// addFault adds to the faults of a target that is the fake.
func (t *target) addFault(spec string) {
	t.env = append(t.env, replay.EnvFaults+"="+strings.TrimSpace(t.getenv(replay.EnvFaults)+" "+spec))
}

// getenv returns a variable of pi's environment.
func (t *target) getenv(name string) string {
	for _, entry := range slices.Backward(t.env) {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value
		}
	}
	return ""
}

// options returns the client options that start this pi.
func (t *target) options() client.Options {
	return client.Options{Bin: t.argv[0], BinArgs: t.argv[1:], Env: t.env, Dir: t.dir}
}
