package fault

import (
	"math/rand/v2"
	"slices"
)

// Chaos is the name of the fault that stands for a random choice of others.
const Chaos = "chaos"

// chaosCandidates lists the faults that change neither the end nor the text of a turn, and do not wait for the client.
// They keep this order, which puts an overflow before the retries: after a retry, old versions of pi do not recover from one.
const chaosCandidates = `retry:times=1 overflow compact handled-run continue extension-error slow-start:delay=20ms slow-ack:delay=20ms
	slow-tool:delay=20ms huge-line:size=200KB split coalesce crlf noise bad-json unknown-event duplicate-ack
	stray-response stderr-flood:size=100KB`

// ExpandChaos returns the faults that a [Chaos] stands for with seed, of those that satisfy isApplicable. They inherit its keys.
func (f *Fault) ExpandChaos(seed uint64, isApplicable func(*Fault) bool) (drawn []*Fault) {
	const minCount, maxCount = 2, 5
	random := rand.New(rand.NewPCG(seed, 1))
	candidates, _ := Parse(chaosCandidates)
	candidates = slices.DeleteFunc(candidates, func(candidate *Fault) bool { return !isApplicable(candidate) })
	indexes := random.Perm(len(candidates))[:minCount+random.IntN(maxCount-minCount+1)]
	for _, i := range slices.Sorted(slices.Values(indexes)) {
		candidates[i].settings = append(candidates[i].settings, f.settings...)
		drawn = append(drawn, candidates[i])
	}
	return drawn
}
