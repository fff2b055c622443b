package listener_test

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/pirig/pirig/internal/sys/localsocket"
	"github.com/pirig/pirig/internal/sys/localsocket/listener"
)

func startEchoServer(t *testing.T) *listener.Listener {
	t.Helper()
	server, err := listener.Listen("pirig-test")
	if err != nil {
		t.Fatal(err)
	}
	var tasks sync.WaitGroup
	tasks.Go(func() {
		for conn := range server.Connections() {
			tasks.Go(func() {
				defer conn.Close()
				_, _ = io.Copy(conn, conn)
			})
		}
	})
	t.Cleanup(func() {
		if err := server.Close(); err != nil {
			t.Error(err)
		}
		tasks.Wait()
	})
	return server
}

func dialServer(t *testing.T, server *listener.Listener) *os.File {
	t.Helper()
	conn, err := localsocket.Dial(server.Path())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	return conn
}

func assertEcho(t *testing.T, conn *os.File, expected string) {
	t.Helper()
	if _, err := conn.WriteString(expected); err != nil {
		t.Fatal(err)
	}
	actual := make([]byte, len(expected))
	if _, err := io.ReadFull(conn, actual); err != nil || string(actual) != expected {
		t.Errorf("read %q with error %v, expected %q", actual, err, expected)
	}
}

func TestConnectionsAreConcurrentAndOutliveTheListener(t *testing.T) {
	server := startEchoServer(t)
	first := dialServer(t, server)
	second := dialServer(t, server)
	assertEcho(t, second, "second")
	assertEcho(t, first, "first")
	if err := server.Close(); err != nil {
		t.Fatal(err)
	}
	assertEcho(t, first, "after Close")
}

func TestClosingAConnectionInterruptsRead(t *testing.T) {
	conn := dialServer(t, startEchoServer(t))
	assertEcho(t, conn, "ready")
	go conn.Close()
	if _, err := conn.Read(make([]byte, 1)); !errors.Is(err, os.ErrClosed) {
		t.Errorf("Read returned %v, expected ErrClosed", err)
	}
}

func TestSocketDirectoryIsPrivateWithAnyTempDir(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("a named pipe has no directory")
	}
	for _, tempDir := range []string{os.TempDir(), "relative", "/" + strings.Repeat("x", 120)} {
		t.Setenv("TMPDIR", tempDir)
		server := startEchoServer(t)
		assertEcho(t, dialServer(t, server), "ping")
		directory := filepath.Dir(server.Path())
		if info, err := os.Stat(directory); err != nil || info.Mode().Perm() != 0o700 {
			t.Errorf("TMPDIR=%s: Stat returned %v and %v, expected mode 0700", tempDir, info, err)
		}
		_ = server.Close()
		if _, err := os.Stat(directory); !errors.Is(err, os.ErrNotExist) {
			t.Errorf("TMPDIR=%s: Stat after Close returned %v, expected ErrNotExist", tempDir, err)
		}
	}
}
