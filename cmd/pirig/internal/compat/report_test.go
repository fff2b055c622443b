package compat

import (
	"encoding/json"
	"encoding/xml"
	"os"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/pirig/pirig/transcript"
	"github.com/pirig/pirig/wire"
)

func TestEveryFormatKeepsHostileTextAsText(t *testing.T) {
	const hostile = "a|b`c\x1b[2J\n<x>"
	r := &Report{Old: "old", New: hostile, Findings: []Finding{
		{Rule: "field-added", Severity: Additive, Subject: hostile, After: hostile},
		{Rule: "field-removed", Severity: Breaking, Subject: "gone"},
	}}
	written := map[string]string{}
	for name, write := range Formats {
		var b strings.Builder
		if err := write(&b, r, View{FailOn: Breaking}); err != nil || strings.Contains(b.String(), "\x1b") {
			t.Errorf("%s: error %v, or an escape in %q", name, err, b.String())
		}
		written[name] = b.String()
	}
	if expected := "| additive | field-added | `` a\\|b`c\\x1b[2J\\n<x> `` |"; !strings.Contains(written["markdown"], expected) {
		t.Errorf("no %s in\n%s", expected, written["markdown"])
	}
	var decoded Report
	if err := json.Unmarshal([]byte(written["json"]), &decoded); err != nil || decoded.Findings[0].Subject != hostile {
		t.Errorf("JSON gives %+v, %v", decoded, err)
	}
	var suites struct {
		Suite struct {
			Tests    int `xml:"tests,attr"`
			Failures int `xml:"failures,attr"`
		} `xml:"testsuite"`
	}
	if err := xml.Unmarshal([]byte(written["junit"]), &suites); err != nil || suites.Suite.Tests != 2 || suites.Suite.Failures != 1 {
		t.Errorf("JUnit gives %+v, %v", suites, err)
	}
}

func TestThePublishedSchemasAreCurrentAndFitTheRecordings(t *testing.T) {
	for _, v := range wire.Golden {
		t.Run(v.String(), func(t *testing.T) {
			t.Parallel()
			o := baseline(t, v.String())
			data, err := o.Schema()
			if published, _ := os.ReadFile("../../../../docs/schemas/records-" + v.String() + ".json"); err != nil || string(published) != string(data) {
				t.Fatalf("error %v, or the schema is stale: go run ./cmd/pirig/internal/compat/docgen", err)
			}
			var schema jsonschema.Schema
			if err := json.Unmarshal(data, &schema); err != nil {
				t.Fatal(err)
			}
			resolved, err := schema.Resolve(nil)
			if err != nil {
				t.Fatal(err)
			}
			check := func(line string, valid bool) {
				var record any
				if err := json.Unmarshal([]byte(line), &record); err != nil {
					t.Fatal(err)
				}
				if err := resolved.Validate(record); (err == nil) != valid {
					t.Errorf("%.200s: expected valid = %t, actual %v", line, valid, err)
				}
			}
			for _, r := range o.Runs {
				for _, e := range r.Transcript.Entries {
					if e.Kind == transcript.Out {
						check(e.Data, true)
					}
				}
			}
			check(`{"type":"from_the_future"}`, true)
			check(`{"id":7,"type":"response","command":"get_state","success":false,"error":"no"}`, true)
			check(`{"type":"response","command":"get_state","success":true}`, false)
			check(`{"type":"agent_end","messages":[],"willRetry":"no"}`, false)
			check(`{"type":"message_end","message":{"role":"user","content":[{"type":"text","text":1}],"timestamp":1}}`, false)
		})
	}
}

func TestTheManualListsEveryRule(t *testing.T) {
	page, err := os.ReadFile("../../../../docs/compat.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, r := range Rules {
		if row := "| `" + r.ID + "` | " + string(r.Severity) + " | " + r.Meaning + " |"; !strings.Contains(string(page), row) {
			t.Errorf("docs/compat.md lacks the row %s", row)
		}
	}
}
