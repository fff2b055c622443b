// Package bench holds the benchmarks that set the built programs beside real pi.
// They need the build tag "live"; docs/performance.md has the command and the figures.
package bench
