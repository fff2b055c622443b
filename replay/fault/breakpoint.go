package fault

import "slices"

// ParseBreakpoint reads the keys of a breakpoint, such as "name=first,at=text_delta,nth=2".
// A breakpoint has a position as a fault does. It is not in [Catalogue], because only a test that controls pi can set one.
func ParseBreakpoint(settings string) (*Fault, error) {
	keys := []Key{{"name", "", checkNotEmpty}, {"at", "", checkPosition}, {"nth", "1", checkCount}}
	f, _, err := parseSettings(&Kind{Name: "breakpoint", Group: Pi, Layer: ProcessLayer, Keys: keys}, ":"+settings)
	return f, err
}

// Has reports whether the specification gives key a value.
func (f *Fault) Has(key string) bool {
	return slices.ContainsFunc(f.settings, func(s setting) bool { return s.key == key })
}

// With returns a copy of the fault in which key has value. The value is not checked.
func (f *Fault) With(key, value string) *Fault {
	others := slices.DeleteFunc(slices.Clone(f.settings), func(s setting) bool { return s.key == key })
	return &Fault{Kind: f.Kind, settings: append(others, setting{key, value})}
}
