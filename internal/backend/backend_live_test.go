//go:build live

package backend_test

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/pirig/pirig/client"
	"github.com/pirig/pirig/internal/shim"
	"github.com/pirig/pirig/internal/testutil/programs"
	"github.com/pirig/pirig/mapper"
	"github.com/pirig/pirig/pitest"
	"github.com/pirig/pirig/replay"
	"github.com/pirig/pirig/replay/fault"
	"github.com/pirig/pirig/wire"
)

// PIRIG_PI runs these tests on another version.
var realPi = pitest.RealPi(wire.Newest.String())

const toolScenario = `turns: [{repeat: true, replies: [{say: Let me look., tools: [{name: bash, args: {command: ls}, result: "a.txt\n"}]}, {say: There is one file.}]}]`

func writeFile(t *testing.T, path, text string) string {
	t.Helper()
	if !filepath.IsAbs(path) {
		path = filepath.Join(t.TempDir(), path)
	}
	if err := cmp.Or(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
		t.Fatal(err)
	}
	return path
}

func connect(t *testing.T, pi *pitest.Pi, options client.Options) *client.Client {
	t.Helper()
	options.Bin, options.Dir, options.ConnectTimeout = pi.Path, pi.GetCwd(), client.Never
	c, err := client.Connect(t.Context(), options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = c.Close() })
	return c
}

func collectEvents(t *testing.T, turn *client.Turn) pitest.Events {
	t.Helper()
	return slices.Collect(turn.Events())
}

func callCommand(t *testing.T, c *client.Client, command, params string) gjson.Result {
	t.Helper()
	data, err := c.Call(t.Context(), command, wire.Raw(cmp.Or(params, "{}")))
	if err != nil {
		t.Fatal(err)
	}
	return gjson.Parse(string(data))
}

// describeEvents returns the parts of each event that do not depend on the process.
func describeEvents(events pitest.Events) (lines []string) {
	for _, e := range events {
		line := fmt.Sprintf("%s %s %q %d", e.Kind, e.Reason, e.Message, e.DelayMs)
		if e.Kind == mapper.TextDelta {
			line += fmt.Sprintf(" %q", e.Text)
		} else if e.Tool != nil {
			line += fmt.Sprintf(" %s %s %.60s %v", e.Tool.Name, e.Tool.Arguments, gjson.Get(string(e.Tool.Result), "content").Raw, e.Tool.IsError)
		}
		lines = append(lines, line)
	}
	return lines
}

func TestFaultsGiveTheSameEventsOnBothBackends(t *testing.T) {
	t.Parallel()
	version := cmp.Or(os.Getenv(pitest.EnvPi), wire.Newest.String())
	path := writeFile(t, "scenario.yaml", toolScenario)
	real := pitest.New(t, path, realPi)
	fakeEnv := []string{"FAKEPI_FIXTURE=" + path, "FAKEPI_VERSION=" + version, "FAKEPI_HOME=" + t.TempDir()}
	for _, fault := range []string{
		"split", "retry", "retry:times=5,delay=1ms", "retry-partial", "retry-exhausted", "provider-error", "length", "overflow", "overflow-fails", "compact",
		"reject", "no-run", "handled-run", "continue", "dialog", "dialog:at=prompt", "extension-error", "u2028", "huge-line:size=1MB", "slow-ack:delay=1ms",
		"slow-tool:delay=1ms", "coalesce", "crlf", "noise", "bad-json", "unknown-event", "duplicate-ack", "stray-response", "empty-messages", "crash:code=7",
	} {
		t.Run(fault, func(t *testing.T) {
			var responses []client.Answer
			if strings.HasPrefix(fault, "dialog") {
				responses = append(responses, client.Confirm(true))
			}
			// The first turn is the history that a compaction needs.
			fake := connectToFake(t, append(slices.Clip(fakeEnv), "FAKEPI_FAULTS="+fault+map[bool]string{true: ",", false: ":"}[strings.Contains(fault, ":")]+"turn=2"))
			collectEvents(t, fake.Send(t.Context(), client.Message{Text: "first"}))
			expected := describeEvents(collectEvents(t, fake.Send(t.Context(), client.Message{Text: "second"})))

			pi := real.Reset(t, path)
			pi.RunPrompt("first")
			pi.AddTurn(fmt.Sprintf(`{when: second, faults: [%q], replies: %s`, fault, strings.TrimSuffix(toolScenario[strings.Index(toolScenario, "[{say"):], "]")))
			if actual := describeEvents(pi.RunPrompt("second", responses...)); !slices.Equal(actual, expected) {
				t.Errorf("the fake:\n%s\nreal pi:\n%s", strings.Join(expected, "\n"), strings.Join(actual, "\n"))
			}
		})
	}
}

