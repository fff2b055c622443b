// Empty is the least that a Go program can do in the start-up benchmark: it writes one line.
package main

import "os"

func main() { _, _ = os.Stdout.WriteString("\n") }
