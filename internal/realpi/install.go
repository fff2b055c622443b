package realpi

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"github.com/tidwall/gjson"

	"github.com/pirig/pirig/internal/sys/lazyregexp"
	"github.com/pirig/pirig/wire"
)

const (
	scope      = "@earendil-works/"
	npmPackage = scope + "pi-coding-agent"
	latest     = "latest"
)

var (
	oldestNode  = wire.Version{Major: 26}
	versionSpec = lazyregexp.New(`^v?\d+\.\d+\.\d+(-[0-9A-Za-z.-]+)?$`)
)

// A Program is a pi that can be started.
type Program struct {
	Argv    []string // the program and its first arguments; pi's own arguments follow
	Version string   // "" for an executable that [Install] did not provide

	codeCache string // where Node may keep compiled code between starts
}

// Name returns the version, or else the path of the executable or script.
func (p Program) Name() string { return cmp.Or(p.Version, p.Argv[len(p.Argv)-1]) }

// IsVersion reports whether spec names a release on npm, such as 1.11.0 or latest.
func IsVersion(spec string) bool { return spec == latest || versionSpec().MatchString(spec) }

// Find returns the pi that spec names: a version for [Install], a path, or a name on PATH.
func Find(ctx context.Context, spec string, progress io.Writer) (Program, error) {
	if IsVersion(spec) {
		return Install(ctx, spec, progress)
	}
	path, err := exec.LookPath(spec)
	if err != nil {
		return Program{}, fmt.Errorf("%w; name an executable, a version such as %s, or latest", err, wire.Newest)
	}
	path, err = filepath.Abs(path)
	return Program{Argv: []string{path}}, err
}

// Install returns a release of pi from the user's cache, and first fetches it
// with npm if it is not there. Any number of processes may call it at once.
// It writes a line to progress, which may be nil, before each slow step.
func Install(ctx context.Context, version string, progress io.Writer) (Program, error) {
	if !IsVersion(version) {
		return Program{}, fmt.Errorf("%q is not a pi version such as %s, or latest", version, wire.Newest)
	}
	if progress == nil {
		progress = io.Discard
	}
	node, err := findNode(ctx)
	if err != nil {
		return Program{}, err
	}
	if version == latest {
		manifest, err := fetchManifest(ctx, latest)
		if err != nil {
			return Program{}, err
		}
		if version = manifest.Get("version").Str; !versionSpec().MatchString(version) {
			return Program{}, fmt.Errorf("npm gives %q as the latest pi; name a version instead", version)
		}
	}
	version = strings.TrimPrefix(version, "v")
	root, err := cacheDir()
	if err != nil {
		return Program{}, err
	}
	dir := filepath.Join(root, version)
	if err := ensure(ctx, dir, "pi "+version, progress, func(into string) error { return fetch(ctx, into, version) }); err != nil {
		return Program{}, fmt.Errorf("installing pi %s: %w", version, err)
	}
	script, err := entryPoint(dir)
	if err != nil {
		return Program{}, fmt.Errorf("pi %s is damaged: %w; delete %s and try again", version, err, dir)
	}
	return Program{Argv: []string{node, script}, Version: version, codeCache: filepath.Join(dir, "code-cache")}, nil
}

// Releases asks npm for the releases from [wire.Oldest] on, oldest first, without prereleases.
func Releases(ctx context.Context) ([]wire.Version, error) {
	manifest, err := fetchManifest(ctx, latest)
	if err != nil {
		return nil, err
	}
	var releases []wire.Version
	for _, item := range manifest.Get("versions").Array() {
		if v, err := wire.ParseVersion(item.Str); err == nil && v.String() == item.Str && v.Compare(wire.Oldest) >= 0 {
			releases = append(releases, v)
		}
	}
	slices.SortFunc(releases, wire.Version.Compare)
	return releases, nil
}

func cacheDir() (string, error) {
	if dir := os.Getenv("PIRIG_CACHE"); dir != "" {
		return filepath.Abs(filepath.Join(dir, "pi"))
	}
	dir, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("%w; set PIRIG_CACHE to a directory for pi's releases", err)
	}
	return filepath.Join(dir, "pirig", "pi"), nil
}

