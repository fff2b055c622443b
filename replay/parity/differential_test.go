//go:build live

package parity

import (
	"flag"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/pirig/pirig/internal/realpi"
	"github.com/pirig/pirig/internal/scrub"
	"github.com/pirig/pirig/internal/testutil/launcher"
	"github.com/pirig/pirig/replay"
	"github.com/pirig/pirig/scenario"
	"github.com/pirig/pirig/transcript"
	"github.com/pirig/pirig/wire"
)

var (
	conversations = flag.Int("conversations", 20, "how many conversations to generate, spread over the versions")
	firstSeed     = flag.Int("seed", 1, "the seed of the first conversation; each further one takes the next")
	versionList   = flag.String("versions", "", "the versions of pi, separated by commas (default: the golden ones)")
	apiList       = flag.String("apis", strings.Join(scenario.APIs, ","), "the APIs from which each model's is drawn, separated by commas")
	recordTimeout = flag.Duration("record-timeout", realpi.DefaultTimeout, "how long to wait for a record before pi counts as hung")
)

func versions() (list []wire.Version) {
	if *versionList == "" {
		return wire.Golden
	}
	for name := range strings.SplitSeq(*versionList, ",") {
		list = append(list, must(wire.ParseVersion(name)))
	}
	return list
}

// TestFakeMatchesRealPi plays generated conversations on both, and compares every record.
// It then plays the recording of real pi on the fake, which must give the same again.
func TestFakeMatchesRealPi(t *testing.T) {
	var compared atomic.Int64
	t.Cleanup(func() { t.Logf("%d conversations, %d records of real pi", *conversations, compared.Load()) })
	for seed := *firstSeed; seed < *firstSeed+*conversations; seed++ {
		v := versions()[seed%len(versions())]
		t.Run(fmt.Sprintf("%s/%d", v, seed), func(t *testing.T) {
			t.Parallel()
			c := rapid.Custom(genConversation).Example(seed)
			dir, fixture := createWorkDirectory(t), scenarioFile(t, c.scenario)
			moves, err := plan(t.Context(), c, v, fake(t, v, dir, fixture, replay.EnvFaults+"=coalesce:turn=all"))
			if err != nil {
				t.Fatalf("%v\n%s", err, reproduce(c, moves, v, seed))
			}
			pi := startReal(t, v, c.scenario, realpi.Options{Cwd: dir})
			real, realErr := perform(t.Context(), withTimeout(pi.Target(), *recordTimeout), moves, pi.WaitForHolds)
			played, fakeErr := perform(t.Context(), withTimeout(fake(t, v, dir, fixture), *recordTimeout), moves, nil)
			if real == nil || played == nil {
				t.Fatal(realErr, fakeErr)
			}
			compared.Add(int64(len(records(real))))
			if diff := difference(records(real), records(played)); diff != "" || realErr != nil || fakeErr != nil {
				t.Fatalf("%sreal: %v; fake: %v\n%s", diff, realErr, fakeErr, reproduce(c, moves, v, seed))
			}
			replays(t, v, dir, scrub.New(scrub.Options{Env: pi.Env, Cwd: dir}).Transcript(real), moves)
		})
	}
}

func withTimeout(target realpi.Target, d time.Duration) realpi.Target {
	target.Timeout = d
	return target
}

// replays checks that the fake plays a recording with the same events and acks. The answers to queries are its own.
func replays(t *testing.T, v wire.Version, dir string, recording *transcript.Transcript, moves []move) {
	target := fake(t, v, dir, writeFixture(t, "recording.jsonl", recording.Bytes()))
	played, err := perform(t.Context(), withTimeout(target, *recordTimeout), moves, nil)
	if played == nil {
		t.Fatal(err)
	}
	played = scrub.New(scrub.Options{Cwd: dir}).Transcript(played)
	if diff := difference(records(withoutAnswers(recording)), records(withoutAnswers(played))); diff != "" || err != nil {
		t.Errorf("the recording replays differently: %s%v", diff, err)
	}
}

func reproduce(c conversation, moves []move, v wire.Version, seed int) string {
	report := fmt.Sprintf("again: -versions %s -apis %s -seed %d -conversations 1\n", v, *apiList, seed)
	for _, model := range c.scenario.Models {
		report += model.ID + " uses " + model.API + "\n"
	}
	if testing.Verbose() {
		report += string(must(c.scenario.JSON())) + "\n"
		for _, m := range moves {
			report += fmt.Sprintf("at %d: %s; ", m.records, m.step)
		}
	}
	return report
}

// startReal prepares real pi for a scenario, without the keys that only the fake has.
func startReal(t *testing.T, v wire.Version, s *scenario.Scenario, opts realpi.Options) *realpi.Pi {
	plain := *s
	plain.Responses, plain.Faults = nil, nil
	return launcher.Start(t, v, &plain, opts)
}
