package shim

import (
	_ "embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"github.com/pirig/pirig/wire"
)

//go:embed pi.js
var nodeLauncher string

// Binary returns the path of the executable in a shim directory.
func Binary(directory string) string {
	if runtime.GOOS == "windows" {
		return filepath.Join(directory, executableSubdirectory, "pi.exe")
	}
	return filepath.Join(directory, "pi")
}

// Script returns the path of the launcher for "node pi.js".
func Script(directory string) string { return filepath.Join(directory, "pi.js") }

// Write makes directory a shim whose pi is a copy of program, which calls [Current] when it starts.
// A symbolic link would not work, because the program reads its settings from its own directory.
// Write replaces the files of an earlier shim, and returns an error for any other file with their names.
func Write(directory, program string, settings Settings) error {
	if err := writeSupportFiles(directory, settings); err != nil {
		return err
	}
	return errors.Join(CopyExecutable(program, Binary(directory)), shadowStandaloneExecutable(directory, program))
}

// WriteLinked is [Write] with a hard link where the file system allows one, which is faster.
// A write to the shim's pi then changes program, so program must be a temporary file.
func WriteLinked(directory, program string, settings Settings) error {
	if runtime.GOOS == "windows" {
		return Write(directory, program, settings) // a link to a running program cannot be removed there
	}
	program, err := filepath.EvalSymlinks(program)
	if err != nil {
		return err
	}
	if err := writeSupportFiles(directory, settings); err != nil {
		return err
	}
	if unlink(Binary(directory)) == nil && os.Link(program, Binary(directory)) == nil {
		return nil
	}
	return CopyExecutable(program, Binary(directory))
}

// writeSupportFiles writes every file of a shim except the executable.
func writeSupportFiles(directory string, settings Settings) error {
	settingsJSON, err := wire.Marshal(settings)
	if err != nil {
		return err
	}
	settingsPath := filepath.Join(directory, SettingsFile)
	launchers := getLaunchers(directory)
	if _, err := os.Stat(settingsPath); err != nil {
		for _, path := range append(slices.Sorted(maps.Keys(launchers)), Binary(directory), filepath.Join(directory, "pi.exe")) {
			if _, err := os.Lstat(path); err == nil {
				return fmt.Errorf("%s exists and is not part of a shim; name another directory", path)
			}
		}
	}
	if err := os.MkdirAll(filepath.Dir(Binary(directory)), 0o755); err != nil {
		return err
	}
	err = os.WriteFile(settingsPath, append(settingsJSON, '\n'), 0o644)
	for path, content := range launchers {
		err = errors.Join(err, recreateFile(path, strings.NewReader(content), 0o755))
	}
	return err
}

// CopyExecutable replaces path with a copy of program.
func CopyExecutable(program, path string) error {
	source, err := os.Open(program)
	if err != nil {
		return err
	}
	defer source.Close()
	// A child that is forked while the copy is open for writing would make its execution fail with ETXTBSY.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	return recreateFile(path, source, 0o755)
}

// recreateFile writes a new file at path, so that a link at path does not pass the write on to another file.
func recreateFile(path string, content io.Reader, mode fs.FileMode) error {
	if err := unlink(path); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Close())
}

// unlink removes path if it exists.
func unlink(path string) error {
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
