package listener

import (
	"crypto/rand"
	"errors"
	"io"
	"os"
	"sync"
	"unsafe"

	"golang.org/x/sys/windows"
)

// An endpoint is a named pipe, which is the only local socket that Node has on Windows.
type endpoint struct {
	path   string
	access *windows.SecurityAttributes

	mu     sync.Mutex
	next   windows.Handle // the instance that waits for a client
	closed bool
}

func createEndpoint(prefix string) (*endpoint, error) {
	user, err := windows.GetCurrentProcessToken().GetTokenUser()
	if err != nil {
		return nil, err
	}
	onlyUser, err := windows.SecurityDescriptorFromString("D:P(A;;GA;;;" + user.User.Sid.String() + ")")
	if err != nil {
		return nil, err
	}
	e := &endpoint{path: `\\.\pipe\` + prefix + "-" + rand.Text(), access: &windows.SecurityAttributes{SecurityDescriptor: onlyUser}}
	e.access.Length = uint32(unsafe.Sizeof(*e.access))
	if e.next, err = e.createInstance(windows.FILE_FLAG_FIRST_PIPE_INSTANCE); err != nil {
		return nil, err
	}
	return e, nil
}

func (e *endpoint) createInstance(flags uint32) (windows.Handle, error) {
	const buffer = 64 << 10
	return windows.CreateNamedPipe(windows.StringToUTF16Ptr(e.path), flags|windows.PIPE_ACCESS_DUPLEX|windows.FILE_FLAG_OVERLAPPED,
		windows.PIPE_REJECT_REMOTE_CLIENTS, windows.PIPE_UNLIMITED_INSTANCES, buffer, buffer, 0, e.access)
}

func (e *endpoint) accept() (io.ReadWriteCloser, error) {
	event, err := windows.CreateEvent(nil, 1, 0, nil)
	if err != nil {
		return nil, err
	}
	defer windows.CloseHandle(event)
	pending := &windows.Overlapped{HEvent: event}
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.closed {
		return nil, os.ErrClosed
	}
	pipe := e.next
	if errors.Is(windows.ConnectNamedPipe(pipe, pending), windows.ERROR_IO_PENDING) {
		e.mu.Unlock()
		_ = windows.GetOverlappedResult(pipe, pending, new(uint32), true) // a failure shows in the first read
		e.mu.Lock()
	}
	if e.closed {
		return nil, os.ErrClosed
	}
	next, err := e.createInstance(0)
	if err != nil {
		return nil, err
	}
	e.next = next
	return os.NewFile(uintptr(pipe), e.path), nil
}

func (e *endpoint) close() error {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.closed = true
	return windows.CloseHandle(e.next) // interrupts accept
}
