// Package skill finds the skills that pi loads for --skill, and expands the commands that invoke them.
package skill

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/pirig/pirig/internal/sys/textfile"
	"github.com/pirig/pirig/internal/yamljson"
)

// A Skill is a Markdown file whose front matter has a description.
type Skill struct {
	Command     string // "skill:" and its name
	Description string
	Path        string
	body        string
}

const skillFile = "SKILL.md"

// Load returns the skills in the files and directories at paths. As pi does, it skips
// what it cannot read or parse, and keeps the first of several skills with one name.
func Load(paths ...string) (skills []Skill) {
	for _, path := range paths {
		for _, file := range listFiles(path, true) {
			loaded, isValid := readSkill(file)
			if isValid && !slices.ContainsFunc(skills, func(s Skill) bool { return s.Command == loaded.Command }) {
				skills = append(skills, loaded)
			}
		}
	}
	return skills
}

// listFiles returns the SKILL.md of a directory, or else those of its subdirectories. At the top level, any Markdown file counts too.
func listFiles(path string, isTopLevel bool) (files []string) {
	entries, err := os.ReadDir(path)
	if err != nil && isTopLevel && filepath.Ext(path) == ".md" {
		return []string{path}
	}
	if slices.ContainsFunc(entries, func(e os.DirEntry) bool { return e.Name() == skillFile }) {
		return []string{filepath.Join(path, skillFile)}
	}
	for _, entry := range entries {
		if name := entry.Name(); !strings.HasPrefix(name, ".") && name != "node_modules" {
			files = append(files, listFiles(filepath.Join(path, name), isTopLevel && entry.Type().IsRegular())...)
		}
	}
	return files
}

func readSkill(path string) (skill Skill, isValid bool) {
	text, readErr := textfile.Read(path)
	text, hasStart := strings.CutPrefix(textfile.NormalizeNewlines(text), "---")
	frontMatter, body, hasEnd := strings.Cut(text, "\n---")
	json, _, parseErr := yamljson.Convert(frontMatter + "\n")
	name := cmp.Or(gjson.Get(json, "name").Str, filepath.Base(filepath.Dir(path)))
	skill = Skill{Command: "skill:" + name, Description: gjson.Get(json, "description").Str, Path: path, body: strings.TrimSpace(body)}
	return skill, readErr == nil && parseErr == nil && hasStart && hasEnd && strings.TrimSpace(skill.Description) != ""
}

// Expand returns the user message that pi makes of text, and whether text invokes one of skills.
func Expand(skills []Skill, text string) (message string, isExpanded bool) {
	command, arguments, _ := strings.Cut(text, " ")
	index := slices.IndexFunc(skills, func(s Skill) bool { return "/"+s.Command == command })
	if index < 0 {
		return text, false
	}
	s := skills[index]
	return strings.TrimSpace(`<skill name="` + strings.TrimPrefix(s.Command, "skill:") + `" location="` + s.Path + "\">\nReferences are relative to " +
		filepath.Dir(s.Path) + ".\n\n" + s.body + "\n</skill>\n\n" + strings.TrimSpace(arguments)), true
}
