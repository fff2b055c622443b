package conform

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/pirig/pirig/replay/fault"
	"github.com/pirig/pirig/wire"
)

const explorePrefix = "explore-"

// Explore returns n combinations of faults at varied places. Each depends on the seed and on its number alone.
func Explore(n int, seed int64) []Case {
	var harmless, endings []string
	for _, kind := range fault.Catalogue {
		switch r := rules[kind.Name]; {
		case r.plainSkipReason != "" || r.optIn || r.timer || kind.Group == fault.Mix || kind.End == fault.NoStart:
		case kind.End == fault.Completed && kind.Name != "no-run":
			harmless = append(harmless, kind.Name)
		default:
			endings = append(endings, kind.Name)
		}
	}
	cases := make([]Case, n)
	for i := range cases {
		random := rand.New(rand.NewPCG(uint64(seed), uint64(i)))
		var specs []string
		for _, pick := range random.Perm(len(harmless))[:2+random.IntN(3)] {
			specs = append(specs, vary(harmless[pick], random))
		}
		if random.IntN(3) == 0 {
			specs[len(specs)-1] = vary(endings[random.IntN(len(endings))], random)
		}
		cases[i] = mixed(fmt.Sprint(explorePrefix, i+1), specs)
	}
	return cases
}

// vary returns a fault at a place that it allows, and keeps it quick.
func vary(name string, random *rand.Rand) string {
	at := beforeTheEnd[random.IntN(len(beforeTheEnd))]
	positionKeys := "at=" + at
	if at == wire.TextDelta {
		positionKeys += fmt.Sprint(",nth=", 1+random.IntN(len(firstAnswer)-1))
	}
	spec := specOf(name)
	kind, _ := fault.Lookup(name)
	var keys []string
	for _, key := range kind.Keys {
		switch {
		case key.Name == "at" && name != "u2028" && name != "length": // those two belong at the end of the text
			keys = append(keys, positionKeys)
		case key.Name == "size":
			keys = append(keys, "size=300KB")
		case key.Name == "delay" && strings.HasPrefix(name, "slow-"):
			keys = append(keys, "delay=50ms")
		}
	}
	for _, key := range keys {
		separator := ":"
		if strings.Contains(spec, ":") {
			separator = ","
		}
		if _, err := fault.Parse(spec + separator + key); err == nil {
			spec += separator + key
		}
	}
	return spec
}

// gradeAndShrink grades a case. If an explored one fails, it leaves out every fault without which the adapter still fails.
func (g *grader) gradeAndShrink(ctx context.Context, c Case, pi *target, releaseSlot func()) (Result, error) {
	result, err := g.grade(ctx, c, pi, releaseSlot)
	if !strings.HasPrefix(c.Name, explorePrefix) {
		return result, err
	}
	for i := 0; err == nil && result.Verdict == Fail && len(c.Faults) > 1 && i < len(c.Faults); i++ {
		fewer := mixed(c.Name, slices.Delete(slices.Clone(c.Faults), i, i+1))
		var attempt Result
		if attempt, err = g.grade(ctx, fewer, pi, releaseSlot); attempt.Verdict == Fail {
			attempt.Seconds += result.Seconds
			c, result, i = fewer, attempt, -1
		}
	}
	return result, err
}
