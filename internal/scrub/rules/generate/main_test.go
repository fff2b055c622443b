package main

import (
	"os"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestTableIsCurrent(t *testing.T) {
	expected, err := generateTable()
	if err != nil {
		t.Fatal(err)
	}
	actual, err := os.ReadFile("../table.go")
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(string(expected), string(actual)); diff != "" {
		t.Errorf("table.go is stale; run go generate ./internal/scrub/rules (-expected +actual):\n%s", diff)
	}
}
