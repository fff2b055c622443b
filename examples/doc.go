// Package examples holds short tests of adapters in Go, Node and Python, a script, and a GitHub Actions workflow.
package examples
