//go:build unix

package listener

import (
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
)

// maxTempDirLength keeps the socket path within the 104 bytes that macOS allows.
const maxTempDirLength = 68

type endpoint struct {
	path   string
	socket net.Listener
}

func createEndpoint(prefix string) (*endpoint, error) {
	parent := os.TempDir()
	if len(parent) > maxTempDirLength || !filepath.IsAbs(parent) {
		parent = "/tmp"
	}
	directory, err := os.MkdirTemp(parent, prefix+"-")
	if err != nil {
		return nil, err
	}
	path := filepath.Join(directory, "socket")
	socket, err := net.Listen("unix", path)
	if err != nil {
		return nil, errors.Join(err, os.Remove(directory))
	}
	return &endpoint{path, socket}, nil
}

func (e *endpoint) accept() (io.ReadWriteCloser, error) { return e.socket.Accept() }

func (e *endpoint) close() error {
	return errors.Join(e.socket.Close(), os.RemoveAll(filepath.Dir(e.path)))
}
