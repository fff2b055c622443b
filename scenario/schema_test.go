package scenario_test

import (
	"encoding/json"
	"fmt"
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/pirig/pirig/internal/testutil/generated"
	"github.com/pirig/pirig/scenario"
	"github.com/pirig/pirig/wire"
)

// schema is made from the types' tags, as the reference is.
func schema(t *testing.T) *jsonschema.Schema {
	text := []string{"string", "number", "boolean"}
	options := &jsonschema.ForOptions{TypeSchemas: map[reflect.Type]*jsonschema.Schema{
		reflect.TypeFor[scenario.Duration]():    {Type: "string"},
		reflect.TypeFor[wire.Text]():            {Types: text},
		reflect.TypeFor[scenario.Deltas]():      {Types: append(text, "array"), Items: &jsonschema.Schema{Types: text}},
		reflect.TypeFor[scenario.Object]():      {Type: "object"},
		reflect.TypeFor[scenario.Pattern]():     {Type: "string"},
		reflect.TypeFor[scenario.NestedCalls](): {Type: "array", Items: &jsonschema.Schema{Ref: "#/properties/turns/items/properties/replies/items/properties/tools/items"}},
		reflect.TypeFor[scenario.Price]():       priceSchema(t),
	}}
	response, err := jsonschema.For[scenario.Response](options)
	if err != nil {
		t.Fatal(err)
	}
	options.TypeSchemas[reflect.TypeFor[scenario.Responses]()] = &jsonschema.Schema{AnyOf: []*jsonschema.Schema{response, {Type: "array", Items: response.CloneSchemas(), MinItems: new(1)}}}
	s, err := jsonschema.For[scenario.Scenario](options)
	if err != nil {
		t.Fatal(err)
	}
	s.Schema, s.Title = "https://json-schema.org/draft/2020-12/schema", "pirig scenario"
	return s
}

// priceSchema lets every price be left out. The type has no omitzero, since pi requires them all.
func priceSchema(t *testing.T) *jsonschema.Schema {
	s, err := jsonschema.For[scenario.Price](nil)
	if err != nil {
		t.Fatal(err)
	}
	s.Required = nil
	return s
}

// reference returns a table for a type, and then for each type that it holds and that has none yet.
func reference(typ reflect.Type, done map[reflect.Type]bool) string {
	if done[typ] {
		return ""
	}
	done[typ] = true
	table, nested := fmt.Sprintf("### %s\n\n| Key | Type | Meaning |\n|---|---|---|\n", typ.Name()), ""
	for field := range typ.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if name == "-" {
			continue
		}
		kind, inner := describe(field.Type)
		table += fmt.Sprintf("| `%s` | %s | %s |\n", name, kind, field.Tag.Get("jsonschema"))
		if inner != nil {
			nested += reference(inner, done)
		}
	}
	return table + "\n" + nested
}

func describe(typ reflect.Type) (kind string, inner reflect.Type) {
	if name, ok := map[string]string{"Deltas": "text or list", "Object": "mapping", "Pattern": "text", "Duration": "text"}[typ.Name()]; ok {
		return name, nil
	}
	switch typ.Kind() {
	case reflect.Struct:
		return fmt.Sprintf("[%s](#%s)", typ.Name(), strings.ToLower(typ.Name())), typ
	case reflect.Pointer, reflect.Slice, reflect.Map:
		kind, inner = describe(typ.Elem())
		return map[reflect.Kind]string{reflect.Slice: "list of ", reflect.Map: "mapping of "}[typ.Kind()] + kind, inner
	}
	return map[reflect.Kind]string{reflect.String: "text", reflect.Bool: "boolean", reflect.Int: "integer", reflect.Float64: "number"}[typ.Kind()], nil
}

func TestTheSchemaAndTheReferenceFollowTheTypes(t *testing.T) {
	const page, heading = "../docs/scenarios.md", "## Reference\n\n"
	schemaJSON, err := json.MarshalIndent(schema(t), "", "  ")
	if err != nil {
		t.Fatal(err)
	}
	old, _ := os.ReadFile(page)
	prose, _, _ := strings.Cut(string(old), heading)
	for path, expected := range map[string]string{
		"../docs/scenario.schema.json": string(schemaJSON) + "\n",
		page:                           prose + heading + strings.TrimSuffix(reference(reflect.TypeFor[scenario.Scenario](), map[reflect.Type]bool{}), "\n"),
	} {
		generated.AssertCurrent(t, path, expected)
	}
}

func TestTheSchemaAcceptsWhatParseAcceptsAndNoUnknownKey(t *testing.T) {
	resolved, err := schema(t).Resolve(nil)
	if err != nil {
		t.Fatal(err)
	}
	full, err := sampleScenario().JSON()
	if err != nil {
		t.Fatal(err)
	}
	for _, text := range []string{
		string(full), `{"models":[{"id":"m","cost":{"input":1}}],"turns":[{"replies":[{"say":4}]}]}`,
		`{"responses":{"bash":{},"abort":[{"when":{"id":"a"},"merge":{},"delay":"1s"}]}}`, `{"responses":{"bash":[]}}`, `{"responses":{"bash":[{"mrege":{}}]}}`,
		`{"turns":[{"replies":[{"sya":"a"}]}]}`, `{"turns":[{}]}`, `{"turns":[{"replies":[{"hold":"yes"}]}]}`,
	} {
		var value any
		if err := json.Unmarshal([]byte(text), &value); err != nil {
			t.Fatal(err)
		}
		_, parseErr := scenario.Parse("s", text)
		if schemaErr := resolved.Validate(value); (schemaErr == nil) != (parseErr == nil) {
			t.Errorf("%s\nschema: %v\n parse: %v", text, schemaErr, parseErr)
		}
	}
}

func ExampleParse() {
	s, err := scenario.Parse("chat.yaml", "turns:\n  - replies:\n      - say: Hello there.")
	fmt.Printf("%q %v\n", []wire.Text(s.Turns[0].Replies[0].Say), err)
	_, err = scenario.Parse("chat.yaml", "turns:\n  - replies:\n      - sya: Hello.")
	fmt.Println(err)
	// Output:
	// ["Hello " "there."] <nil>
	// chat.yaml:3: unknown key "sya"; did you mean "say"?
}
