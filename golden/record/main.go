// Record plays every conversation on real pi through the recorder, and writes the
// golden transcripts. Run it from the root of the module:
//
//	go run ./golden/record [-o DIR] [-only NAME] [VERSION...]
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/pirig/pirig/internal/realpi"
	"github.com/pirig/pirig/recorder"
	"github.com/pirig/pirig/transcript"
	"github.com/pirig/pirig/wire"
)

// proxyArg makes this program the recorder: proxyArg OUTPUT PROGRAM... -- PI_ARGS...
const proxyArg = "--as-recorder"

// exitBroken is a status that pi never has.
const exitBroken = 70

// sourceLine finds the line of pi's own code that Node quotes when pi crashes.
var sourceLine = regexp.MustCompile(`(\.js:\d+\n)[^\n]+\n[ ^]*\n`)

func main() {
	runProxyIfRequested()
	dir := flag.String("o", "golden", "the output `directory`")
	only := flag.String("only", "", "record only the conversation with this `name`")
	flag.Parse()
	versions := flag.Args()
	if len(versions) == 0 {
		for _, v := range wire.Golden {
			versions = append(versions, v.String())
		}
	}
	if _, ok := realpi.Lookup(*only); !ok && *only != "" {
		fail(fmt.Errorf("there is no conversation %q; see internal/realpi/conversations.go", *only))
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	for _, version := range versions {
		if err := recordVersion(ctx, *dir, version, *only); err != nil {
			fail(err)
		}
		fmt.Println("recorded", version)
	}
}

func fail(err error) {
	fmt.Fprintln(os.Stderr, "record:", err)
	os.Exit(exitBroken)
}

func recordVersion(ctx context.Context, dir, version, only string) error {
	prog, err := realpi.Install(ctx, version, os.Stderr)
	if err != nil {
		return err
	}
	if dir, err = filepath.Abs(filepath.Join(dir, prog.Version)); err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for directory, conversations := range map[string][]realpi.Conversation{"": realpi.Conversations(), "probes": realpi.Probes()} {
		for _, c := range conversations {
			if only == "" || only == c.Name {
				group.Go(func() error { return record(ctx, prog, c, filepath.Join(dir, directory, c.Name+".jsonl")) })
			}
		}
	}
	return group.Wait()
}

// record replaces the file only if the conversation went as the table says.
func record(ctx context.Context, prog realpi.Program, c realpi.Conversation, path string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	partial := path + ".partial"
	defer os.Remove(partial)
	seen, err := c.Run(ctx, prog, func(t *realpi.Target) {
		t.Argv = slices.Concat([]string{self, proxyArg, partial}, t.Argv, []string{"--"})
	})
	if err == nil {
		if exit := seen.Entries[len(seen.Entries)-1]; exit.Code == exitBroken {
			err = fmt.Errorf("the recorder failed:\n%s", seen.Bytes())
		}
	}
	if err != nil {
		return fmt.Errorf("%s on pi %s: %w", c.Name, prog.Version, err)
	}
	if err := dropSourceLine(partial); err != nil {
		return err
	}
	return os.Rename(partial, path)
}

// dropSourceLine keeps pi's code out of a recording. In a bundle, the line is some 30 kB.
func dropSourceLine(path string) error {
	t, err := transcript.ReadFile(path)
	if err != nil {
		return err
	}
	var entries []transcript.Entry
	for _, e := range t.Entries {
		if n := len(entries) - 1; e.Kind == transcript.Err && n >= 0 && entries[n].Kind == transcript.Err {
			e.Data, entries = entries[n].Data+e.Data, entries[:n]
		}
		if e.Kind == transcript.Err {
			e.Data = sourceLine.ReplaceAllString(e.Data, "$1")
		}
		entries = append(entries, e)
	}
	t.Entries = entries
	return os.WriteFile(path, t.Bytes(), 0o644)
}

func runProxyIfRequested() {
	if len(os.Args) < 2 || os.Args[1] != proxyArg {
		return
	}
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, recorder.Forwarded...)
	split := slices.Index(os.Args, "--")
	result, err := recorder.Run(context.Background(), recorder.Options{
		Output: os.Args[2], Force: true, Command: os.Args[3:split], Args: os.Args[split+1:],
		Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr, Signals: signals,
	})
	if err != nil {
		fail(err)
	}
	os.Exit(result.Code)
}
