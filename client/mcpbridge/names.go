package mcpbridge

import (
	"regexp"
	"strconv"
)

// maxNameLength is what providers allow the name of a tool.
const maxNameLength = 64

var unsafeInName = regexp.MustCompile(`[^a-zA-Z0-9_-]`)

// A toolKey identifies a tool for as long as the bridge lives.
type toolKey struct {
	server, name string
	isFeature    bool // it stands for resources, prompts or completion
}

func (k toolKey) label() string { return k.server + "/" + k.name }

// A namer gives each tool its name in pi. A name never passes to another tool,
// not even once its own is gone, so a call in the history keeps its meaning.
type namer struct {
	assigned        map[toolKey]string
	owners          map[string]toolKey
	collisionCounts map[string]int // how many suffixes have been tried on a name
}

func (n *namer) name(k toolKey) string {
	if name, ok := n.assigned[k]; ok {
		return name
	}
	if n.assigned == nil {
		n.assigned, n.owners, n.collisionCounts = map[toolKey]string{}, map[string]toolKey{}, map[string]int{}
	}
	base := unsafeInName.ReplaceAllString("mcp__"+k.server+"__"+k.name, "_")
	base = base[:min(len(base), maxNameLength)]
	name := base
	for n.owners[name] != (toolKey{}) {
		n.collisionCounts[base]++
		suffix := "_" + strconv.Itoa(n.collisionCounts[base]+1)
		name = base[:min(len(base), maxNameLength-len(suffix))] + suffix
	}
	n.assigned[k], n.owners[name] = name, k
	return name
}
