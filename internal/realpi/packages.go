package realpi

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
)

// InstallPackages returns a directory in the user's cache whose node_modules has
// these npm packages, each given as name@version, and first fetches them if it
// is not there. It is otherwise like [Install].
func InstallPackages(ctx context.Context, progress io.Writer, specs ...string) (string, error) {
	for _, spec := range specs {
		if at := strings.LastIndexByte(spec, '@'); at < 1 || !versionSpec().MatchString(spec[at+1:]) {
			return "", fmt.Errorf("%q is not of the form name@1.2.3", spec)
		}
	}
	if progress == nil {
		progress = io.Discard
	}
	root, err := cacheDir()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(filepath.Dir(root), "npm", strings.ReplaceAll(strings.Join(specs, ","), "/", "+"))
	return dir, ensure(ctx, dir, strings.Join(specs, ", "), progress, func(into string) error {
		if err := errors.Join(os.RemoveAll(into), createEmptyProject(into)); err != nil {
			return err
		}
		_, err := runNPM(ctx, into, append([]string{"install", "--save-exact", "--ignore-scripts", "--no-audit", "--no-fund"}, specs...)...)
		return err
	})
}
