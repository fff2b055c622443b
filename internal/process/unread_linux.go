package process

import (
	"io"
	"os"

	"golang.org/x/sys/unix"
)

// hasUnreadOutput reports whether stdout is a pipe or a socket with data that the client has not read.
func hasUnreadOutput(stdout io.Writer) bool {
	file, isFile := stdout.(*os.File)
	if !isFile {
		return false
	}
	conn, err := file.SyscallConn()
	if err != nil {
		return false
	}
	var size uint32
	_ = conn.Control(func(fd uintptr) { // a closed file has no unread data
		size, err = unix.IoctlGetUint32(int(fd), unix.SIOCOUTQ) // Node gives its children sockets
		if err != nil {
			size, _ = unix.IoctlGetUint32(int(fd), unix.TIOCINQ)
		}
	})
	return size > 0
}
