package rules_test

import (
	"math/rand/v2"
	"regexp/syntax"
	"slices"
	"strings"
	"testing"

	"github.com/zricethezav/gitleaks/v8/detect"
	"github.com/zricethezav/gitleaks/v8/report"

	"github.com/pirig/pirig/internal/scrub/rules"
)

const githubToken = "ghp_" + "Zx81kQp0Lm3Vb7Nc2Rt5Yw9Hd4Gf6Js8Ae1U"

// writeRandomMatch writes a random ASCII string that tree matches.
func writeRandomMatch(out *strings.Builder, tree *syntax.Regexp, random *rand.Rand) {
	switch tree.Op {
	case syntax.OpLiteral:
		out.WriteString(string(tree.Rune))
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		out.WriteByte("abcdefghijklmnopqrstuvwxyz    "[random.IntN(30)])
	case syntax.OpCharClass:
		var choices []rune
		for bounds := range slices.Chunk(tree.Rune, 2) {
			for r := max(bounds[0], '\n'); r <= min(bounds[1], '~'); r++ {
				if r >= ' ' || r == '\n' {
					choices = append(choices, r)
				}
			}
		}
		if len(choices) > 0 {
			out.WriteRune(choices[random.IntN(len(choices))])
		}
	case syntax.OpAlternate:
		writeRandomMatch(out, tree.Sub[random.IntN(len(tree.Sub))], random)
	case syntax.OpStar, syntax.OpPlus, syntax.OpQuest, syntax.OpRepeat:
		minCount, maxCount := tree.Min, tree.Max
		switch {
		case tree.Op == syntax.OpQuest:
			maxCount = 1
		case tree.Op != syntax.OpRepeat || maxCount < 0:
			minCount = max(minCount, 1)
			maxCount = minCount + 30
		}
		for range minCount + random.IntN(maxCount-minCount+1) {
			writeRandomMatch(out, tree.Sub[0], random)
		}
	default:
		for _, sub := range tree.Sub {
			writeRandomMatch(out, sub, random)
		}
	}
}

func TestFindingsEqualThoseOfGitleaks(t *testing.T) {
	detector, err := detect.NewDetectorDefaultConfig()
	if err != nil {
		t.Fatal(err)
	}
	for id, rule := range detector.Config.Rules {
		rule.Path = nil
		detector.Config.Rules[id] = rule
	}
	const filler = "some ordinary words stand here, and then a few more of them, to be cut off\n"
	random := rand.New(rand.NewPCG(1, 1))
	exercised := map[string]bool{}
	for _, rule := range detector.Config.GetOrderedRules() {
		if rule.Regex == nil {
			continue
		}
		tree, err := syntax.Parse(rule.Regex.String(), syntax.Perl)
		if err != nil {
			t.Fatal(err)
		}
		sampleCount := 8
		if len(rule.Allowlists) > 0 {
			sampleCount = 200
		}
		for range sampleCount {
			var sample strings.Builder
			writeRandomMatch(&sample, tree, random)
			text := filler + filler + sample.String() + "\n" + filler + filler
			expected, actual := detector.DetectString(text), rules.FindSecrets(text)
			for _, e := range expected {
				exercised[e.RuleID] = true
				if !slices.Contains(actual, rules.Finding{RuleID: e.RuleID, Secret: e.Secret, Match: e.Match}) {
					t.Errorf("%s: missing %q in %q; actual %q", e.RuleID, e.Secret, sample.String(), actual)
				}
			}
			for _, a := range actual {
				// gitleaks omits a generic finding inside another rule's finding.
				if !slices.ContainsFunc(expected, func(e report.Finding) bool {
					return e.RuleID == a.RuleID && e.Secret == a.Secret || a.RuleID == "generic-api-key" && strings.Contains(e.Secret, a.Secret)
				}) {
					t.Errorf("%s: unexpected %q in %q", a.RuleID, a.Secret, sample.String())
				}
			}
		}
	}
	t.Logf("%d of %d rules had findings", len(exercised), len(detector.Config.Rules))
	if len(exercised) < 200 {
		t.Error("expected findings for at least 200 rules")
	}
}

func TestFindSecrets(t *testing.T) {
	image := strings.Repeat("iVBORw0KGgo+eyAPI/", 1<<12)
	for name, test := range map[string]struct{ text, expected string }{
		"between images":      {`{"a":"` + image + `","b":"` + githubToken + `","c":"` + image + `"}`, githubToken},
		"with allow comment":  {githubToken + " # gitleaks:allow", githubToken},
		"non-ASCII case fold": {"api_key_\u017f\u212a = \"9fK2mQ7xLp" + "Zr4Tb8Wc\"", "9fK2mQ7xLp" + "Zr4Tb8Wc"},
		"stopword":            {"api_key = 9fK2mQ7x" + "exampleZr4Tb8Wc", ""},
		"low entropy":         {"api_key = 1212121212121212", ""},
	} {
		actual := ""
		for _, finding := range rules.FindSecrets(test.text) {
			actual += finding.Secret
		}
		if actual != test.expected {
			t.Errorf("%s: expected %q, actual %.200q", name, test.expected, actual)
		}
	}
}
