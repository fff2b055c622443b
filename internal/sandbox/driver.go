package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/pirig/pirig/client"
	"github.com/pirig/pirig/mapper"
	"github.com/pirig/pirig/wire"
)

// A Driver is the client of a test that has no adapter. It starts one pi at the first prompt, and keeps it.
// Calls of its methods must not overlap. [Sandbox.Close] ends its pi.
type Driver struct {
	cwd       string // "" for the default
	piSandbox *Sandbox
	arguments []string
	ctx       context.Context
	cancel    context.CancelFunc

	mu        sync.Mutex
	client    *client.Client
	responses []client.Answer // for the dialogs of the current prompt
	dialogErr error
}

// NewDriver returns a Driver that gives pi arguments, and loads the extensions at the given paths. If cwd is "", it is an empty directory.
func (b *Sandbox) NewDriver(cwd string, extensions, arguments []string) (*Driver, error) {
	d := &Driver{piSandbox: b, arguments: slices.Clone(arguments)}
	b.driver = d
	d.ctx, d.cancel = context.WithCancel(context.Background())
	for _, extension := range extensions {
		path, err := filepath.Abs(extension)
		if _, statErr := os.Stat(path); err != nil || statErr != nil {
			return nil, fmt.Errorf("invalid extension: %w", cmp.Or(err, statErr))
		}
		d.arguments = append(d.arguments, "-e", path)
	}
	var err error
	if cwd != "" {
		d.cwd, err = filepath.Abs(cwd)
	}
	return d, err
}

// GetCwd returns pi's working directory. It creates the default one.
func (d *Driver) GetCwd() (string, error) {
	if d.cwd != "" {
		return d.cwd, nil
	}
	cwd := filepath.Join(filepath.Dir(d.piSandbox.Bin), "work")
	return cwd, os.MkdirAll(cwd, 0o700)
}

// getClient returns the client of the running pi, or nil.
func (d *Driver) getClient() *client.Client {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.client != nil && d.client.Err() != nil {
		_ = d.client.Close() // the turn has reported the exit
		d.client = nil
	}
	return d.client
}

func (d *Driver) connect() (*client.Client, error) {
	if c := d.getClient(); c != nil {
		return c, nil
	}
	// The user's own extensions, skills and settings must not affect the test.
	home := filepath.Join(filepath.Dir(d.piSandbox.Bin), "home")
	env := slices.DeleteFunc(os.Environ(), func(entry string) bool {
		return strings.HasPrefix(entry, "FAKEPI_") || strings.HasPrefix(entry, "PI_CODING_AGENT_")
	})
	cwd, err := d.GetCwd()
	if err = cmp.Or(err, os.MkdirAll(home, 0o700)); err != nil {
		return nil, err
	}
	c, err := client.Connect(d.ctx, client.Options{
		Bin: d.piSandbox.Pi(), Args: d.arguments, Dir: cwd, Env: env, ExtraEnv: []string{"HOME=" + home, "USERPROFILE=" + home},
		OnDialog: d.respondToDialog, Forward: []string{wire.TypeUIRequest, wire.TypeExtensionError}, ConnectTimeout: 4 * client.DefaultConnectTimeout,
	})
	d.mu.Lock()
	defer d.mu.Unlock()
	d.client = c
	return c, err
}

func (d *Driver) respondToDialog(_ context.Context, dialog client.Dialog) (response client.Answer) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if len(d.responses) == 0 {
		d.dialogErr = errors.Join(d.dialogErr, fmt.Errorf("no response remains for the %s dialog %q", dialog.Method, dialog.Title))
		return client.Answer{}
	}
	response, d.responses = d.responses[0], d.responses[1:]
	return response
}

// RunPrompt sends a prompt and returns the events of its turn. Each dialog gets the next of responses.
// It is an error if their numbers differ, or if the turn does not end within the controller's timeout.
func (d *Driver) RunPrompt(text string, responses []client.Answer) ([]mapper.Event, error) {
	c, err := d.connect()
	if err != nil {
		return nil, err
	}
	d.mu.Lock()
	d.responses = responses
	d.mu.Unlock()
	ctx, cancel := context.WithTimeout(d.ctx, d.piSandbox.Controller.Timeout)
	defer cancel()
	events := slices.Collect(c.Send(ctx, client.Message{Text: text}).Events())
	d.mu.Lock()
	defer d.mu.Unlock()
	err, d.dialogErr = d.dialogErr, nil
	if len(d.responses) > 0 {
		err = errors.Join(err, fmt.Errorf("expected %d dialogs, but pi opened %d", len(responses), len(responses)-len(d.responses)))
	}
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		err = errors.Join(err, fmt.Errorf("timed out after %v waiting for the end of the turn", d.piSandbox.Controller.Timeout))
	}
	return events, err
}

// Reset gives every process a scenario in JSON or YAML, and starts a new session in the driver's pi if that is running.
// name is for errors.
func (d *Driver) Reset(name, scenarioText string) error {
	if err := d.piSandbox.Controller.SetScenario(name, scenarioText); err != nil {
		return err
	}
	c := d.getClient()
	if c == nil {
		return nil
	}
	_, err := c.Call(d.ctx, wire.CmdNewSession, nil)
	return err
}

func (d *Driver) close() {
	d.cancel()
	if c := d.getClient(); c != nil {
		_ = c.Close() // a failure is in the events and the journal
	}
}
