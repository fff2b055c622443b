// Package extension tests a pi extension on real pi, without a key. extension.test.ts has the same tests in TypeScript.
package extension
