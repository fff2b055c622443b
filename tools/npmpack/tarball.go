package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"time"
)

// writeTarball packs directory under the name that "npm pack" would give it, and prints the tarball's path.
// Unlike "npm pack" on Windows, it makes the files in each bin directory executable.
func writeTarball(outputDirectory, directory, version string) error {
	var buffer bytes.Buffer
	compressor := gzip.NewWriter(&buffer)
	archive := tar.NewWriter(compressor)
	files := os.DirFS(directory)
	err := fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := fs.ReadFile(files, name)
		if err != nil {
			return err
		}
		header := &tar.Header{Name: "package/" + name, Size: int64(len(data)), Mode: 0o644, ModTime: time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)}
		if path.Base(path.Dir(name)) == "bin" {
			header.Mode = 0o755
		}
		if err := archive.WriteHeader(header); err != nil {
			return err
		}
		_, err = archive.Write(data)
		return err
	})
	if err := errors.Join(err, archive.Close(), compressor.Close(), os.MkdirAll(outputDirectory, 0o755)); err != nil {
		return err
	}
	tarball := filepath.Join(outputDirectory, filepath.Base(directory)+"-"+version+".tgz")
	if err := os.WriteFile(tarball, buffer.Bytes(), 0o644); err != nil {
		return err
	}
	_, err = fmt.Println(tarball)
	return err
}
