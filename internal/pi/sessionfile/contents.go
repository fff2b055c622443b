package sessionfile

import (
	"fmt"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/pirig/pirig/internal/pi/record"
	"github.com/pirig/pirig/wire"
)

// FormatVersion is the version of the session files that pi writes.
const FormatVersion = 3

// Contents is a session file in [FormatVersion].
type Contents struct {
	Header  Entry // the first JSON object, or zero
	Entries []Entry
	// SkippedLines has the numbers of the lines that are neither blank nor a JSON object.
	SkippedLines []int
	// IsMigrated means that the file has an older version.
	IsMigrated bool
}

// HasHeader reports whether the file starts with a session header, without which pi refuses it.
func (c Contents) HasHeader() bool { return c.Header.Type == wire.TypeSession && c.Header.ID != "" }

// Parse reads a session file as pi does: it skips malformed lines, and migrates older versions.
func Parse(text string) (c Contents) {
	lineNumber := 0
	for line := range strings.Lines(text) {
		lineNumber++
		switch line = strings.TrimSpace(line); {
		case line == "":
		case !wire.IsRecord(line):
			c.SkippedLines = append(c.SkippedLines, lineNumber)
		case c.Header.Raw == "":
			c.Header = ParseEntry(wire.Raw(line), lineNumber)
		default:
			c.Entries = append(c.Entries, ParseEntry(wire.Raw(line), lineNumber))
		}
	}
	if version := c.Header.Get("version").Int(); c.HasHeader() && version < FormatVersion {
		c.migrate(version)
	}
	return c
}

// migrate converts the contents from version, which is 0 if the header has none.
func (c *Contents) migrate(version int64) {
	header, _ := sjson.Set(string(c.Header.Raw), "version", FormatVersion)
	c.Header.Raw, c.IsMigrated = wire.Raw(header), true
	parentID := ""
	for i, e := range c.Entries {
		raw := string(e.Raw)
		if version < 2 { // the entries are a list without ids
			raw, _ = sjson.Set(raw, "id", fmt.Sprintf("e%07x", i+1))
			raw, _ = sjson.SetRaw(raw, "parentId", string(record.Encode(record.NullIfEmpty(parentID))))
		}
		if index := e.Get("firstKeptEntryIndex"); version < 2 && e.Type == record.EntryCompaction && index.Type == gjson.Number {
			if kept := index.Int() - 1; kept >= 0 && kept < int64(i) { // the index counts the header
				raw, _ = sjson.Set(raw, "firstKeptEntryId", c.Entries[kept].ID)
			}
			raw, _ = sjson.Delete(raw, "firstKeptEntryIndex")
		}
		if e.Type == record.EntryMessage && record.GetRole(raw) == "hookMessage" {
			raw, _ = sjson.Set(raw, "message.role", record.RoleCustom)
		}
		c.Entries[i] = ParseEntry(wire.Raw(raw), e.Line)
		parentID = c.Entries[i].ID
	}
}
