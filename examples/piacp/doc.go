// Package piacp is an example: it tests the npm package pi-acp, unchanged, with breakpoints instead of sleeps.
//
//	go test -tags live ./examples/piacp
package piacp