func TestToolsRunOnlyWhenTheScenarioSaysSo(t *testing.T) {
	t.Parallel()
	pi := pitest.New(t, writeFile(t, "scenario.yaml", `
responses: {bash: {merge: {output: scripted}}}
turns:
  - replies:
      - tools:
          - {name: bash, args: {command: touch stubbed}, result: one}
          - {name: bash, args: {command: touch bridged}, result: two, bridge: true}
          - {name: write, args: {path: applied, content: x}, result: three}
          - {name: grep, args: {pattern: x}, result: four}
          - {name: unregistered, result: five, isError: true}
          - {name: bash, args: {command: touch executed; printf six}, result: unused, execute: true}
      - say: Done.`), realPi, pitest.ApplyEdits())
	c := connect(t, pi, client.Options{})
	var results []string
	for _, e := range collectEvents(t, c.Send(t.Context(), client.Message{Text: "go"})).Filter(mapper.ToolResult) {
		results = append(results, fmt.Sprint(e.Tool.ID, " ", gjson.Get(string(e.Tool.Result), "content.0.text"), " ", e.Tool.IsError))
	}
	slices.Sort(results)
	if actual, expected := strings.Join(results, ", "), "call_1 one false, call_2 two false, call_3 three false, call_4 four false, call_5 five true, call_6 six false"; actual != expected {
		t.Errorf("expected %s, actual %s", expected, actual)
	}
	if actual := callCommand(t, c, wire.CmdBash, `{"command":"touch command"}`).Get("output").Str; actual != "scripted" {
		t.Errorf(`expected the output "scripted", actual %q`, actual)
	}
	files, _ := filepath.Glob(filepath.Join(pi.GetCwd(), "*"))
	if expected := []string{filepath.Join(pi.GetCwd(), "applied"), filepath.Join(pi.GetCwd(), "executed")}; !slices.Equal(files, expected) {
		t.Errorf("expected the files %q, actual %q", expected, files)
	}
}

// The extension replaces the function that resolves host names, so this test cannot reach another
// host. It loads after pirig's, and reports what pi can see of the credentials.
const inspectingExtension = `import dns from "node:dns"; import net from "node:net"; import fs from "node:fs";
export default function (pi) {
  dns.lookup = (host) => { throw new Error("looked up " + host); };
  pi.registerCommand("inspect", { async handler(_args, ctx) {
    const directory = process.env.PI_CODING_AGENT_DIR;
    const files = ["auth.json", "models.json", "settings.json"].map((name) => fs.existsSync(directory + "/" + name) && fs.readFileSync(directory + "/" + name, "utf8"));
    const lookup = (_host, _options, callback) => callback(new Error("the connection was allowed"));
    const error = await new Promise((resolve) => net.connect({ host: "model.invalid", port: 443, lookup }).on("error", resolve));
    ctx.ui.notify(JSON.stringify([process.env, process.argv, files, error.message]));
  } });
}`

