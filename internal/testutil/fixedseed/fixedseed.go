// Package fixedseed makes rapid's properties repeatable. A test imports it for
// its effect. RAPID_SEED or -rapid.seed still chooses another seed, and 0 a random one.
package fixedseed

import (
	"flag"
	"os"

	_ "pgregory.net/rapid" // defines the flag
)

func init() {
	if os.Getenv("RAPID_SEED") == "" {
		if err := flag.Set("rapid.seed", "1"); err != nil {
			panic(err)
		}
	}
}
