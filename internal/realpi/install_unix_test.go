//go:build unix

package realpi

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/pirig/pirig/internal/sys/safefile"
)

// fakeNPM logs each install. Its registry has release 1.2.3, and lacks that release of one sibling.
const fakeNPM = `case "$1 $3" in
"view "*@9.9.9) echo '{"error":{"code":"E404"}}'; exit 1 ;;
"view "*) echo '{"version":"1.2.3","versions":["1.2.3","0.1.0","1.3.0-rc.1","0.80.3"],"dependencies":
	{"@earendil-works/pi-ai":"^1.2.3","@earendil-works/rare":"^1.2.3","@earendil-works/own":"^4.0.0","chalk":"1.2.3"}}' ;;
*)	if grep -q rare package.json; then
		echo '{"error":{"code":"ETARGET","summary":"No matching version found for @earendil-works/rare@1.2.3."}}'; exit 1
	fi
	cat package.json >> "$PIRIG_CACHE/installs"
	dir=node_modules/@earendil-works/pi-coding-agent
	mkdir -p $dir && touch $dir/main.js && echo '{"bin":{"pi":"main.js"}}' > $dir/package.json ;;
esac`

func withTools(t *testing.T, nodeVersion string) (cache string) {
	cache = t.TempDir()
	for name, script := range map[string]string{"node": "echo " + nodeVersion + " /the/node", "npm": fakeNPM} {
		if err := os.WriteFile(filepath.Join(cache, name), []byte("#!/bin/sh\n"+script+"\n"), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv("PIRIG_CACHE", cache)
	t.Setenv("PATH", cache+":"+os.Getenv("PATH"))
	return cache
}

func TestConcurrentInstallsFetchOnceWithSiblingsPinned(t *testing.T) {
	cache := withTools(t, "v26.0.0")
	var installs sync.WaitGroup
	for _, version := range []string{"1.2.3", "v1.2.3", "latest", "1.2.3"} {
		installs.Go(func() {
			prog, err := Install(t.Context(), version, nil)
			expected := "/the/node " + filepath.Join(cache, "pi/1.2.3/node_modules", npmPackage, "main.js")
			if actual := strings.Join(prog.Argv, " "); err != nil || actual != expected || prog.Version != "1.2.3" {
				t.Errorf("Install(%s) = %+v, %v; expected %s", version, prog, err, expected)
			}
		})
	}
	installs.Wait()
	log, _ := os.ReadFile(filepath.Join(cache, "installs"))
	if expected := `{"private":true,"dependencies":{"@earendil-works/pi-coding-agent":"1.2.3"},"overrides":{"@earendil-works/pi-ai":"1.2.3"}}`; string(log) != expected {
		t.Errorf("npm installed %s\nexpected only %s", log, expected)
	}
}

func TestInstallErrorsNameTheNextStep(t *testing.T) {
	for _, c := range []struct{ node, version, expected string }{
		{"v24.11.1", "1.2.3", "the node on PATH is v24.11.1; real pi needs Node 26.0.0 or later"},
		{"; exit 127 #", "1.2.3", "cannot run node"},
		{"v26.0.0", "9.9.9", "npm has no pi 9.9.9"},
		{"v26.0.0", "../1.2.3", "is not a pi version"},
	} {
		withTools(t, c.node)
		if _, err := Install(t.Context(), c.version, nil); err == nil || !strings.Contains(err.Error(), c.expected) {
			t.Errorf("node %s, pi %s: actual %v, expected %q", c.node, c.version, err, c.expected)
		}
	}
}

func TestReleasesAreSortedAndSupported(t *testing.T) {
	withTools(t, "v26.0.0")
	if actual, err := Releases(t.Context()); err != nil || len(actual) != 2 || actual[0].String() != "0.80.3" || actual[1].String() != "1.2.3" {
		t.Errorf("actual %v, %v", actual, err)
	}
}

func TestOnlyTheUsersRegistrySettingsReachNPM(t *testing.T) {
	project := t.TempDir()
	t.Setenv("npm_config_local_prefix", project)
	if err := safefile.Write(filepath.Join(project, ".npmrc"), true, []byte("registry=http://project.test\nstrict-ssl = \"false\"\r\n")); err != nil {
		t.Fatal(err)
	}
	expected := []string{"PATH=/bin", "NPM_CONFIG_REGISTRY=http://user.test", "npm_config_https_proxy=p", "npm_config_//user.test/:_authToken=t"}
	removed := []string{"npm_config_registry=http://project.test/", "npm_config_strict_ssl=false", "npm_config_workspace=app", "NPM_CONFIG_GLOBAL=true"}
	if actual := removeProjectSettings(slices.Concat(removed, expected)); !slices.Equal(actual, expected) {
		t.Errorf("the environment is %q, expected %q", actual, expected)
	}
}
