//go:build live && unix

package realpi

import (
	"archive/tar"
	"compress/gzip"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pirig/pirig/internal/sys/safefile"
)

// serveTestRegistry is an npm registry with one package: a minimal pi 1.2.3.
func serveTestRegistry(w http.ResponseWriter, r *http.Request) {
	const manifest = `"name":"` + npmPackage + `","version":"1.2.3","bin":{"pi":"package.json"}`
	if r.URL.Path != "/pi.tgz" {
		fmt.Fprintf(w, `{"name":%q,"dist-tags":{"latest":"1.2.3"},"versions":{"1.2.3":{%s,"dist":{"tarball":"http://%s/pi.tgz"}}}}`, npmPackage, manifest, r.Host)
		return
	}
	compressor := gzip.NewWriter(w)
	defer compressor.Close()
	archive := tar.NewWriter(compressor)
	defer archive.Close()
	_ = archive.WriteHeader(&tar.Header{Name: "package/package.json", Mode: 0o644, Size: int64(len(manifest) + 2)})
	fmt.Fprintf(archive, "{%s}", manifest)
}

func TestInstallIgnoresTheCallersNPMProject(t *testing.T) {
	registry := httptest.NewServer(http.HandlerFunc(serveTestRegistry))
	defer registry.Close()
	emptyRegistry := httptest.NewServer(http.NotFoundHandler())
	defer emptyRegistry.Close()
	const printEnv = `"scripts":{"test":"env"}`
	for name, test := range map[string]struct {
		manifest, npmrc string
		parentCommand   []string // the arguments of an npm command whose script calls Install
	}{
		"devEngines":              {manifest: `"devEngines":{"packageManager":{"name":"pnpm"}}`},
		"registry":                {npmrc: "registry = " + emptyRegistry.URL},
		"registry under npm test": {manifest: printEnv, npmrc: "registry = " + emptyRegistry.URL, parentCommand: []string{"test"}},
		"flags of npm test":       {manifest: `"workspaces":["app"]`, parentCommand: []string{"test", "--workspace=app", "--dry-run"}},
	} {
		t.Run(name, func(t *testing.T) {
			project := t.TempDir()
			for path, content := range map[string]string{
				"package.json":     "{" + test.manifest + "}",
				"app/package.json": `{"name":"app",` + printEnv + "}",
				".npmrc":           test.npmrc,
				"user.npmrc":       "update-notifier=false\nregistry=" + registry.URL,
			} {
				if err := safefile.Write(filepath.Join(project, path), true, []byte(content)); err != nil {
					t.Fatal(err)
				}
			}
			for _, variable := range os.Environ() {
				if key, _, _ := strings.Cut(variable, "="); strings.HasPrefix(strings.ToLower(key), "npm_config_") {
					t.Setenv(key, "") // npm ignores an empty variable
				}
			}
			t.Chdir(project)
			t.Setenv("PIRIG_CACHE", "cache")
			t.Setenv("npm_config_userconfig", filepath.Join(project, "user.npmrc"))
			t.Setenv("npm_config_cache", t.TempDir())
			if test.parentCommand != nil {
				inheritNPMVariables(t, test.parentCommand)
			}
			if program, err := Install(t.Context(), "1.2.3", nil); err != nil || program.Version != "1.2.3" {
				t.Errorf("Install returned %+v and %v, expected version 1.2.3", program, err)
			}
		})
	}
}

func inheritNPMVariables(t *testing.T, args []string) {
	env, err := exec.Command("npm", args...).Output()
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.SplitSeq(string(env), "\n") {
		if key, value, _ := strings.Cut(line, "="); strings.HasPrefix(key, "npm_") {
			t.Setenv(key, value)
		}
	}
}
