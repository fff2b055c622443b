package textfile

import (
	"os"
	"syscall"
)

// OpenShared is [os.Open] with FILE_SHARE_DELETE. Without that flag the call fails while
// another process renames the file or removes a link to it, as the writer of a new journal does.
func OpenShared(path string) (*os.File, error) {
	const shareMode = syscall.FILE_SHARE_READ | syscall.FILE_SHARE_WRITE | syscall.FILE_SHARE_DELETE
	var handle syscall.Handle
	name, err := syscall.UTF16PtrFromString(path)
	if err == nil {
		handle, err = syscall.CreateFile(name, syscall.GENERIC_READ, shareMode, nil, syscall.OPEN_EXISTING, syscall.FILE_FLAG_BACKUP_SEMANTICS, 0)
	}
	if err != nil {
		return nil, &os.PathError{Op: "open", Path: path, Err: err}
	}
	return os.NewFile(uintptr(handle), path), nil
}
