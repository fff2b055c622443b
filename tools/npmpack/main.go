// Npmpack builds the npm package pirig and its platform packages. Run it in the root of the repository.
//
//	go run ./tools/npmpack -o DIR        the tarballs for this platform
//	go run ./tools/npmpack -o DIR -all   the tarballs of a release, for every platform
//	go run ./tools/npmpack -dev          this platform's package, unpacked in npm/node_modules
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
)

const sourceDirectory = "npm"

func main() {
	outputDirectory := flag.String("o", "", "write the tarballs to this `directory`")
	isRelease := flag.Bool("all", false, "build a release: every platform, without cgo and without build paths")
	isDevelopment := flag.Bool("dev", false, "put this platform's package in npm/node_modules, for the package's own tests")
	flag.Parse()
	if flag.NArg() > 0 || (*outputDirectory == "") != *isDevelopment {
		flag.Usage()
		os.Exit(2)
	}
	if err := buildPackages(*outputDirectory, *isRelease); err != nil {
		fmt.Fprintln(os.Stderr, "npmpack:", err)
		os.Exit(1)
	}
}

// buildPackages writes the tarballs to outputDirectory or, if that is "", installs this platform's package for development.
func buildPackages(outputDirectory string, isRelease bool) (err error) {
	source, err := readManifest(filepath.Join(sourceDirectory, "package.json"))
	if err != nil {
		return fmt.Errorf("%w; run npmpack in the root of the repository", err)
	}
	if _, err := os.Stat(filepath.Join(sourceDirectory, "node_modules", "typescript")); err != nil {
		if err := runCommand(nil, "npm", "ci", "--prefix", sourceDirectory, "--ignore-scripts", "--no-audit", "--no-fund"); err != nil {
			return err
		}
	}
	targets := []platform{{runtime.GOOS, runtime.GOARCH}}
	if outputDirectory == "" {
		return stagePlatformPackage(filepath.Join(sourceDirectory, "node_modules", targets[0].getPackageName()), source, targets[0], false)
	} else if isRelease {
		targets = platforms
	}
	staging, err := os.MkdirTemp("", "npmpack-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(staging)) }()
	for _, target := range targets {
		directory := filepath.Join(staging, "pirig-"+target.String())
		if err := stagePlatformPackage(directory, source, target, isRelease); err != nil {
			return err
		}
		if err := writeTarball(outputDirectory, directory, source.Version); err != nil {
			return err
		}
	}
	directory := filepath.Join(staging, "pirig")
	if err := stageMainPackage(directory, source); err != nil {
		return err
	}
	return writeTarball(outputDirectory, directory, source.Version)
}

// runCommand runs a program with env added to the environment. Its output goes to stderr.
func runCommand(env []string, name string, args ...string) error {
	cmd := exec.Command(name, args...)
	cmd.Env = append(os.Environ(), env...)
	cmd.Stdout, cmd.Stderr = os.Stderr, os.Stderr
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("%s: %w", cmd, err)
	}
	return nil
}