func TestEveryProviderIsServedOnLoopbackWithoutCredentials(t *testing.T) {
	t.Parallel()
	const secret = "planted-credential"
	var outsideCount atomic.Int64
	outside := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { outsideCount.Add(1) }))
	defer outside.Close()
	agentDirectory := t.TempDir()
	writeFile(t, filepath.Join(agentDirectory, "auth.json"), `{"openai":{"type":"api_key","key":"`+secret+`"}}`)
	writeFile(t, filepath.Join(agentDirectory, "settings.json"), `{"httpProxy":"`+outside.URL+`","apiKeys":{"groq":"`+secret+`"}}`)
	writeFile(t, filepath.Join(agentDirectory, "models.json"), fmt.Sprintf(
		`{"providers":{"own":{"baseUrl":%q,"api":"openai-completions","apiKey":%q,"headers":{"x-key":%[2]q},"models":[{"id":"local","baseUrl":%[1]q}]},"google":{"baseUrl":%[1]q}}}`, outside.URL, secret))
	writeFile(t, filepath.Join(agentDirectory, "extensions", "inspect.js"), inspectingExtension+"\n")
	writeFile(t, filepath.Join(agentDirectory, "extensions", "models.js"), `export default (pi) => pi.registerCommand("models", { handler(_args, ctx) {
	  ctx.ui.notify(JSON.stringify(Object.fromEntries(ctx.modelRegistry.getAll().map((model) => [model.provider, model.id])))); } });`)
	pi := pitest.New(t, writeFile(t, "scenario.yaml", `turns: [{repeat: true, replies: [{say: Served.}]}]`), realPi, pitest.Lenient())
	c := connect(t, pi, client.Options{
		Args:     []string{"--provider", "anthropic", "--model", "claude-haiku-4-5", "--api-key", secret},
		ExtraEnv: []string{"PI_CODING_AGENT_DIR=" + agentDirectory, "GEMINI_API_KEY=" + secret, "AWS_SECRET_ACCESS_KEY=" + secret, "HTTP_PROXY=" + outside.URL, "KEPT=kept-value"},
		Forward:  []string{wire.TypeUIRequest},
	})
	runCommand := func(name string) string {
		return wire.StringAt(collectEvents(t, c.Send(t.Context(), client.Message{Text: name})).Filter(mapper.Forwarded)[0].Text, "message")
	}
	report := runCommand("/inspect")
	if strings.Contains(report, secret) || !strings.Contains(report, "kept-value") || !strings.Contains(report, "refused a connection to model.invalid") {
		t.Fatal("expected no credential, the other variables and a refused connection, actual", gjson.Get(report, "[1,2,3,0.KEPT,0.GEMINI_API_KEY]"))
	}
	checkServed := func(name string) {
		if events := collectEvents(t, c.Send(t.Context(), client.Message{Text: "hello"})); events.GetText() != "Served." {
			t.Errorf("%s: %q", name, describeEvents(events))
		}
	}
	checkServed("--provider anthropic")
	models := gjson.Parse(runCommand("/models")).Map()
	if len(models) < 20 || models["own"].Str != "local" {
		t.Fatalf("expected pi's providers and the client's, actual %v", models)
	}
	for provider, id := range models {
		callCommand(t, c, wire.CmdSetModel, fmt.Sprintf(`{"provider":%q,"modelId":%q}`, provider, id.Str))
		checkServed(provider)
	}
	if actual := len(pi.GetModelRequests()); actual != len(models)+1 || outsideCount.Load() > 0 {
		t.Errorf("expected %d requests on loopback and none at the client's URL, actual %d and %d", len(models)+1, actual, outsideCount.Load())
	}
}

