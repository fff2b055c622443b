//go:build !windows

package textfile

import "os"

// OpenShared is [os.Open]. On Windows it also lets other processes rename and remove the file.
func OpenShared(path string) (*os.File, error) { return os.Open(path) }
