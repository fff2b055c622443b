// Pirig tests, records and audits programs that drive pi --mode rpc. Run "pirig --help".
package main

import (
	"os"

	"github.com/pirig/pirig/cmd/pirig/internal/cli"
)

func main() { os.Exit(cli.Main(os.Args[1:])) }
