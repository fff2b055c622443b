package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/pirig/pirig/internal/pi/record"
	"github.com/pirig/pirig/internal/sandbox"
	"github.com/pirig/pirig/internal/shim"
	"github.com/pirig/pirig/internal/sys/localsocket/listener"
	"github.com/pirig/pirig/wire"
)

// A request is a call of createPi, or of a method of the pi that it returned.
type request struct {
	ID      int      `json:"id"`
	Method  string   `json:"method"`
	Pi      string   `json:"pi"`   // the instance's directory
	Args    []string `json:"args"` // objects are JSON text
	Options options  `json:"options"`
}

type response struct {
	ID        int      `json:"id"`
	Result    wire.Raw `json:"result,omitzero"`
	Error     string   `json:"error,omitzero"`
	Timelines []string `json:"timelines,omitzero"`
}

// A host owns a temporary directory, which has a copy of fakepi and a subdirectory for each instance.
type host struct {
	directory string
	listener  *listener.Listener
	instances sync.Map // *instance by directory

	mu       sync.Mutex // held while an instance is created
	isClosed bool
	copyTime time.Time // the modification time of the unchanged copy
}

func newHost() (*host, error) {
	directory, err := os.MkdirTemp("", "pirig-")
	if err != nil {
		return nil, err
	}
	h := &host{directory: directory}
	sandbox.GetExecutable = h.getFakeCopy
	sandbox.GetProxyExecutable = sync.OnceValues(h.copyHost)
	h.listener, err = listener.Listen("pirig-host")
	if err != nil {
		return nil, errors.Join(err, os.Remove(directory))
	}
	return h, nil
}

// findProgram returns the path of a program of the platform package.
func findProgram(name string) (string, error) {
	self, err := os.Executable()
	return filepath.Join(filepath.Dir(self), name+filepath.Ext(self)), err
}

// getFakeCopy returns the file that each shim links to, so that a write to a shim cannot reach the
// installed fakepi. It replaces a copy that has been written to.
func (h *host) getFakeCopy() (string, error) {
	path := filepath.Join(h.directory, "fakepi")
	if info, err := os.Stat(path); err == nil && info.ModTime().Equal(h.copyTime) {
		return path, nil
	}
	program, err := findProgram("fakepi")
	if err != nil {
		return "", err
	}
	// The time is in the past, so that a write changes it even on a file system with coarse timestamps.
	h.copyTime = time.Now().Add(-time.Minute).Truncate(2 * time.Second)
	return path, errors.Join(shim.CopyExecutable(program, path), os.Chtimes(path, time.Time{}, h.copyTime))
}

// serveRequests serves each request in its own goroutine, because a wait must not delay the others.
// It returns when input ends.
func (h *host) serveRequests(input io.Reader, output io.Writer) {
	var outputMu sync.Mutex
	for lines := wire.NewReader(input, 0); ; {
		line, err := lines.Next()
		if err != nil {
			return
		}
		var r request
		parseErr := wire.Unmarshal(line, &r)
		go func() {
			var reply response
			if parseErr != nil {
				reply.Error = parseErr.Error()
			} else {
				reply = h.serveRequest(r)
			}
			reply.ID = r.ID
			outputMu.Lock()
			defer outputMu.Unlock()
			_, _ = io.WriteString(output, string(record.Encode(reply))+"\n") // the end of input reports a test that has exited
		}()
	}
}

func (h *host) serveRequest(r request) (reply response) {
	var err error
	if r.Method == "createPi" {
		reply.Result, err = h.createInstance(r.Options)
	} else if found, exists := h.instances.Load(r.Pi); !exists {
		err = fmt.Errorf("%s: this pi is closed", r.Method)
	} else {
		pi := found.(*instance)
		reply.Result, err = pi.callMethod(r.Method, r.Args)
		if err != nil {
			reply.Timelines, err = pi.reportFailure(err)
		}
		if r.Method == "close" {
			h.instances.Delete(r.Pi)
			removeDirectory(r.Pi)
		}
	}
	if err != nil {
		reply.Error = err.Error()
	}
	return reply
}

// removeDirectory returns when path no longer exists, and deletes the files in the background.
// What a killed process still holds is removed with the host's directory.
func removeDirectory(path string) {
	renamedPath := path + ".closed"
	if os.Rename(path, renamedPath) != nil { // Windows cannot rename a directory that has an open file
		_ = os.RemoveAll(path)
		return
	}
	go func() { _ = os.RemoveAll(renamedPath) }()
}

func (h *host) createInstance(opts options) (wire.Raw, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.isClosed {
		return "", errors.New("pirig-host is exiting")
	}
	directory, err := os.MkdirTemp(h.directory, "")
	if err != nil {
		return "", err
	}
	pi, err := newInstance(directory, opts)
	if err != nil {
		return "", errors.Join(err, os.RemoveAll(directory))
	}
	h.instances.Store(directory, pi)
	return record.Encode(struct {
		Directory string            `json:"directory"`
		Socket    string            `json:"socket"`
		Path      string            `json:"path"`
		Script    string            `json:"script"`
		Env       map[string]string `json:"env"`
	}{directory, h.listener.Path(), pi.piSandbox.Pi(), pi.piSandbox.Script(), pi.env}), nil
}

// close kills the fakes of the instances that are still open, and removes every file.
func (h *host) close() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.isClosed = true
	for _, pi := range h.instances.Range {
		_ = pi.(*instance).stopProcesses() // no test is left to fail
	}
	// Until a killed process is gone it can create files, and on Windows its executable cannot be removed.
	deadline := time.Now().Add(5 * time.Second)
	err := os.RemoveAll(h.directory)
	for err != nil && time.Now().Before(deadline) {
		time.Sleep(20 * time.Millisecond)
		err = os.RemoveAll(h.directory)
	}
	return errors.Join(err, h.listener.Close())
}
