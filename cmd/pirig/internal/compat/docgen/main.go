// Docgen writes the generated files in docs/. Run it from the root of the module.
//
// It writes docs/schemas/ from the golden recordings. With -history it also plays
// every release that npm serves, and writes docs/wire-changes.md.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"

	"github.com/pirig/pirig/cmd/pirig/internal/compat"
	"github.com/pirig/pirig/cmd/pirig/internal/render/progress"
	"github.com/pirig/pirig/internal/realpi"
	"github.com/pirig/pirig/wire"
)

func main() {
	history := flag.Bool("history", false, "also write docs/wire-changes.md, which takes some minutes")
	keep := flag.String("keep", "", "with -history, keep each release's recordings under this `directory`, and use those that are there")
	flag.Parse()
	err := writeSchemas()
	if err == nil && *history {
		err = writeHistory(*keep)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "docgen:", err)
		os.Exit(1)
	}
}

func writeSchemas() error {
	for _, v := range wire.Golden {
		o, err := compat.Baseline(v.String())
		if err != nil {
			return err
		}
		schema, err := o.Schema()
		if err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join("docs", "schemas", "records-"+v.String()+".json"), schema, 0o644); err != nil {
			return err
		}
	}
	return nil
}

func writeHistory(keep string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	releases, err := realpi.Releases(ctx)
	if err != nil {
		return err
	}
	var observed []*compat.Observation
	for _, v := range releases {
		o, err := observe(ctx, v.String(), keep)
		if err != nil {
			return err
		}
		observed = append(observed, o)
	}
	return os.WriteFile(filepath.Join("docs", "wire-changes.md"), []byte(compat.History(observed)), 0o644)
}

func observe(ctx context.Context, version, keep string) (*compat.Observation, error) {
	dir := filepath.Join(keep, version)
	if _, err := os.Stat(dir); err == nil && keep != "" {
		return compat.Load(dir, "")
	}
	prog, err := realpi.Install(ctx, version, os.Stderr)
	if err != nil {
		return nil, err
	}
	bar := progress.New(os.Stderr, "pi "+version)
	defer bar.Close()
	o, err := compat.Observe(ctx, prog, compat.Options{Client: true, Progress: bar.Update})
	if err == nil && keep != "" {
		err = o.Write(dir)
	}
	return o, err
}
