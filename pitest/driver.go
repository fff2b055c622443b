package pitest

import (
	"errors"
	"testing"

	"github.com/pirig/pirig/client"
	"github.com/pirig/pirig/internal/backend"
	"github.com/pirig/pirig/internal/provider"
	"github.com/pirig/pirig/internal/sys/textfile"
	"github.com/pirig/pirig/mapper"
)

// EnvPi is the variable that runs every test on real pi. It takes the values of [RealPi], and overrides that option.
const EnvPi = backend.EnvPi

// RealPi makes real pi play the scenario, without a key. spec is a version to install, "latest", a path, or a name on PATH.
// The test is skipped if it needs a feature that only the fake has.
func RealPi(spec string) Option { return func(c *config) { c.realPi = spec } }

// Extensions makes [Pi.RunPrompt] load the extensions at these paths. On the fake, which loads none, the test is skipped.
func Extensions(paths ...string) Option {
	return func(c *config) { c.extensions = append(c.extensions, paths...) }
}

// Args adds arguments to the pi that [Pi.RunPrompt] starts.
func Args(args ...string) Option { return func(c *config) { c.args = append(c.args, args...) } }

// Cwd sets the working directory of the pi that [Pi.RunPrompt] starts. The default is an empty directory.
func Cwd(directory string) Option { return func(c *config) { c.cwd = directory } }

// skipIfUnsupported skips the test if err names a feature that real pi lacks, and otherwise ends it on an error.
func (p *Pi) skipIfUnsupported(err error) {
	p.t.Helper()
	if unsupported, ok := errors.AsType[*backend.UnsupportedError](err); ok {
		p.t.Skipf("pitest: %v", unsupported)
	}
	p.must(err)
}

// Events are the events of one turn. The last is its turn-end. Each extension_ui_request
// and extension_error is an event of kind [mapper.Forwarded].
type Events []mapper.Event

// GetText returns the text of the assistant's response.
func (events Events) GetText() string {
	var text []byte
	for _, event := range events {
		text = mapper.AppendAnswer(text, event)
	}
	return string(text)
}

// Filter returns the events of one kind.
func (events Events) Filter(kind mapper.Kind) (matching Events) {
	for _, event := range events {
		if event.Kind == kind {
			matching = append(matching, event)
		}
	}
	return matching
}

// RunPrompt drives pi for a test that has no adapter, and returns the events of the turn. The first call starts pi.
// Each dialog gets the next of responses, and the test ends if their numbers differ.
func (p *Pi) RunPrompt(text string, responses ...client.Answer) Events {
	p.t.Helper()
	p.getController()
	events, err := p.driver.RunPrompt(text, responses)
	p.must(err)
	return events
}

// GetCwd returns the working directory of the pi that [Pi.RunPrompt] starts.
func (p *Pi) GetCwd() string {
	p.t.Helper()
	cwd, err := p.driver.GetCwd()
	p.must(err)
	return cwd
}

// Reset returns this pi for the subtest t, with the scenario file at path and a new session in the same process.
// It discards the commands and model requests so far. The subtests must not be parallel.
func (p *Pi) Reset(t testing.TB, path string) *Pi {
	t.Helper()
	reused := *p
	reused.t = t
	reused.getController()
	text, err := textfile.Read(path)
	reused.must(err)
	reused.skipIfUnsupported(p.driver.Reset(path, text))
	return &reused
}

// A ModelRequest is the system prompt, the tools and the messages that the model received, in the same shape for every API.
type ModelRequest = provider.Request

// A ModelTool is the declaration of a tool in a [ModelRequest].
type ModelTool = provider.Tool

// A ModelMessage is a message in a [ModelRequest].
type ModelMessage = provider.RequestMessage

// GetModelRequests returns the requests that real pi has sent to the model. On the fake, which sends none, the test is skipped.
func (p *Pi) GetModelRequests() []ModelRequest {
	p.t.Helper()
	if !p.piSandbox.Backend.IsReal() {
		p.t.Skipf("pitest: GetModelRequests needs real pi: use the option RealPi, or set %s", EnvPi)
	}
	requests, err := p.getController().GetModelRequests()
	p.must(err)
	return requests
}
