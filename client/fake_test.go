//go:build unix

package client_test

import (
	"context"
	"errors"
	"flag"
	"io"
	"log"
	"os"
	"path/filepath"
	"runtime"
	"runtime/pprof"
	"syscall"
	"testing"
	"time"

	"github.com/pirig/pirig/client"
	"github.com/pirig/pirig/replay"
)

// envLock makes the test binary the fake. It names a file that the fake, and any child of it, keeps locked.
const envLock = "CLIENT_TEST_LOCK"

func TestMain(m *testing.M) {
	if path := os.Getenv(envLock); path != "" {
		if err := syscall.Flock(must(syscall.Open(path, syscall.O_CREAT|syscall.O_RDWR, 0o600)), syscall.LOCK_SH); err != nil {
			panic(err)
		}
		os.Exit(replay.Main(os.Args[1:]))
	}
	// Defaults, which the command line overrides. The parallel tests mostly wait for child processes.
	if err := errors.Join(flag.Set("rapid.seed", "1"), flag.Set("test.parallel", "8")); err != nil {
		panic(err)
	}
	descriptorCount, goroutineCount := countDescriptors(), runtime.NumGoroutine()
	if code := m.Run(); code != 0 {
		os.Exit(code)
	}
	if actual := countDescriptors(); actual > descriptorCount {
		log.Fatalf("%d descriptors are open after the tests, expected %d", actual, descriptorCount)
	}
	// No event marks a goroutine's exit, which can follow its last channel operation.
	for deadline := time.Now().Add(20 * time.Second); runtime.NumGoroutine() > goroutineCount; runtime.Gosched() {
		if time.Now().After(deadline) {
			_ = pprof.Lookup("goroutine").WriteTo(os.Stderr, 1)
			log.Fatalf("%d goroutines exist after the tests, expected %d", runtime.NumGoroutine(), goroutineCount)
		}
	}
}

func countDescriptors() int {
	_ = must(os.Open(os.DevNull)).Close() // initializes the runtime's poller, which has its own descriptors
	return len(must(os.ReadDir("/dev/fd")))
}

// newChildOptions returns options that start the fake as a child process with dir as its home.
func newChildOptions(dir string, settings ...string) client.Options {
	return client.Options{
		Bin: must(os.Executable()), Env: append(settings, envLock+"="+filepath.Join(dir, "lock"), "HOME="+dir, replay.EnvHome+"="+dir,
			"GORACE=atexit_sleep_ms=0"),
		Args:         []string{"--no-session"},
		IdleTimeout:  20 * time.Second, // turns a hang into a failure
		CloseTimeout: 20 * time.Second, // a loaded machine is slow to end a process
	}
}

// newInProcessOptions returns options that run the fake on a goroutine.
func newInProcessOptions(dir string, settings ...string) client.Options {
	env := append(settings, "HOME="+dir)
	return client.Options{
		Env: env,
		InProcess: func(ctx context.Context, args []string, stdin io.Reader, stdout io.WriteCloser, stderr io.Writer) int {
			return replay.Process{Args: args, Env: env, Stdin: stdin, Stdout: stdout, Stderr: stderr}.Run(ctx)
		},
	}
}

// expectNoProcess checks that every fake started in dir has exited. A killed process
// exits asynchronously; the fake's orphan would otherwise run for 45 seconds.
func expectNoProcess(t fatalReporter, dir string) {
	t.Helper()
	lock := must(os.Open(filepath.Join(dir, "lock")))
	defer lock.Close()
	select {
	case err := <-runAsync(func() error { return syscall.Flock(int(lock.Fd()), syscall.LOCK_EX) }):
		if err != nil {
			t.Fatalf("%v", err)
		}
	case <-time.After(20 * time.Second):
		t.Fatalf("a process outlived Close")
	}
}
