package replay

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/pirig/pirig/internal/pi/args"
	"github.com/pirig/pirig/internal/pi/record"
	"github.com/pirig/pirig/replay/internal/stamp"
	"github.com/pirig/pirig/replay/internal/state"
	"github.com/pirig/pirig/wire"
)

// runUtilityCommand runs a subcommand or a flag that starts no session, and ends the process. It returns if there is none.
func (l *launch) runUtilityCommand(source *stamp.Source) {
	switch words := l.argv.Subcommand; {
	case slices.Equal(words, []string{"list"}):
		l.printAndExit("No packages installed.")
	case len(words) > 1 && words[0] == "auth" && words[1] == "check" && l.fixture.Version.Has(wire.AuthCheck) && !args.Parse(words[2:]).HasFlag("help"):
		l.checkAuth(words[2:])
	case words != nil:
		l.checkSetting(fmt.Errorf(`the subcommand %q is not implemented; the fake has only "list" and "auth check"`, strings.Join(words[:min(len(words), 2)], " ")))
	case l.argv.HasFlag("version"):
		l.printAndExit(l.fixture.Version.String())
	case l.argv.GetValue("export") != "":
		l.exportSession(source)
	case l.argv.HasFlag("help"):
		l.printAndExit(formatHelp())
	case l.argv.HasFlag("list-models"):
		l.printAndExit(formatModelList(l.fixture.Models, l.argv.GetValue("list-models")))
	}
}

// exportSession implements --export.
func (l *launch) exportSession(source *stamp.Source) {
	path := l.pi.ResolvePath(l.argv.GetValue("export"))
	s, _, err := l.newStore(source).Read(path)
	if errors.Is(err, fs.ErrNotExist) {
		l.refuse("Error: File not found: " + path)
	}
	s = l.checkSession(s, err)
	outputPath := state.GetDefaultExportPath(path)
	if len(l.argv.Messages) > 0 {
		outputPath = l.argv.Messages[0]
	}
	l.checkSession(s, s.WriteHTML(l.pi.ResolvePath(outputPath)))
	l.printAndExit("Exported to: " + outputPath)
}

// An authStatus is the output of auth check --json.
type authStatus struct {
	Status      string `json:"status"`
	Provider    string `json:"provider"`
	Reason      string `json:"reason,omitzero"`
	AuthType    string `json:"authType,omitzero"`
	Credentials string `json:"credentials,omitzero"`
}

// checkAuth implements auth check. The providers of the fixture's models are ready.
func (l *launch) checkAuth(words []string) {
	const exitInvalid = 2
	fail := func(message string) {
		l.process.WriteStderr("Error: " + message + "\n")
		l.process.Exit(exitInvalid)
	}
	argv := args.ParseAs(slices.DeleteFunc(slices.Clone(words), func(word string) bool {
		return word == "--json" || word == "--credentials" || word == "--no-refresh"
	}), l.fixture.Version)
	provider, name := argv.GetValue("provider"), argv.GetValue("model")
	switch {
	case len(argv.UnknownFlags) > 0:
		l.refuse("Unknown option " + argv.UnknownFlags[0] + ` for "auth check".` + "\n" +
			`Use "pi --help" or "pi auth check --provider <provider> [--json] [--credentials] [--no-refresh]".`)
	case len(argv.Diagnostics) > 0:
		fail(argv.Diagnostics[0].Message)
	case argv.HasFlag("api-key") || len(argv.Messages)+len(argv.Files)+len(argv.Subcommand) > 0:
		fail("Auth commands only accept --provider and --model")
	case provider == "" && name == "":
		fail("Auth checks require --provider <provider> or --model <model>")
	}
	model, provider, _ := findModel(l.fixture.Models, provider, name)
	if model != nil {
		provider = model.Provider
	}
	result, exitStatus := authStatus{Status: "ready", Provider: provider, AuthType: "api_key"}, 0
	switch isKnown := hasProvider(l.fixture.Models, provider); {
	case provider == "":
		result, exitStatus = authStatus{Status: "invalid", Provider: name, Reason: "invalid_state"}, exitInvalid
	case !isKnown:
		result, exitStatus = authStatus{Status: "not_ready", Provider: provider, Reason: "provider_not_found"}, 1
	case slices.Contains(words, "--credentials"):
		result.Credentials = "fakepi"
	}
	if slices.Contains(words, "--json") {
		l.process.WriteLine(string(record.Encode(result)))
	} else {
		l.process.WriteLine(cmp.Or(result.Credentials, result.Status))
	}
	l.process.Exit(exitStatus)
}
