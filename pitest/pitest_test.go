package pitest_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pirig/pirig/client"
	"github.com/pirig/pirig/mapper"
	"github.com/pirig/pirig/pitest"
)

// runPrompt is the adapter under test.
func runPrompt(t testing.TB, pi, prompt string) (string, error) {
	c, err := client.Connect(t.Context(), client.Options{Bin: pi})
	if err != nil {
		return "", err
	}
	defer c.Close()
	var responseText []byte
	turn := c.Send(t.Context(), client.Message{Text: prompt})
	for e := range turn.Events() {
		responseText = mapper.AppendAnswer(responseText, e)
	}
	_, err = turn.Wait()
	return string(responseText), err
}

// A spy stands for a test whose failure is the thing under test.
type spy struct {
	testing.TB
	errors   []string
	cleanups []func()
}

func (s *spy) Cleanup(f func()) { s.cleanups = append(s.cleanups, f) }
func (s *spy) Failed() bool     { return len(s.errors) > 0 }
func (s *spy) Errorf(format string, args ...any) {
	s.errors = append(s.errors, fmt.Sprintf(format, args...))
}

func (s *spy) Fatalf(format string, args ...any) {
	s.Errorf(format, args...)
	runtime.Goexit()
}

// failures runs a test to its end, and returns what it failed with.
func failures(t *testing.T, test func(testing.TB)) string {
	s, done := &spy{TB: t}, make(chan struct{})
	go func() {
		defer close(done)
		defer func() {
			for _, cleanup := range slices.Backward(s.cleanups) {
				cleanup()
			}
		}()
		test(s)
	}()
	<-done
	return strings.Join(s.errors, "\n")
}

func Example() {
	test := func(t testing.TB) {
		pi := pitest.New(t, "", pitest.Faults("retry"))
		responseText, err := runPrompt(t, pi.Path, "hello")
		fmt.Println(responseText, err, pi.Prompts())
	}
	testing.Benchmark(func(b *testing.B) { test(b); b.SkipNow() }) // an example has no testing.T
	// Output: You said: hello <nil> [hello]
}

func TestParallelTestsEachHaveTheirOwnFake(t *testing.T) {
	for i := range 16 {
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			t.Parallel()
			pi, prompt := pitest.New(t, "", pitest.Faults("crash:process=2"), pitest.Version("0.80.3")), fmt.Sprint("prompt ", i)
			if responseText, err := runPrompt(t, pi.Path, prompt); responseText != "You said: "+prompt || err != nil {
				t.Errorf("actual %q, %v", responseText, err)
			}
			if _, err := runPrompt(t, pi.Path, "again"); err == nil {
				t.Error("the second process did not crash")
			}
			if diff := cmp.Diff([]string{prompt, "again"}, pi.Prompts()); diff != "" || pi.Journals()[0].Pi != "0.80.3" || pi.Commands()[0].Type != "get_state" {
				t.Errorf("%s%v", diff, pi.Commands())
			}
		})
	}
}

const golden = "../golden/1.11.0/tool.jsonl"

func TestWhatFailsATest(t *testing.T) {
	for _, row := range []struct {
		fixture, prompt string
		options         []pitest.Option
		expected        string
	}{
		{golden, "run echo hi", nil, ""},
		{golden, "something else", nil, "mismatch: "},
		{golden, "something else", []pitest.Option{pitest.Lenient()}, ""},
		{"", "hello", []pitest.Option{pitest.Faults("crash:turn=2")}, "crash:turn=2 never fired"},
		{"", "", []pitest.Option{pitest.Faults("retry")}, "nothing started the fake"},
		{"", "", []pitest.Option{pitest.Faults("retri")}, `did you mean "retry"`},
		{"missing.jsonl", "", nil, "PIRIG_RECORD=1"},
	} {
		actual := failures(t, func(t testing.TB) {
			if pi := pitest.New(t, row.fixture, row.options...); row.prompt != "" {
				_, _ = runPrompt(t, pi.Path, row.prompt) // a test that overlooks the error must fail all the same
			}
		})
		if (actual == "") != (row.expected == "") || !strings.Contains(actual, row.expected) {
			t.Errorf("%q on %q: actual %q, expected %q", row.prompt, row.fixture, actual, row.expected)
		}
	}
}

