package mcpbridge

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	_ "github.com/pirig/pirig/internal/testutil/fixedseed"
)

func TestReadConfigKeepsTheOrderAndExpandsVariables(t *testing.T) {
	t.Setenv("PIRIG_TEST_TOKEN", "t0ken")
	path := filepath.Join(t.TempDir(), "mcp.json")
	text := "\uFEFF" + strings.ReplaceAll(`{"mcpServers": {
		"z": {"command": "srv", "args": ["${kept}"], "env": {"A": "${PIRIG_TEST_UNSET:-b}"}, "cwd": "sub", "autoApprove": []},
		"off": {"disabled": true}, "also off": {"enabled": false},
		"a": {"type": "streamable-http", "url": "http://localhost/mcp", "headers": {"Authorization": "Bearer ${PIRIG_TEST_TOKEN}"}}
	}}`, "\n", "\r\n")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	actual, err := ReadConfig(path)
	expected := []Server{
		{Name: "z", Command: "srv", Args: []string{"${kept}"}, Env: map[string]string{"A": "b"}, Dir: "sub"},
		{Name: "a", Transport: HTTP, URL: "http://localhost/mcp", Headers: map[string]string{"Authorization": "Bearer t0ken"}},
	}
	if diff := cmp.Diff(expected, actual); err != nil || diff != "" {
		t.Errorf("error %v, and (-expected +actual):\n%s", err, diff)
	}
}

func TestReadConfigExpandsValuesAsPiDoes(t *testing.T) {
	t.Setenv("PIRIG_TEST_TOKEN", "t0ken")
	t.Setenv("HOME", "/home/user")
	t.Setenv("USERPROFILE", "/home/user")
	actual, err := parseConfig(`{"mcpServers": {
		"a": {"command": "~/bin/server", "args": ["~", "~/x", "~x", "x/~/"], "cwd": "~/src", "env": {"A": "$!$PIRIG_TEST_TOKEN-$$B $"}},
		"b": {"url": "http://localhost/?$filter=x"}
	}}`)
	expected := []Server{
		{Name: "a", Command: "/home/user/bin/server", Args: []string{"/home/user", "/home/user/x", "~x", "x/~/"}, Dir: "/home/user/src", Env: map[string]string{"A": "!t0ken-$B $"}},
		{Name: "b", URL: "http://localhost/?$filter=x"},
	}
	if diff := cmp.Diff(expected, actual); err != nil || diff != "" {
		t.Errorf("error %v, and (-expected +actual):\n%s", err, diff)
	}
}

func TestABadConfigNamesTheCause(t *testing.T) {
	entry := func(s string) string { return `{"mcpServers":{"a":` + s + `}}` }
	for text, expected := range map[string]string{
		"":                                  "line 1 is not valid JSON",
		"{\n\"mcpServers\": {,}}":           "line 2 is not valid JSON",
		`{"servers":{}}`:                    `{"mcpServers"`,
		entry(`{}`):                         `"a": it needs either a "command" or a "url"`,
		entry(`[]`):                         "the entry has a JSON array",
		entry(`{"command":"x","args":"y"}`): "args has a JSON string",
		entry(`{"type":"htp","url":"x"}`):   `did you mean "http"?`,
		entry(`{"command":"x","env":{"A":"a$PIRIG_TEST_UNSET"}}`): `A: the variable after "$" is not set`,
		entry(`{"command":"x","env":{"A":"!echo a"}}`):            `A: pi's "!command" values are not supported`,
		entry(`{"url":"localhost:80"}`):                           "starts with http://",
		entry(`{"type":"sse","command":"x"}`):                     `type sse needs a "url"`,
		entry(`{"url":"${PIRIG_TEST_UNSET}"}`):                    "PIRIG_TEST_UNSET is not set",
		entry(`{"command":"x"},"a":{"command":"y"}`):              "used twice",
	} {
		if _, err := parseConfig(text); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("%s: actual %v, expected %q", text, err, expected)
		}
	}
}

func TestNames(t *testing.T) {
	var n namer
	long := strings.Repeat("x", 70)
	for _, c := range [][3]string{
		{"my server", "a.b", "mcp__my_server__a_b"},
		{"my server", "a/b", "mcp__my_server__a_b_2"},
		{"my.server", "aéb", "mcp__my_server__a_b_3"},
		{"my server", "a.b", "mcp__my_server__a_b"},
		{"s-1", long + "1", "mcp__s-1__" + long[:54]},
		{"s-1", long + "2", "mcp__s-1__" + long[:52] + "_2"},
	} {
		if actual := n.name(toolKey{server: c[0], name: c[1]}); actual != c[2] {
			t.Errorf("%s/%s is %s, expected %s", c[0], c[1], actual, c[2])
		}
	}
}

func TestNamesAreValidAndBelongToOneTool(t *testing.T) {
	valid := regexp.MustCompile(`^mcp__[a-zA-Z0-9_-]{2,59}$`)
	rapid.Check(t, func(t *rapid.T) {
		var n namer
		owners := map[string]toolKey{}
		for _, name := range rapid.SliceOf(rapid.StringMatching(`(x{54})?[_.é2]{0,4}`)).Draw(t, "tools") {
			key := toolKey{"s", name, rapid.Bool().Draw(t, "ours")}
			actual := n.name(key)
			if owner, taken := owners[actual]; !valid.MatchString(actual) || taken && owner != key {
				t.Fatalf("%v is named %s, which %v has", key, actual, owner)
			}
			owners[actual] = key
		}
	})
}

func TestHeadersGoToTheServersHostAlone(t *testing.T) {
	show := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { w.Header().Set("Seen", r.Header.Get("X-Key")) })
	own, other := httptest.NewServer(show), httptest.NewServer(show)
	defer own.Close()
	defer other.Close()
	c, err := newTransport(Server{URL: own.URL, Headers: map[string]string{"X-Key": "k"}}, Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer c.close()
	for url, expected := range map[string]string{own.URL: "k", other.URL: ""} {
		response, err := (&http.Client{Transport: c.(*httpTransport)}).Get(url)
		if err != nil {
			t.Fatal(err)
		}
		if _ = response.Body.Close(); response.Header.Get("Seen") != expected {
			t.Errorf("%s actual %q, expected %q", url, response.Header.Get("Seen"), expected)
		}
	}
}
