// Package filetool implements pi's write and edit tools, confined to one directory.
package filetool

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/pirig/pirig/internal/pi/js"
	"github.com/pirig/pirig/wire"
)

// The names of the tools.
const (
	Write = "write"
	Edit  = "edit"
)

// IsTool reports whether name is [Write] or [Edit].
func IsTool(name string) bool { return name == Write || name == Edit }

// A Runner runs the tools as one version of pi does.
type Runner struct {
	Version   wire.Version
	Directory string // the working directory: absolute, and without symbolic links
	Home      string // the expansion of "~"
}

// A Result is what pi reports for a call.
type Result struct {
	Text    string
	Details wire.Raw
	IsError bool
}

// Run performs a call of [Write] or [Edit]. A failure that pi's tool reports is a [Result] with IsError.
// The error is for invalid arguments, a path outside the directory, and an I/O failure.
func (r Runner) Run(name string, arguments wire.Raw) (Result, error) {
	parsed := gjson.Parse(string(arguments))
	path, err := getString(parsed, "path")
	if err != nil {
		return Result{}, err
	}
	relativePath, err := r.resolvePath(path)
	if err != nil {
		return Result{}, err
	}
	root, err := os.OpenRoot(r.Directory)
	if err != nil {
		return Result{}, err
	}
	defer root.Close()
	run := r.writeFile
	if name == Edit {
		run = r.editFile
	}
	result, err := run(target{root, relativePath, path}, parsed)
	if failure, isReported := errors.AsType[js.Error](err); isReported {
		return Result{Text: failure.Error(), IsError: true}, nil
	}
	return result, err
}

// A target is the file of one call.
type target struct {
	root         *os.Root
	relativePath string
	displayPath  string // as in the arguments
}

// write writes text as Node does, which replaces a lone surrogate with U+FFFD.
func (t target) write(text string) error {
	return t.root.WriteFile(t.relativePath, []byte(strings.ToValidUTF8(text, "\uFFFD")), 0o666)
}

func getString(object gjson.Result, key string) (string, error) {
	value := object.Get(key)
	if value.Type != gjson.String {
		return "", fmt.Errorf("the argument %q must be a string", key)
	}
	return wire.Unquote(value.Raw), nil
}

// resolvePath returns the path of a file relative to the directory, with its symbolic links resolved.
func (r Runner) resolvePath(path string) (string, error) {
	resolved := path
	if r.Version.Has(wire.ToolPathDropsAt) {
		resolved = strings.TrimPrefix(resolved, "@")
	}
	if resolved == "~" || strings.HasPrefix(resolved, "~/") {
		resolved = r.Home + resolved[1:]
	}
	if !filepath.IsAbs(resolved) {
		resolved = filepath.Join(r.Directory, resolved)
	}
	relativePath, err := filepath.Rel(r.Directory, resolveLinks(filepath.Clean(resolved)))
	if err != nil || !filepath.IsLocal(relativePath) {
		return "", fmt.Errorf("the path %q is outside the working directory %s", path, r.Directory)
	}
	return relativePath, nil
}

// resolveLinks resolves the symbolic links in the longest prefix of path that exists.
func resolveLinks(path string) string {
	resolved, err := filepath.EvalSymlinks(path)
	if parent := filepath.Dir(path); err != nil && parent != path {
		return filepath.Join(resolveLinks(parent), filepath.Base(path))
	}
	return cmp.Or(resolved, path)
}

func (r Runner) writeFile(file target, arguments gjson.Result) (Result, error) {
	content, err := getString(arguments, "content")
	if err != nil {
		return Result{}, err
	}
	if err := file.root.MkdirAll(filepath.Dir(file.relativePath), 0o777); err != nil {
		return Result{}, err
	}
	text := "Successfully wrote to " + file.displayPath
	if r.Version.Has(wire.WriteReportsLength) {
		text = fmt.Sprintf("Successfully wrote %d bytes to %s", wire.Units(content), file.displayPath)
	}
	return Result{Text: text}, file.write(content)
}

func (r Runner) editFile(file target, arguments gjson.Result) (Result, error) {
	const byteOrderMark = "\uFEFF"
	edits, err := parseEdits(arguments)
	if err != nil {
		return Result{}, err
	}
	data, err := file.root.ReadFile(file.relativePath)
	if errors.Is(err, fs.ErrNotExist) {
		return Result{}, newToolError("Could not edit file: %s. Error code: ENOENT.", file.displayPath)
	} else if err != nil {
		return Result{}, err
	}
	original := strings.TrimPrefix(string(data), byteOrderMark)
	oldContent := normalizeLineEndings(original)
	replacements, err := findReplacements(oldContent, edits, file.displayPath)
	if err != nil {
		return Result{}, err
	}
	newContent := applyReplacements(oldContent, replacements)
	output := strings.ReplaceAll(newContent, "\n", getLineEnding(original, 0))
	if r.Version.Has(wire.EditKeepsLineEndings) {
		output = applyWithLineEndings(original, replacements)
	}
	return Result{
		Text:    fmt.Sprintf("Successfully replaced %d block(s) in %s.", len(edits), file.displayPath),
		Details: encodeDetails(file.displayPath, oldContent, newContent),
	}, file.write(string(data[:len(data)-len(original)]) + output)
}

// newToolError returns a failure that pi reports as the result of the call.
func newToolError(format string, values ...any) error {
	return js.Error(fmt.Sprintf(format, values...))
}
