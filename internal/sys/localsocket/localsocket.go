// Package localsocket connects to a Unix socket, or to a named pipe on Windows.
//
// It does not import net, which would increase the start-up time of fakepi.
// The server side needs net, and is in the subpackage listener.
package localsocket

import "os"

// Dial connects to the socket or named pipe at path. The connection supports
// concurrent reads and writes, and closing it interrupts a blocked Read.
// Child processes do not inherit it.
func Dial(path string) (*os.File, error) { return dial(path) }
