//go:build live && unix

package main

import (
	"encoding/json/v2"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"github.com/pirig/pirig/internal/realpi"
	"github.com/pirig/pirig/internal/testutil/markdown"
	"github.com/pirig/pirig/wire"
)

func requireNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// installTools returns a node_modules with Jest and the dependencies of the Vitest example, except pirig.
func installTools(t *testing.T) string {
	data, err := os.ReadFile("examples/node/package.json")
	requireNoError(t, err)
	var example struct {
		DevDependencies map[string]string `json:"devDependencies"`
	}
	requireNoError(t, json.Unmarshal(data, &example))
	delete(example.DevDependencies, "pirig")
	specs := []string{"jest@30.5.2"}
	for _, name := range slices.Sorted(maps.Keys(example.DevDependencies)) {
		specs = append(specs, name+"@"+example.DevDependencies[name])
	}
	directory, err := realpi.InstallPackages(t.Context(), os.Stderr, specs...)
	requireNoError(t, err)
	return filepath.Join(directory, "node_modules")
}

// createPath returns a directory that has only the programs that a Node user needs, so neither Go nor pi.
func createPath(t *testing.T) string {
	directory := t.TempDir()
	for _, name := range []string{"node", "npm", "npx", "sh"} {
		path, err := exec.LookPath(name)
		requireNoError(t, err)
		requireNoError(t, os.Symlink(path, filepath.Join(directory, name)))
	}
	return directory
}

func TestTarballsWorkWithoutGo(t *testing.T) {
	t.Chdir("../..")
	root := t.TempDir()
	requireNoError(t, buildPackages(root, false))
	// The runners are in a parent directory, so that each project starts empty and npm needs no registry.
	requireNoError(t, os.Symlink(installTools(t), filepath.Join(root, "node_modules")))
	env := []string{"PATH=" + createPath(t), "HOME=" + t.TempDir(), "NO_COLOR=1", "npm_config_offline=true"}
	for name, version := range map[string]wire.Version{"NEWEST_PI": wire.Newest, "OLDEST_PI": wire.Oldest} {
		pi, err := realpi.Install(t.Context(), version.String(), os.Stderr)
		requireNoError(t, err)
		env = append(env, name+"="+pi.Argv[len(pi.Argv)-1])
	}
	assertOutput := func(t *testing.T, project, script, expectedPattern string) {
		t.Helper()
		cmd := exec.CommandContext(t.Context(), "sh", "-c", script)
		cmd.Dir, cmd.Env = filepath.Join(root, project), env
		requireNoError(t, os.MkdirAll(cmd.Dir, 0o700))
		if output, err := cmd.CombinedOutput(); err != nil || !regexp.MustCompile(expectedPattern).Match(output) {
			t.Fatalf("%s: %v; expected status 0 and a match of %q in:\n%s", script, err, expectedPattern, output)
		}
	}

	assertOutput(t, "incomplete", "npm i --prefix . --ignore-scripts ../pirig-[0-9]*.tgz && ! node_modules/.bin/pirig --version", `npm install --save-dev @pirig/\w+-\w+@\d`)
	assertOutput(t, "project", "npm i --prefix . --ignore-scripts ../*.tgz", "added 2 packages")
	requireNoError(t, os.CopyFS(filepath.Join(root, "project", "runners"), os.DirFS("tools/npmpack/testdata")))
	requireNoError(t, os.Mkdir(filepath.Join(root, "project", "example"), 0o700))
	examplePaths, err := filepath.Glob("examples/node/*.*")
	requireNoError(t, err)
	for _, path := range examplePaths {
		requireNoError(t, copyFile(path, filepath.Join(root, "project", "example")))
	}
	requireNoError(t, os.CopyFS(filepath.Join(root, "project", "extension"), os.DirFS("examples/extension")))
	for pagePath, testPath := range map[string]string{"README.md": "readme.test.mts", "docs/guides.md": "example/guide.mts", "docs/extensions.md": "extension/guide.mts"} {
		example := markdown.ExtractCodeBlocks(markdown.ReadPage(t, pagePath), "ts")[0]
		requireNoError(t, os.WriteFile(filepath.Join(root, "project", testPath), []byte(example), 0o600))
	}
	for _, check := range []struct{ name, script, expectedPattern string }{
		{"example", "cd example && npx tsc && npx vitest run", `Tests +13 passed \(13\)`},
		{"example on the newest pi", `cd example && PIRIG_PI="$NEWEST_PI" npx vitest run`, `Tests +13 passed \(13\)`},
		{"example on the oldest pi", `cd example && PIRIG_PI="$OLDEST_PI" npx vitest run`, `Tests +10 passed \| 3 skipped \(13\)`},
		{"extension on the newest pi", `PIRIG_PI="$NEWEST_PI" node --test --test-reporter=tap extension/extension.test.ts`, "# pass 3"},
		{"extension on the oldest pi", `PIRIG_PI="$OLDEST_PI" node --test --test-reporter=tap extension/extension.test.ts`, "# pass 3"},
		{"extension guide", `cd extension && PIRIG_PI="$NEWEST_PI" node --test --test-reporter=tap guide.mts`, "# pass 1"},
		{"skips", `PIRIG_PI="$NEWEST_PI" node runners/skips.mjs`, "^$"},
		{"node:test", "node --test --test-reporter=tap runners/node.test.mjs", "# pass 2"},
		{"manual", "node --test --test-reporter=tap readme.test.mts example/guide.mts", "# pass 3"},
		{"Vitest", "npx vitest run runners/vitest.test.mjs --testTimeout 60000", "2 passed"},
		{"Vitest threads", "npx vitest run runners/vitest.test.mjs --testTimeout 60000 --pool threads", "2 passed"},
		{"Jest", "npx jest runners/jest.test.cjs --testTimeout 60000", "2 passed"},
		{"Jest ESM", "NODE_OPTIONS=--experimental-vm-modules npx jest runners/jest --testTimeout 60000 --maxWorkers 2", "4 passed"},
		{"RpcClient", `node runners/rpc-client.mjs "$NEWEST_PI"`, "^$"},
		{"conform", "npx pirig conform --only retry,crash,split -- node example/ask.mjs {prompt}", " 0 failed"},
		{"fakepi", "npx fakepi -p hello </dev/null", "You said: hello"},
	} {
		t.Run(check.name, func(t *testing.T) { assertOutput(t, "project", check.script, check.expectedPattern) })
	}
}
