package wire

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
)

// A Version is a release of pi.
type Version struct{ Major, Minor, Patch int }

// The table of features describes the versions from Oldest to LastKnown.
// Newest is the newest that has golden recordings, and the default everywhere.
var (
	Oldest    = Version{0, 80, 3}
	Newest    = Version{1, 12, 0}
	LastKnown = Version{1, 12, 0}
)

// Golden lists the versions that have recordings in golden/, oldest first.
var Golden = []Version{Oldest, {0, 80, 6}, {0, 84, 0}, {0, 87, 1}, {1, 11, 0}, Newest}

// ParseVersion reads a version such as "1.11.0". A leading "v" and a suffix such as "-rc.1" are ignored.
func ParseVersion(s string) (Version, error) {
	core := strings.TrimPrefix(s, "v")
	if i := strings.IndexAny(core, "-+"); i >= 0 {
		core = core[:i]
	}
	var numbers [3]int
	parts := strings.Split(core, ".")
	for i, part := range parts {
		n, err := strconv.Atoi(part)
		if err != nil || len(parts) != len(numbers) {
			return Version{}, fmt.Errorf("%q is not a pi version such as %s", s, Newest)
		}
		numbers[i] = n
	}
	return Version{numbers[0], numbers[1], numbers[2]}, nil
}

func (v Version) String() string {
	return strconv.Itoa(v.Major) + "." + strconv.Itoa(v.Minor) + "." + strconv.Itoa(v.Patch)
}

// Compare orders versions as [cmp.Compare] orders numbers.
func (v Version) Compare(w Version) int {
	return cmp.Or(cmp.Compare(v.Major, w.Major), cmp.Compare(v.Minor, w.Minor), cmp.Compare(v.Patch, w.Patch))
}

// Has reports whether this version behaves as f describes.
func (v Version) Has(f Feature) bool {
	return v.Compare(f.Since) >= 0 && (f.Until == Version{} || v.Compare(f.Until) < 0)
}

// Knows reports whether this version has the named command.
func (v Version) Knows(command string) bool {
	c, ok := LookupCommand(command)
	return ok && v.Compare(c.Since) >= 0
}

// A Feature is a behaviour that pi has from Since on and, if Until is set, before Until.
type Feature struct{ Since, Until Version }
