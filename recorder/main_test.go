package recorder_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	_ "github.com/pirig/pirig/internal/testutil/fixedseed"
	"github.com/pirig/pirig/recorder"
	"github.com/pirig/pirig/transcript"
)

// TestMain lets the test binary play pi, and the recorder as a process of its own.
func TestMain(m *testing.M) {
	if len(os.Args) > 2 && os.Args[1] == "play" {
		play(os.Args[2], os.Args[3:])
		os.Exit(0)
	}
	os.Exit(m.Run())
}

func self(role string) []string {
	path, err := os.Executable()
	if err != nil {
		panic(err)
	}
	return []string{path, "play", role}
}

// recorded returns the command line of a recorder process around a role.
func recorded(path, role string, args ...string) []string {
	return slices.Concat(self("recorder"), []string{path}, self(role), []string{"--"}, args)
}

var burst = strings.Repeat(`{"type":"turn_start"}`+"\n", 20_000)

func play(role string, args []string) {
	if len(args) > 0 && args[0] == "--version" {
		fmt.Println("1.2.3")
		return
	}
	switch role {
	case "cat": // then ends as its argument says
		_, _ = io.Copy(os.Stdout, os.Stdin)
		fmt.Fprint(os.Stderr, "bye\xff")
		if len(args) > 0 {
			code, _ := strconv.Atoi(args[0])
			os.Exit(code)
		}
	case "play-transcript": // plays the next entry of a transcript for each line on stdin
		source, err := transcript.ReadFile(os.Getenv("TRANSCRIPT_PATH"))
		if err != nil {
			panic(err)
		}
		in := bufio.NewScanner(os.Stdin)
		for _, e := range source.Entries {
			if !in.Scan() {
				return
			}
			fmt.Fprint(map[transcript.Kind]io.Writer{transcript.Out: os.Stdout, transcript.Err: os.Stderr}[e.Kind], e.Raw())
		}
		in.Scan()
	case "ignore-shutdown": // outlives its stdin and SIGHUP
		signal.Ignore(syscall.SIGHUP)
		fmt.Println(os.Getpid())
		time.Sleep(time.Minute)
	case "flood":
		for line := strings.Repeat("x", 1023) + "\n"; ; {
			if _, err := os.Stdout.WriteString(line); err != nil {
				os.Exit(32)
			}
		}
	case "burst": // more than a usual pipe holds, and then a word on stderr
		fmt.Print(burst)
		fmt.Fprintln(os.Stderr, "written")
	case "close-stdout":
		_ = os.Stdout.Close()
		_, _ = io.Copy(io.Discard, os.Stdin)
	case "orphan": // leaves a child that holds the pipes until stdin ends
		child := exec.Command(self("cat")[0], self("cat")[1:]...)
		child.Stdin, child.Stdout, child.Stderr = os.Stdin, os.Stdout, os.Stderr
		_ = child.Start()
		fmt.Println("last words")
	case "recorder": // OUTPUT COMMAND... -- ARGS...
		split := slices.Index(args, "--")
		_, err := recorder.Run(context.Background(), recorder.Options{
			Command: args[1:split], Args: args[split+1:], Version: "1.11.0", Output: args[0],
			Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr,
		})
		if err != nil {
			fmt.Fprint(os.Stderr, err)
			os.Exit(2)
		}
	}
}
