package acp

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/tidwall/gjson"
)

// findSchemaDirectory returns the directory of ACP's JSON Schema: the Go SDK's copy,
// which live tests replace with the one in the official npm package.
var findSchemaDirectory = func() (string, error) {
	module, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "github.com/coder/acp-go-sdk").Output()
	return filepath.Join(strings.TrimSpace(string(module)), "schema"), err
}

// loadSchemas returns the definitions by name, and as "<method> params" and "<method> result".
var loadSchemas = sync.OnceValues(func() (map[string]func() (*jsonschema.Resolved, error), error) {
	directory, err := findSchemaDirectory()
	if err != nil {
		return nil, err
	}
	data, err := os.ReadFile(filepath.Join(directory, "schema.unstable.json"))
	if err != nil {
		return nil, err
	}
	var root jsonschema.Schema
	if err := json.Unmarshal(data, &root); err != nil {
		return nil, err
	}
	schemas := map[string]func() (*jsonschema.Resolved, error){}
	for name, definition := range root.Defs {
		schemas[name] = sync.OnceValues(func() (*jsonschema.Resolved, error) {
			return (&jsonschema.Schema{Ref: "#/$defs/" + name, Defs: root.Defs}).Resolve(nil)
		})
		member := "params"
		if strings.HasSuffix(name, "Response") {
			member = "result"
		}
		schemas[fmt.Sprint(definition.Extra["x-method"], " ", member)] = schemas[name]
	}
	return schemas, nil
})

// validateMessage checks a message from the agent against ACP's schema, which leaves extension methods open.
func (p *peer) validateMessage(message gjson.Result) {
	p.t.Helper()
	name, value := "Error", message.Get("error")
	if method := message.Get("method").Str; method != "" {
		name, value = method+" params", message.Get("params")
	} else if !value.Exists() {
		name, value = p.methods[message.Get("id").Int()]+" result", message.Get("result")
	}
	if _, isBenchmark := p.t.(*testing.B); isBenchmark || strings.HasPrefix(name, "_") {
		return
	}
	schemas, err := loadSchemas()
	if err != nil || schemas[name] == nil {
		p.t.Fatalf("cannot load the schema of %s: %v", name, err)
	}
	schema, err := schemas[name]()
	if err == nil {
		err = schema.Validate(value.Value())
	}
	if err != nil || message.Get("jsonrpc").Str != "2.0" {
		p.t.Errorf("%.500s does not match the schema of %s: %.1000v", message.Raw, name, err)
	}
}
