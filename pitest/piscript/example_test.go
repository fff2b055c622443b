package piscript_test

import (
	"fmt"
	"maps"
	"slices"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/pirig/pirig/pitest/piscript"
)

func ExampleWith() {
	params := piscript.With(testscript.Params{Dir: "testdata"})
	// In a test: testscript.Run(t, params)
	fmt.Println(slices.Sorted(maps.Keys(params.Cmds)))
	// Output: [pi-add-turn pi-check pi-commands pi-emit pi-fake pi-inject pi-processes pi-resume pi-sent pi-set-breakpoint pi-set-response pi-wait-breakpoint pi-wait-command status]
}
