package scenario_test

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"
	"pgregory.net/rapid"

	_ "github.com/pirig/pirig/internal/testutil/fixedseed"
	"github.com/pirig/pirig/scenario"
)

// embedData returns a scenario in which the YAML mapping data is the data of a response.
func embedData(data string) string {
	return "responses:\n bash:\n  data:\n   " + strings.ReplaceAll(data, "\n", "\n   ")
}

// convertData returns the JSON for the YAML mapping data.
func convertData(data string) (string, error) {
	s, err := scenario.Parse("s", embedData(data))
	if err != nil {
		return "", err
	}
	return s.Responses["bash"][0].Data.String(), nil
}

func TestYAMLSyntax(t *testing.T) {
	for _, testCase := range []struct{ yaml, expected string }{
		{"a:\n- 1\n-\n- - 2\n  - 3\nb:", `{"a":[1,null,[2,3]],"b":null}`},
		{"a:\n  -\n    b: 1\n  - c:\n    d: ~", `{"a":[{"b":1},{"c":null,"d":null}]}`},
		{"a: {b, c: , d: [e: 1, f,],}", `{"a":{"b":null,"c":null,"d":[{"e":1},"f"]}}`},
		{"a: [\n  1, # comment\n  2\n]\n# comment\nb: x#y", `{"a":[1,2],"b":"x#y"}`},
		{"a: |+\n  x\n\nb: >-\n  y\n  z\nc: |\nd: one\n  two", `{"a":"x\n\n","b":"y z","c":"","d":"one two"}`},
		{"a: &x\n  b: &y [1]\nc: *x\nd: *y\ne: &z\nf: *z", `{"a":{"b":[1]},"c":{"b":[1]},"d":[1],"e":null,"f":null}`},
		{`"a b": 'it''s'` + "\n1: yes\ntrue: FALSE\nurl: http://x/?a=b", `{"a b":"it's","1":"yes","true":false,"url":"http://x/?a=b"}`},
		{"a: x\ty\tz\nb: \"\tx\t\ty\t\"\nc: |\n  x\ty\n  \tz\n", `{"a":"x\ty\tz","b":"\tx\t\ty\t","c":"x\ty\n\tz\n"}`},
		{"a:\t&x 1\t# comment\nb: [\t2\t,\t3\t]\nc:\n-\t4\t\nd: *x", `{"a":1,"b":[2,3],"c":[4],"d":1}`},
		{"a: [0x1F, 1_000, .inf, -0.0, '1', 2001-01-01]", `{"a":["0x1F","1_000",".inf",-0.0,"1","2001-01-01"]}`},
	} {
		actual, err := convertData(testCase.yaml)
		if actual != testCase.expected {
			t.Errorf("%q: expected %s, actual %s, error %v", testCase.yaml, testCase.expected, actual, err)
		}
	}
	s, err := scenario.Parse("s", "%YAML 1.2\n---\nfaults: [split]\n...\n")
	if err != nil || len(s.Faults) != 1 {
		t.Errorf("document markers: scenario %+v, error %v", s, err)
	}
}

// drawMapping returns a random mapping for the YAML library's encoder, and its JSON.
func drawMapping(t *rapid.T, depth int) (yaml.MapSlice, string) {
	var mapping yaml.MapSlice
	var members []string
	for index := range rapid.IntRange(1, 3).Draw(t, "memberCount") {
		value, json := drawValue(t, depth)
		mapping = append(mapping, yaml.MapItem{Key: fmt.Sprint("key", index), Value: value})
		members = append(members, fmt.Sprintf(`"key%d":%s`, index, json))
	}
	return mapping, "{" + strings.Join(members, ",") + "}"
}

func drawValue(t *rapid.T, depth int) (value any, json string) {
	switch kind := rapid.IntRange(0, min(depth*3+1, 4)).Draw(t, "kind"); kind {
	case 0:
		return nil, "null"
	case 1:
		text := rapid.SampledFrom([]string{"", "word", "two words", "a: b", "- a", "# a", "[a]", "12", "é"}).Draw(t, "text")
		return text, `"` + text + `"`
	case 2:
		return drawMapping(t, depth-1)
	}
	list, items := []any{}, []string{}
	for range rapid.IntRange(0, 3).Draw(t, "itemCount") {
		value, json := drawValue(t, depth-1)
		list, items = append(list, value), append(items, json)
	}
	return list, "[" + strings.Join(items, ",") + "]"
}

func TestYAMLFromAnEncoderKeepsItsStructure(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		mapping, expected := drawMapping(t, 3)
		text, err := yaml.MarshalWithOptions(mapping, yaml.Flow(rapid.Bool().Draw(t, "flow")), yaml.IndentSequence(rapid.Bool().Draw(t, "indentSequence")))
		if err != nil {
			t.Fatal(err)
		}
		actual, err := convertData(string(text))
		if actual != expected {
			t.Fatalf("%s\nexpected %s, actual %s, error %v", text, expected, actual, err)
		}
	})
}

// measureAllocation returns the bytes allocated in parsing text. Unlike a duration, it does not depend on the machine's load.
func measureAllocation(text string) (byteCount uint64, err error) {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, err = scenario.Parse("s", text)
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc, err
}

// repeatFormat formats each index below count, and joins the results.
func repeatFormat(format string, count int) string {
	var text strings.Builder
	for index := range count {
		fmt.Fprintf(&text, format, index, index+1)
	}
	return text.String()
}

func TestYAMLBombsAreRejectedInBoundedMemory(t *testing.T) {
	aliasLevels := repeatFormat("k%[2]d: &a%[2]d [*a%[1]d, *a%[1]d, *a%[1]d]\n", 30)
	for name, testCase := range map[string]struct{ text, expected string }{
		"nested lists":      {"turns:\n" + strings.Repeat("- ", 20_000), "s:2: YAML is nested too deeply"},
		"aliases of values": {"k0: &a0 {}\n" + aliasLevels, "s:12: aliases expand to more than"},
		"aliases of text":   {"k0: &a0 " + strings.Repeat("x", 10_000) + "\n" + aliasLevels, "s:8: aliases expand to more than"},
	} {
		byteCount, err := measureAllocation(testCase.text)
		if err == nil || !strings.HasPrefix(err.Error(), testCase.expected) || byteCount > 200<<20 {
			t.Errorf("%s: expected %q within 200 MiB, actual %.200v after %d MiB", name, testCase.expected, err, byteCount>>20)
		}
	}
}

func TestYAMLAllocationGrowsLinearly(t *testing.T) {
	for name, generate := range map[string]func(count int) string{
		"keys":           func(count int) string { return repeatFormat("k%d: %d\n", count) },
		"empty values":   func(count int) string { return repeatFormat("k%d_%d:\n", count) },
		"long key":       func(count int) string { return strings.Repeat("k", count) + ":\n" + repeatFormat("- %d%d\n", count) },
		"nested anchors": func(count int) string { return "k: " + repeatFormat("&a%d [%d, ", count) + strings.Repeat("]", count) },
	} {
		small, _ := measureAllocation(embedData(generate(1000)))
		large, err := measureAllocation(embedData(generate(4000)))
		if err != nil || large > 6*small {
			t.Errorf("%s: 4 times the input allocated %d bytes instead of %d; error %v", name, large, small, err)
		}
	}
}
