package replay

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pirig/pirig/internal/fixture"
	"github.com/pirig/pirig/internal/suggest"
)

// Config is the fake's settings. The zero value echoes every prompt. docs/fake.md describes each one.
type Config struct {
	Fixture string   // a transcript, a scenario, or a directory of transcripts
	Version string   // the version of pi to simulate
	Faults  []string // such as "retry:times=1"
	// Pace is the delay between records. RecordedPace uses the delays of the recording instead.
	Pace         time.Duration
	RecordedPace bool
	Seed         *int64
	// Strict, if true, makes every unexpected command a mismatch, and if false accepts messages that differ from the recorded ones.
	Strict      *bool
	Journal     string         // the directory for a transcript of each process
	GateTimeout *time.Duration // nil means 10 seconds, and 0 no timeout
	Home        string         // the directory for session files and the process count
	// ApplyEdits makes the fake perform the fixture's write and edit calls in its working directory.
	ApplyEdits bool
	// Control is the socket on which a test listens. With SkipsHandshake, the process starts without waiting for that test.
	Control        string
	SkipsHandshake bool
}

// A Setting is one field of [Config] as an environment variable and as a flag of pirig.
type Setting struct {
	Env   string
	Flag  string
	Usage string
	parse func(c *Config, value string) error
}

// IsBoolean reports whether the setting's flag takes no value.
func (s Setting) IsBoolean() bool { return s.Env == EnvStrict || s.Env == EnvApplyEdits }

// The names of the fake's environment variables.
const (
	EnvFixture     = "FAKEPI_FIXTURE"
	EnvVersion     = "FAKEPI_VERSION"
	EnvFaults      = "FAKEPI_FAULTS"
	EnvPace        = "FAKEPI_PACE"
	EnvSeed        = "FAKEPI_SEED"
	EnvStrict      = "FAKEPI_STRICT"
	EnvJournal     = "FAKEPI_JOURNAL"
	EnvGateTimeout = "FAKEPI_GATE_TIMEOUT"
	EnvHome        = "FAKEPI_HOME"
	EnvApplyEdits  = "FAKEPI_APPLY_EDITS"
	EnvControl     = "FAKEPI_CONTROL"
	// EnvControlHandshake, if 0, sets [Config.SkipsHandshake]. It has no flag.
	EnvControlHandshake = "FAKEPI_CONTROL_HANDSHAKE"
)

// Settings lists every setting of the fake.
var Settings = []Setting{
	{EnvFixture, "fixture", "play this `file`: a transcript, a scenario, or a directory of transcripts", func(c *Config, value string) error {
		c.Fixture = value
		return nil
	}},
	{EnvVersion, "pi-version", "behave as this `version` of pi", func(c *Config, value string) error {
		c.Version = strings.TrimSpace(value)
		return nil
	}},
	{EnvFaults, "fault", "inject this `fault`; repeatable (see pirig faults)", func(c *Config, value string) error {
		c.Faults = []string{value}
		return nil
	}},
	{EnvPace, "pace", "the `pace` of records: instant, recorded, or an interval such as 20ms", func(c *Config, value string) (err error) {
		value = strings.TrimSpace(value)
		c.Pace, c.RecordedPace = 0, value == "recorded"
		if !c.RecordedPace && value != "instant" {
			c.Pace, err = parseValue(value, parseDuration, "instant, recorded, or an interval such as 20ms")
		}
		return err
	}},
	{EnvSeed, "seed", "fix ids, timestamps and random choices with this `number`", func(c *Config, value string) error {
		seed, err := parseValue(value, func(text string) (int64, error) { return strconv.ParseInt(text, 10, 64) }, "an integer")
		c.Seed = &seed
		return err
	}},
	{EnvStrict, "strict", "make every unexpected command a mismatch; =false also accepts prompts that differ from the recording", func(c *Config, value string) error {
		isStrict, err := parseValue(value, strconv.ParseBool, "1 or 0")
		c.Strict = &isStrict
		return err
	}},
	{EnvJournal, "journal", "write a transcript of each process to this `directory`", func(c *Config, value string) error {
		c.Journal = value
		return nil
	}},
	{EnvGateTimeout, "gate-timeout", "report a mismatch after waiting this `duration` for an expected client command; 0 disables the timeout (default 10s)", func(c *Config, value string) error {
		timeout, err := parseValue(value, parseDuration, "a duration such as 10s, or 0")
		c.GateTimeout = &timeout
		return err
	}},
	{EnvHome, "home", "keep session files and the process count in this `directory`", func(c *Config, value string) error {
		c.Home = value
		return nil
	}},
	{EnvApplyEdits, "apply-edits", "perform the fixture's write and edit calls in pi's working directory", func(c *Config, value string) (err error) {
		c.ApplyEdits, err = parseValue(value, strconv.ParseBool, "1 or 0")
		return err
	}},
	{EnvControl, "control", "connect each process to the test that listens on this `socket`", func(c *Config, value string) error {
		c.Control = value
		return nil
	}},
}

func parseValue[T any](value string, parse func(string) (T, error), expected string) (T, error) {
	parsed, err := parse(strings.TrimSpace(value))
	if err != nil {
		err = fmt.Errorf("expected %s, not %q", expected, value)
	}
	return parsed, err
}

func parseDuration(value string) (time.Duration, error) {
	if strings.HasPrefix(value, "-") {
		return 0, strconv.ErrRange
	}
	return time.ParseDuration(value)
}

// checkVariableNames rejects a misspelled setting such as FAKEPI_FAULT, which would let a test pass without its fault.
// It accepts other variables with the prefix, such as a test suite's own FAKEPI_BIN.
func checkVariableNames(env []string) error {
	const prefix = "FAKEPI_"
	for _, variable := range env {
		name, value, _ := strings.Cut(variable, "=")
		suffix, hasPrefix := strings.CutPrefix(name, prefix)
		if !hasPrefix || value == "" {
			continue
		}
		var suffixes []string
		for _, setting := range Settings {
			suffixes = append(suffixes, setting.Env[len(prefix):])
		}
		if slices.Contains(suffixes, suffix) {
			continue
		}
		if nearest := suggest.FindNearest(suffix, suffixes); nearest != "" {
			return fmt.Errorf("unknown variable %s=%q; did you mean %s?", name, value, prefix+nearest)
		}
	}
	return nil
}

// applyEnvironment validates c, and overrides each field whose variable has a value.
func (c *Config) applyEnvironment(getenv func(string) string) error {
	c.SkipsHandshake = c.SkipsHandshake || getenv(EnvControlHandshake) == "0"
	if c.Pace < 0 || c.GateTimeout != nil && *c.GateTimeout < 0 {
		return errors.New("invalid Config: Pace and GateTimeout must not be negative")
	}
	for _, setting := range Settings {
		if value := getenv(setting.Env); strings.TrimSpace(value) != "" {
			if err := setting.parse(c, value); err != nil {
				return fmt.Errorf("%s (--%s): %w", setting.Env, setting.Flag, err)
			}
		}
	}
	return nil
}

func (c *Config) getStrictness() fixture.Strictness {
	if c.Strict == nil {
		return fixture.MatchContent
	} else if *c.Strict {
		return fixture.MatchAll
	}
	return fixture.Lenient
}
