package main

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"github.com/pirig/pirig/internal/control/controller"
	"github.com/pirig/pirig/internal/pi/config"
	"github.com/pirig/pirig/internal/pi/record"
	"github.com/pirig/pirig/internal/transcriptdir"
	"github.com/pirig/pirig/replay"
	"github.com/pirig/pirig/transcript"
	"github.com/pirig/pirig/wire"
)

func (opts options) getSetting(name string) string {
	return config.Environment(opts.Settings).Get(name)
}

// shouldRecord reports whether the test records real pi instead of replaying its fixture.
func (opts options) shouldRecord() (bool, error) {
	mode, err := transcriptdir.SelectMode(opts.Env.Get(transcriptdir.EnvRecord), opts.RecordMode)
	if err != nil {
		return false, fmt.Errorf("%s or recordMode: %w", transcriptdir.EnvRecord, err)
	}
	fixture := opts.getSetting(replay.EnvFixture)
	info, err := os.Stat(fixture)
	isDirectory := err == nil && info.IsDir() || errors.Is(err, fs.ErrNotExist) && fixture != "" && filepath.Ext(fixture) == ""
	if !isDirectory && opts.RecordMode != "" && opts.RecordMode != string(transcriptdir.None) {
		return false, fmt.Errorf("recordMode %q needs a directory as the fixture", opts.RecordMode)
	} else if !isDirectory || opts.getSetting(replay.EnvFaults) != "" {
		return false, nil
	}
	paths, err := transcriptdir.ListTranscripts(fixture)
	return mode.ShouldRecord(len(paths)), err
}

// startRecording makes the instance's pi a recorder. Real pi needs the user's keys, so the environment is not isolated.
func (pi *instance) startRecording(opts options) error {
	pirig, err := findProgram("pirig")
	if err != nil {
		return err
	}
	fixture := opts.getSetting(replay.EnvFixture)
	cmd := exec.Command(pirig, "shim", pi.piSandbox.Bin, "--fixture", fixture, "--record-mode", string(transcriptdir.Replace), "--journal", pi.piSandbox.Journal)
	cmd.Dir, cmd.Env = opts.Cwd, opts.Env
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("cannot record %s: %s (%w)", fixture, bytes.TrimSpace(output), err)
	}
	pi.recording = new(transcriptdir.NewShimRecording(fixture, pi.piSandbox.Bin))
	pi.stopProcesses = sync.OnceValue(pi.stopRecorders)
	return nil
}

// stopRecorders asks the recorders to exit, and waits until they have saved their transcripts.
func (pi *instance) stopRecorders() error {
	const timeout = 10 * time.Second
	pids, _ := pi.recording.ListProcesses()
	if len(pids) == 0 {
		return fmt.Errorf("nothing started pi, so %s was not recorded", pi.recording.Directory)
	}
	for _, pid := range pi.piSandbox.Living(pids) {
		if process, err := os.FindProcess(pid); err == nil {
			_ = process.Signal(syscall.SIGTERM) // fails on Windows, where the client must close pi's stdin
			_ = process.Release()
		}
	}
	for deadline := time.Now().Add(timeout); len(pi.piSandbox.Living(pids)) > 0; time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			pi.piSandbox.Kill(pids)
			return fmt.Errorf("pi did not exit within %v, so the recording in %s is incomplete", timeout, pi.recording.Directory)
		}
	}
	return nil
}

// callRecordingMethod is [instance.callMethod] for a recorder, whose observations come from its scrubbed transcripts.
func (pi *instance) callRecordingMethod(method string) (_ wire.Raw, err error) {
	if method == "close" {
		err = pi.stopProcesses()
	} else if method != "getObservations" {
		return "", fmt.Errorf("%s: a pi that is being recorded cannot be controlled", method)
	}
	result := observations{[]wire.Text{}, []controller.Process{}}
	pids, paths := pi.recording.ListProcesses()
	for index, path := range paths {
		recorded, readErr := transcript.ReadFile(path)
		if readErr != nil {
			err = errors.Join(err, readErr)
			continue
		}
		result.Processes = append(result.Processes, controller.Process{PID: pids[index], Argv: recorded.Argv, Env: map[string]string{}})
		for _, entry := range recorded.Entries {
			if entry.Kind == transcript.In {
				result.Commands = append(result.Commands, wire.Text(entry.Data))
			}
		}
	}
	return record.Encode(result), err
}
