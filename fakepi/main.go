// Fakepi stands in for the pi coding agent. It takes pi's own arguments, and its
// settings from FAKEPI_* variables or from a shim. Run "fakepi --help".
package main

import (
	"os"

	"github.com/pirig/pirig/replay"
)

func main() { os.Exit(replay.Main(os.Args[1:])) }
