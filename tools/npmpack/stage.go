package main

import (
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"os"
	"path/filepath"
)

// A platform is a GOOS and a GOARCH.
type platform struct{ os, arch string }

var platforms = []platform{
	{"linux", "amd64"}, {"linux", "arm64"}, {"darwin", "amd64"}, {"darwin", "arm64"}, {"windows", "amd64"}, {"windows", "arm64"},
}

// getNodeName returns Node's name for a GOOS or a GOARCH.
func getNodeName(goName string) string {
	return cmp.Or(map[string]string{"windows": "win32", "amd64": "x64"}[goName], goName)
}

func (p platform) String() string         { return getNodeName(p.os) + "-" + getNodeName(p.arch) }
func (p platform) getPackageName() string { return "@pirig/" + p.String() }

// A manifest has the published fields of a package.json, so neither scripts nor devDependencies.
type manifest struct {
	Name                 string            `json:"name"`
	Version              string            `json:"version"`
	Description          string            `json:"description"`
	Keywords             []string          `json:"keywords,omitzero"`
	License              string            `json:"license"`
	Repository           jsontext.Value    `json:"repository"`
	Type                 string            `json:"type,omitzero"`
	Engines              jsontext.Value    `json:"engines,omitzero"`
	Exports              jsontext.Value    `json:"exports,omitzero"`
	Bin                  jsontext.Value    `json:"bin,omitzero"`
	OptionalDependencies map[string]string `json:"optionalDependencies,omitzero"`
	OS                   []string          `json:"os,omitzero"`
	CPU                  []string          `json:"cpu,omitzero"`
	PreferUnplugged      bool              `json:"preferUnplugged,omitzero"` // Yarn must not keep executables in a zip file
}

func readManifest(path string) (m manifest, err error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return m, err
	}
	return m, json.Unmarshal(data, &m)
}

// writeMetadata writes the package.json and the license of a package.
func writeMetadata(directory string, m manifest) error {
	data, err := json.Marshal(m, jsontext.WithIndent("  "), json.Deterministic(true))
	return errors.Join(err, os.WriteFile(filepath.Join(directory, "package.json"), append(data, '\n'), 0o644), copyFile("LICENSE", directory))
}

func copyFile(path, directory string) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(directory, filepath.Base(path)), data, 0o644)
}

// stagePlatformPackage builds the programs. Unless isRelease is set, it uses default compiler flags, which share the build cache.
func stagePlatformPackage(directory string, source manifest, target platform, isRelease bool) error {
	env := []string{"GOOS=" + target.os, "GOARCH=" + target.arch}
	args := []string{"build", "-ldflags=-s -w", "-o", filepath.Join(directory, "bin") + string(filepath.Separator)}
	if isRelease {
		env = append(env, "CGO_ENABLED=0")
		args = append(args, "-trimpath")
	}
	if err := runCommand(env, "go", append(args, "./cmd/pirig", "./fakepi", "./npm/pirig-host")...); err != nil {
		return err
	}
	return writeMetadata(directory, manifest{
		Name: target.getPackageName(), Version: source.Version, Description: "The programs of pirig for " + target.String(),
		License: source.License, Repository: source.Repository,
		OS: []string{getNodeName(target.os)}, CPU: []string{getNodeName(target.arch)}, PreferUnplugged: true,
	})
}

func stageMainPackage(directory string, source manifest) error {
	compiler := filepath.Join(sourceDirectory, "node_modules", "typescript", "bin", "tsc")
	for subdirectory, project := range map[string]string{"dist": "tsconfig.build.json", "commonjs": "tsconfig.commonjs.json"} {
		if err := runCommand(nil, "node", compiler, "--project", filepath.Join(sourceDirectory, project), "--outDir", filepath.Join(directory, subdirectory)); err != nil {
			return err
		}
	}
	if err := os.WriteFile(filepath.Join(directory, "commonjs", "package.json"), []byte(`{"type":"commonjs"}`), 0o644); err != nil {
		return err
	}
	source.OptionalDependencies = map[string]string{}
	for _, target := range platforms {
		source.OptionalDependencies[target.getPackageName()] = source.Version
	}
	return errors.Join(writeMetadata(directory, source), copyFile(filepath.Join(sourceDirectory, "README.md"), directory))
}
