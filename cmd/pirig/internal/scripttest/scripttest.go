// Package scripttest runs testscript scenarios outside "go test".
package scripttest

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/pirig/pirig/internal/sandbox"
	"github.com/pirig/pirig/internal/sys/textfile"
	"github.com/pirig/pirig/pitest/piscript"
)

// A Runner runs scripts. It is safe for concurrent use.
type Runner struct {
	Bin     string // a directory to put first on PATH
	Root    string // the value of $ROOT
	Update  bool   // a failed cmp changes the script's file
	Verbose bool
	Timeout time.Duration
}

// A Result is the verdict on one script.
type Result struct {
	Name    string  `json:"name"`
	Verdict string  `json:"verdict"`
	Detail  string  `json:"detail"` // the script's log
	Seconds float64 `json:"seconds"`
	// SkipReason is also in Detail. It is "" unless the script was skipped with a message.
	SkipReason string `json:"-"`
}

// The verdicts.
const (
	Pass = "pass"
	Fail = "fail"
	Skip = "skip"
)

// Run runs one script. An error means that its file could not be read or updated.
func (r Runner) Run(path string) (Result, error) {
	text, err := textfile.Read(path)
	if err != nil {
		return Result{}, err
	}
	dir, err := os.MkdirTemp("", "pirig-test-")
	if err != nil {
		return Result{}, err
	}
	defer os.RemoveAll(dir)
	// testscript knows neither CRLF nor a byte order mark, so it gets a clean copy.
	clean, script := strings.ReplaceAll(text, "\r\n", "\n"), filepath.Join(dir, filepath.Base(path))
	if err := os.WriteFile(script, []byte(clean), 0o600); err != nil {
		return Result{}, err
	}

	started := time.Now()
	t := &test{verbose: r.Verbose, verdict: Pass}
	t.Run("", func(t testscript.T) {
		testscript.RunT(t, piscript.With(testscript.Params{Files: []string{script}, UpdateScripts: r.Update, Deadline: started.Add(r.Timeout), Setup: r.setup}))
	})
	result := Result{path, t.verdict, strings.TrimSpace(strings.ReplaceAll(t.log.String(), script, path)), time.Since(started).Round(time.Millisecond).Seconds(), t.skipReason}

	updated, err := textfile.Read(script)
	if err != nil || updated == clean {
		return result, err
	}
	if clean != text {
		updated = strings.ReplaceAll(updated, "\n", "\r\n")
	}
	return result, os.WriteFile(path, []byte(updated), 0o666)
}

func (r Runner) setup(env *testscript.Env) error {
	home := filepath.Join(env.WorkDir, ".home")
	env.Setenv("HOME", home)
	env.Setenv("USERPROFILE", home)
	env.Setenv("ROOT", r.Root)
	path, err := sandbox.PrependPath(r.Bin, env.Getenv("PATH"))
	env.Setenv("PATH", path)
	return errors.Join(err, os.Mkdir(home, 0o700))
}

// Find replaces each directory in a list by the .txtar files in it.
func Find(paths []string) (scripts []string, err error) {
	for _, path := range paths {
		info, err := os.Stat(path)
		if err != nil {
			return nil, err
		} else if !info.IsDir() {
			scripts = append(scripts, path)
			continue
		}
		files, err := os.ReadDir(path)
		before := len(scripts)
		for _, file := range files {
			if filepath.Ext(file.Name()) == ".txtar" {
				scripts = append(scripts, filepath.Join(path, file.Name()))
			}
		}
		if len(scripts) == before {
			return nil, errors.Join(err, fmt.Errorf("the directory %s contains no script (.txtar)", path))
		}
	}
	return scripts, nil
}

// A test stands for [testing.T]. As there, a failure ends the goroutine that [test.Run] started.
type test struct {
	verbose    bool
	verdict    string
	log        strings.Builder
	skipReason string
}

func (t *test) Run(_ string, f func(testscript.T)) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		f(t)
	}()
	<-done
}

func (t *test) Parallel()     {}
func (t *test) Verbose() bool { return t.verbose }

func (t *test) Log(args ...any) { fmt.Fprintln(&t.log, strings.TrimSpace(fmt.Sprint(args...))) }

func (t *test) Skip(args ...any) {
	t.Log(args...)
	t.verdict, t.skipReason = Skip, fmt.Sprint(args...)
	runtime.Goexit()
}

func (t *test) Fatal(args ...any) {
	t.Log(append([]any{"FAIL: "}, args...)...)
	t.FailNow()
}

func (t *test) FailNow() {
	t.verdict = Fail
	runtime.Goexit()
}