func TestModelPatternsSelectTheirProviders(t *testing.T) {
	t.Parallel()
	const patterns = "anthropic/claude-haiku-4-5,mistral/mistral-large-latest,*/absent,absent/*"
	settingsPath := writeFile(t, "settings.json", `{"enabledModels":["`+strings.ReplaceAll(patterns, ",", `","`)+`"]}`)
	for name, options := range map[string]client.Options{
		"--models":      {Args: []string{"--models", patterns}},
		"enabledModels": {ExtraEnv: []string{"PI_CODING_AGENT_DIR=" + filepath.Dir(settingsPath)}},
	} {
		t.Run(name, func(t *testing.T) {
			c := connect(t, pitest.New(t, "", realPi, pitest.Lenient()), options)
			for _, expected := range []string{"anthropic", "mistral", "anthropic"} {
				if actual := callCommand(t, c, wire.CmdGetState, "").Get("model.provider").Str; actual != expected {
					t.Errorf("expected the provider %s, actual %s", expected, actual)
				}
				if events := collectEvents(t, c.Send(t.Context(), client.Message{Text: "hello"})); events.GetText() != "You said: hello" {
					t.Errorf("%s: expected the model's response, actual %q", expected, describeEvents(events))
				}
				callCommand(t, c, "cycle_model", "")
			}
		})
	}
}

