package replay

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strconv"
)

// DefaultHome returns where the fake keeps its files when [Config.Home] is not set.
func DefaultHome() string {
	if cache, err := os.UserCacheDir(); err == nil {
		return filepath.Join(cache, "pirig", "fakepi")
	}
	return filepath.Join(os.TempDir(), "fakepi-"+strconv.Itoa(os.Getuid()))
}

const (
	processCountFile = "processes"
	claimDirectory   = "claims" // see [fixture.Directory]
)

// countProcess adds this process to those started under home, and returns its number.
// The count is the size of a file to which each process appends a byte, so it needs no lock.
func countProcess(home string) (int, error) {
	if err := os.MkdirAll(home, 0o700); err != nil {
		return 0, err
	}
	f, err := os.OpenFile(filepath.Join(home, processCountFile), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return 0, err
	}
	_, err = f.WriteString("\n")
	number, seekErr := f.Seek(0, io.SeekCurrent)
	return int(number), errors.Join(err, seekErr, f.Close())
}

// ResetCount makes the next process under home the first. Its session files remain.
func ResetCount(home string) error {
	return errors.Join(os.RemoveAll(filepath.Join(home, processCountFile)), os.RemoveAll(filepath.Join(home, claimDirectory)))
}