func TestAProcessWithoutATranscriptFailsTheTest(t *testing.T) {
	directory := t.TempDir()
	recording, err := os.ReadFile(golden)
	if err = errors.Join(err, os.WriteFile(filepath.Join(directory, "1.jsonl"), recording, 0o600)); err != nil {
		t.Fatal(err)
	}
	actual := failures(t, func(t testing.TB) {
		pi := pitest.New(t, directory)
		for range 2 {
			_, _ = runPrompt(t, pi.Path, "run echo hi") // the test must fail although it ignores the error
		}
	})
	if expected := "and this is process 2"; !strings.Contains(actual, expected) {
		t.Errorf("expected a failure with %q, actual %q", expected, actual)
	}
}

func TestCommandsJournalsAndFailuresHaveNoSecrets(t *testing.T) {
	const secret = "zq81xKw04mTr7bVn"
	t.Setenv("ADAPTER_TOKEN", secret)
	var observed string
	failure := failures(t, func(t testing.TB) {
		pi := pitest.New(t, golden)
		_, _ = runPrompt(t, pi.Path, "log in with "+secret) // a mismatch that quotes the prompt
		observed = pi.Prompts()[0] + string(pi.Journals()[0].Bytes())
	})
	for _, text := range []string{observed, failure} {
		if strings.Contains(text, secret) || !strings.Contains(text, "log in with ") {
			t.Errorf("expected the prompt without the secret, actual %q", text)
		}
	}
}

func TestAFailureOmitsASecretThatAnEarlierCommandAssigned(t *testing.T) {
	const secret = "zq81xKw04mTr7bVn"
	path := filepath.Join(t.TempDir(), "scenario.yaml")
	if err := os.WriteFile(path, []byte("turns: [{when: ^set, replies: [{say: Done.}]}]"), 0o600); err != nil {
		t.Fatal(err)
	}
	failure := failures(t, func(t testing.TB) {
		pi := pitest.New(t, path)
		pi.RunPrompt("set PASSWORD=" + secret)
		pi.RunPrompt("log in with " + secret) // a mismatch
	})
	if strings.Contains(failure, secret) || !strings.Contains(failure, "log in with ") {
		t.Errorf("expected the prompt without the secret, actual %q", failure)
	}
}

func TestAFakeThatStillRunsIsKilled(t *testing.T) {
	var cmd *exec.Cmd
	t.Run("", func(t *testing.T) {
		cmd = exec.Command(pitest.New(t, "", pitest.Faults("ignore-term")).Path, "--mode", "rpc")
		cmd.Stdin = strings.NewReader(`{"type":"get_state"}` + "\n")
		stdout, _ := cmd.StdoutPipe()
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		if _, err := stdout.Read(make([]byte, 1)); err != nil {
			t.Fatal(err)
		}
	})
	if cmd.Wait() == nil {
		t.Error("it lived until it gave up by itself")
	}
}

func TestAnAdapterProcessFindsTheFakeAndNoOtherSetting(t *testing.T) {
	t.Setenv("FAKEPI_FAULTS", "start-fail")
	pi := pitest.New(t, "")
	cmd := pi.Command("pi", "-p", "hello")
	if out, err := cmd.Output(); string(out) != "You said: hello\n" {
		t.Errorf("actual %q, %v", out, err)
	}
	if !slices.Contains(cmd.Env, "PI_COMMAND="+pi.Path) || !slices.Contains(cmd.Env, "PATH="+filepath.Dir(pi.Path)+string(os.PathListSeparator)+os.Getenv("PATH")) {
		t.Errorf("actual %q", cmd.Env)
	}
}

func TestUsersDoNotBuildTheHeavyLibraries(t *testing.T) {
	out, err := exec.Command("go", "list", "-deps", ".").Output()
	if err != nil {
		t.Fatal(err)
	}
	for _, heavy := range []string{"gitleaks", "modelcontextprotocol", "acp-go-sdk", "cobra", "testscript", "pirig/golden"} {
		if strings.Contains(string(out), heavy) {
			t.Errorf("pitest imports %s", heavy)
		}
	}
}

func TestEnvFailsIfTheTemporaryDirectoryCannotBeOnPATH(t *testing.T) {
	directory := filepath.Join(t.TempDir(), "a"+string(os.PathListSeparator)+"b")
	if err := os.Mkdir(directory, 0o700); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"GOTMPDIR", "TMPDIR", "TMP"} {
		t.Setenv(name, directory)
	}
	t.Run("new temporary directory", func(t *testing.T) {
		if actual := failures(t, func(t testing.TB) { pitest.New(t, "").Env() }); !strings.Contains(actual, "set TMPDIR") {
			t.Errorf("the failures are %q, expected one that names TMPDIR", actual)
		}
	})
}