func findNode(ctx context.Context) (string, error) {
	advice := fmt.Sprintf("real pi needs Node %s or later: install it and put it first on PATH", oldestNode)
	// A version manager's shim may not work in a scratch home, so ask for the binary behind it.
	out, err := exec.CommandContext(ctx, "node", "-p", `process.version + " " + process.execPath`).Output()
	if err != nil {
		return "", fmt.Errorf("cannot run node (%w); %s", err, advice)
	}
	version, path, _ := strings.Cut(strings.TrimSpace(string(out)), " ")
	if v, err := wire.ParseVersion(version); err != nil || v.Compare(oldestNode) < 0 {
		return "", fmt.Errorf("the node on PATH is %s; %s", version, advice)
	}
	return path, nil
}

// ensure makes dir exist. It appears by a rename, so a dir that exists is whole.
func ensure(ctx context.Context, dir, description string, progress io.Writer, fill func(dir string) error) error {
	exists := func() bool { _, err := os.Stat(dir); return err == nil }
	if exists() {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(dir), 0o755); err != nil {
		return err
	}
	lock := flock.New(dir + ".lock")
	defer lock.Close()
	locked, err := lock.TryLock()
	if err == nil && !locked {
		fmt.Fprintf(progress, "waiting for another process to install %s\n", description)
		_, err = lock.TryLockContext(ctx, 100*time.Millisecond)
	}
	if err != nil || exists() {
		return err
	}
	fmt.Fprintf(progress, "installing %s into %s\n", description, dir)
	start, partial := time.Now(), dir+".partial"
	defer os.RemoveAll(partial)
	if err := fill(partial); err != nil {
		return err
	}
	fmt.Fprintf(progress, "installed %s in %s\n", description, time.Since(start).Round(time.Second))
	return os.Rename(partial, dir)
}

func fetch(ctx context.Context, dir, version string) error {
	manifest, err := fetchManifest(ctx, version)
	if err != nil {
		return err
	}
	// pi's sibling packages are released with it, but their ranges let them
	// float to newer releases, with which it may not start.
	pins := map[string]string{}
	for name, versionRange := range manifest.Get("dependencies").Map() {
		if strings.HasPrefix(name, scope) && strings.TrimLeft(versionRange.Str, "^~") == version {
			pins[name] = version
		}
	}
	project := struct {
		Private      bool              `json:"private"`
		Dependencies map[string]string `json:"dependencies"`
		Overrides    map[string]string `json:"overrides"`
	}{true, map[string]string{npmPackage: version}, pins}
	for {
		if err := errors.Join(os.RemoveAll(dir), writeJSON(filepath.Join(dir, "package.json"), project)); err != nil {
			return err
		}
		out, err := runNPM(ctx, dir, "install", "--json", "--install-strategy=hoisted", "--ignore-scripts", "--no-audit", "--no-fund")
		if err == nil {
			_, err = entryPoint(dir)
			return err
		}
		// A registry may lack a sibling's release. Its range is then the best there is.
		failure, before := gjson.GetBytes(out, "error"), len(pins)
		maps.DeleteFunc(pins, func(name, _ string) bool {
			return failure.Get("code").Str == "ETARGET" && strings.Contains(failure.Get("summary").Str, name+"@")
		})
		if len(pins) == before {
			return err
		}
	}
}

// entryPoint returns the script that the installed package names as its command.
func entryPoint(dir string) (string, error) {
	pkg := filepath.Join(dir, "node_modules", npmPackage)
	manifest, err := os.ReadFile(filepath.Join(pkg, "package.json"))
	if err != nil {
		return "", err
	}
	bin := gjson.GetBytes(manifest, "bin.pi").Str
	if bin == "" {
		return "", errors.New("its package.json names no command pi")
	}
	script := filepath.Join(pkg, bin)
	_, err = os.Stat(script)
	return script, err
}

// fetchManifest returns the registry's manifest of a pi release.
func fetchManifest(ctx context.Context, version string) (gjson.Result, error) {
	directory, err := os.MkdirTemp("", "pirig-npm-")
	if err != nil {
		return gjson.Result{}, err
	}
	defer os.RemoveAll(directory)
	if err := createEmptyProject(directory); err != nil {
		return gjson.Result{}, err
	}
	out, err := runNPM(ctx, directory, "view", "--json", npmPackage+"@"+version)
	if gjson.GetBytes(out, "error.code").Str == "E404" {
		return gjson.Result{}, fmt.Errorf("npm has no pi %s; `npm view %s versions` lists the releases", version, npmPackage)
	}
	manifest := gjson.ParseBytes(out)
	if manifest.IsArray() { // npm 12 and later
		manifest = manifest.Get("0")
	}
	return manifest, err
}