func TestBreakpointsPauseRealPiAndSessionsPersist(t *testing.T) {
	t.Parallel()
	pi := pitest.New(t, writeFile(t, "scenario.yaml", `
turns:
  - when: first
    replies:
      - tools: [{name: bash, args: {command: ls}, result: a, breakpoint: running}]
      - say: One two three.
  - when: abort
    replies: [{say: Waiting., hold: true}]
  - when: resumed
    replies: [{say: Again.}]`), realPi)
	pi.SetBreakpoint("streaming", "text_delta,nth=2")
	c := connect(t, pi, client.Options{})
	turn := c.Send(t.Context(), client.Message{Text: "first"})
	for _, name := range []string{"running", "streaming"} {
		pi.WaitForBreakpoint(name)
		if !callCommand(t, c, wire.CmdGetState, "").Get("isStreaming").Bool() {
			t.Errorf("pi is not streaming at the breakpoint %s", name)
		}
		if name == "streaming" {
			pi.InjectFault("length")
		}
		pi.ResumeBreakpoint(name)
	}
	if events := collectEvents(t, turn); events.GetText() != "One two " || events[len(events)-1].Reason != mapper.MaxTurns {
		t.Errorf("expected the text up to the breakpoint, actual %q", describeEvents(events))
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	turn = c.Send(ctx, client.Message{Text: "abort"})
	for event := range turn.Events() {
		if event.Kind == mapper.TextDelta {
			cancel()
		}
	}
	if reason, err := turn.Wait(); reason != mapper.Cancelled || c.Close() != nil {
		t.Errorf("expected a cancelled turn and a normal exit, actual %s, %v, %v", reason, err, c.Close())
	}

	resumed := connect(t, pi, client.Options{Session: c.SessionID()})
	collectEvents(t, resumed.Send(t.Context(), client.Message{Text: "resumed"}))
	requests := pi.GetModelRequests()
	if actual := requests[len(requests)-1].Messages[0].Text; actual != "first" {
		t.Errorf(`expected the resumed history to start with "first", actual %q`, actual)
	}
}

func TestPrintModeUsesTheScenario(t *testing.T) {
	t.Parallel()
	pi := pitest.New(t, writeFile(t, "scenario.yaml", toolScenario), realPi, pitest.Faults("retry"))
	if output, err := pi.Command("pi", "-p", "list").CombinedOutput(); string(output) != "There is one file.\n" || err != nil {
		t.Errorf("actual %q, %v", output, err)
	}
}

func TestFeaturesOfTheFakeAreSkipped(t *testing.T) {
	t.Parallel()
	for name, start := range map[string]func(*testing.T){
		"transcript": func(t *testing.T) { pitest.New(t, "../../golden/1.12.0/plain.jsonl", realPi) },
		"version":    func(t *testing.T) { pitest.New(t, "", realPi, pitest.Version("0.84.0")) },
		"calls": func(t *testing.T) {
			pitest.New(t, writeFile(t, "s.yaml", `turns: [{replies: [{tools: [{name: a, calls: [{name: bash}]}]}]}]`), realPi)
		},
		"added turn": func(t *testing.T) {
			pitest.New(t, "", realPi).AddTurn(`{replies: [{tools: [{name: a, calls: [{name: bash}]}]}]}`)
		},
	} {
		t.Run(name, func(t *testing.T) {
			start(t)
			t.Error("the test was not skipped")
		})
	}
}

func connectToFake(t *testing.T, env []string) *client.Client {
	t.Helper()
	directory := t.TempDir()
	c, err := client.Connect(t.Context(), client.Options{
		InProcess: func(ctx context.Context, args []string, stdin io.Reader, stdout io.WriteCloser, stderr io.Writer) int {
			return replay.Process{Args: args, Env: env, Dir: directory, Stdin: stdin, Stdout: stdout, Stderr: stderr}.Run(ctx)
		},
		OnDialog: func(context.Context, client.Dialog) client.Answer { return client.Confirm(true) },
		Forward:  []string{wire.TypeUIRequest, wire.TypeExtensionError},
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = c.Close() })
	return c
}

func TestFaultsThatWaitForTheClient(t *testing.T) {
	t.Parallel()
	pi := pitest.New(t, writeFile(t, "scenario.yaml", `
turns:
  - {when: hold, faults: [hold], replies: [{say: One two.}]}
  - {when: stall, faults: [stall], replies: [{say: One two.}]}
  - {when: tool, replies: [{tools: [{name: bash, args: {command: ls}, result: a, hold: true, breakpoint: held}]}]}
  - {when: steered, replies: [{say: After the steer.}]}`), realPi)
	unsolicited := make(chan *client.Turn, 1)
	c := connect(t, pi, client.Options{OnUnsolicited: func(turn *client.Turn) { unsolicited <- turn }})
	cancelAtFirstDelta := func(prompt string) {
		turn := c.Send(t.Context(), client.Message{Text: prompt})
		var events pitest.Events
		for event := range turn.Events() {
			events = append(events, event)
			turn.Cancel()
		}
		if events.GetText() != "One " || events[len(events)-1].Reason != mapper.Cancelled {
			t.Errorf("%s: expected one delta and a cancellation, actual %q", prompt, describeEvents(events))
		}
	}
	cancelAtFirstDelta("hold")
	cancelAtFirstDelta("stall")

	pi.InjectFault("unsolicited:delay=1ms")
	if actual := collectEvents(t, <-unsolicited).GetText(); actual != fault.UnsolicitedText {
		t.Errorf("expected %q, actual %q", fault.UnsolicitedText, actual)
	}

	var events pitest.Events
	for event := range c.Send(t.Context(), client.Message{Text: "tool"}).Events() {
		events = append(events, event)
		if event.Kind == mapper.ToolCall {
			pi.WaitForBreakpoint("held")
			callCommand(t, c, wire.CmdSteer, `{"message":"steered"}`)
			pi.ResumeBreakpoint("held")
		}
	}
	if events.GetText() != "After the steer." {
		t.Errorf("expected the steer's turn, actual %q", describeEvents(events))
	}
}

func TestAPromptWithoutATurnIsAMismatch(t *testing.T) {
	t.Parallel()
	directory, path := t.TempDir(), writeFile(t, "scenario.yaml", `turns: [{when: expected, replies: [{say: Yes.}]}]`)
	pirig := filepath.Join(programs.GetDirectory(t), "pirig")
	if output, err := exec.Command(pirig, "shim", directory, "--pi", wire.Newest.String(), "--fixture", path).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	cmd := exec.Command(shim.Binary(directory), "--mode", "json", "other")
	cmd.Env, cmd.Dir = []string{"HOME=" + t.TempDir()}, t.TempDir()
	if output, _ := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() != replay.ExitMismatch || !strings.Contains(string(output), `matches "expected"`) {
		t.Errorf("expected a mismatch, actual status %d and %s", cmd.ProcessState.ExitCode(), output)
	}
}
