package fault

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/pirig/pirig/internal/suggest"
)

// Parse reads faults that are separated by white space. The error for a
// misspelled name, key or position suggests the nearest.
func Parse(text string) ([]*Fault, error) {
	var faults []*Fault
	for text = strings.TrimSpace(text); text != ""; text = strings.TrimSpace(text) {
		f, rest, err := parseOne(text)
		if err != nil {
			return nil, err
		}
		faults, text = append(faults, f), rest
	}
	return faults, nil
}

// cutWord splits text before the first white space or stop character.
func cutWord(text, stops string) (word, rest string) {
	i := strings.IndexFunc(text, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(stops, r) })
	if i < 0 {
		return text, ""
	}
	return text[:i], text[i:]
}

func parseOne(text string) (f *Fault, rest string, err error) {
	name, rest := cutWord(text, ":,")
	kind, ok := Lookup(name)
	if !ok {
		var names []string
		for _, k := range Catalogue {
			names = append(names, k.Name)
		}
		return nil, "", fmt.Errorf("unknown fault %q; %s", name, suggest.Hint(name, names))
	}
	if strings.HasPrefix(rest, ",") {
		return nil, "", fmt.Errorf("fault %s: separate faults by spaces, and put a colon before its keys", name)
	}
	return parseSettings(kind, rest)
}

// parseSettings reads the keys of a fault from the start of text.
func parseSettings(kind *Kind, text string) (f *Fault, rest string, err error) {
	f, rest = &Fault{Kind: kind}, text
	for separator := ":"; strings.HasPrefix(rest, separator); separator = "," {
		if rest, err = f.parseSetting(rest[1:]); err != nil {
			return nil, "", fmt.Errorf("fault %s: %w", kind.Name, err)
		}
	}
	if trailing, _ := cutWord(rest, ""); trailing != "" {
		return nil, "", fmt.Errorf("fault %s: %q follows a quoted value", kind.Name, trailing)
	}
	return f, rest, nil
}

func (f *Fault) parseSetting(text string) (rest string, err error) {
	name, rest := cutWord(text, "=,")
	keys := f.getAllKeys()
	i := slices.IndexFunc(keys, func(k Key) bool { return k.Name == name })
	if i < 0 {
		var names []string
		for _, k := range keys {
			names = append(names, k.Name)
		}
		return "", fmt.Errorf("unknown key %q; %s", name, suggest.Hint(name, names))
	}
	if f.Has(name) {
		return "", fmt.Errorf("%s is given twice", name)
	}
	rest, ok := strings.CutPrefix(rest, "=")
	if !ok {
		return "", fmt.Errorf("%s needs a value, as in %s=%s", name, name, keys[i].Default)
	}
	var value string
	if strings.HasPrefix(rest, `"`) {
		quoted, err := strconv.QuotedPrefix(rest)
		if err != nil {
			return "", fmt.Errorf("%s: the quoted value is not closed, or has an invalid escape sequence", name)
		}
		value, _ = strconv.Unquote(quoted)
		rest = rest[len(quoted):]
	} else {
		value, rest = cutWord(rest, ",")
	}
	if check := keys[i].check; check != nil {
		if err := check(value); err != nil {
			return "", fmt.Errorf("%s=%q: %w", name, value, err)
		}
	}
	f.settings = append(f.settings, setting{name, value})
	return rest, nil
}
