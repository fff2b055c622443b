// Package safefile creates files that only their owner can read, and that are never seen half written.
package safefile

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// CheckFree returns an error that wraps [os.ErrExist] if there is a regular file at path.
func CheckFree(path string) error {
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
		return existsError(path)
	}
	return nil
}

func existsError(path string) error {
	return fmt.Errorf("%s: %w; choose another name, or replace it with --force", path, os.ErrExist)
}

// Write atomically creates a file that contains data, and its directory if necessary.
// A name that ends in .gz is compressed. Unless force is set, an existing file is
// an error that wraps [os.ErrExist].
func Write(path string, force bool, data []byte) error {
	if strings.HasSuffix(path, ".gz") {
		var zipped bytes.Buffer
		w := gzip.NewWriter(&zipped)
		_, err := w.Write(data)
		if err = errors.Join(err, w.Close()); err != nil {
			return err
		}
		data = zipped.Bytes()
	}
	f, err := create(path, force, data)
	if err != nil {
		return err
	}
	return f.Close()
}

// Create is [Write], and leaves the file open for appending.
func Create(path string, force bool, data []byte) (*os.File, error) {
	if strings.HasSuffix(path, ".gz") {
		return nil, fmt.Errorf("%s: a compressed file is unreadable if its writer is killed; remove .gz from the name, and compress the file afterwards", path)
	}
	return create(path, force, data)
}

func create(path string, force bool, data []byte) (*os.File, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		// A device or a pipe is written to, never replaced.
		f, err := os.OpenFile(path, os.O_WRONLY, 0)
		if err != nil {
			return nil, err
		}
		if _, err := f.Write(data); err != nil {
			return nil, errors.Join(err, f.Close())
		}
		return f, nil
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	if err := publish(path, force, data); err != nil {
		return nil, err
	}
	return os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
}

func publish(path string, force bool, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	tmp, err := os.CreateTemp(filepath.Dir(path), ".pirig-*.tmp")
	if err != nil {
		return fmt.Errorf("cannot create %s: %w", path, errors.Unwrap(err))
	}
	defer os.Remove(tmp.Name())
	_, err = tmp.Write(data)
	if err = errors.Join(err, tmp.Close()); err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	if !force {
		// Of two processes with the same name, a link lets only one win. Not every file system has links.
		if os.Link(tmp.Name(), path) == nil {
			return nil
		}
		if err := CheckFree(path); err != nil {
			return err
		}
	}
	return os.Rename(tmp.Name(), path)
}
