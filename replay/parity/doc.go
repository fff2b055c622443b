// Package parity holds the tests that compare the fake with real pi: with its
// recordings, and under the build tag "live" with the program itself.
package parity
