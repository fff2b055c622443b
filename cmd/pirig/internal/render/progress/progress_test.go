package progress

import (
	"os"
	"strings"
	"testing"
)

func ExampleBar() {
	bar := New(os.Stdout, "probing")
	defer bar.Close()
	for i := range 10 {
		bar.Update(i+1, 10, "a part")
	}
	// Output:
	// probing: 3/10
	// probing: 5/10
	// probing: 8/10
	// probing: 10/10
}

func TestOnATerminalOneLineIsRedrawnAndNeverWraps(t *testing.T) {
	var out strings.Builder
	bar := &Bar{w: &out, title: "pi", width: 36}
	bar.Update(2, 4, "a long name")
	bar.Update(1, 4, "late")
	bar.Close()
	if expected := erase + "[==========          ] 2/4 pi: a lo" + erase; out.String() != expected {
		t.Errorf("actual %q, expected %q", out.String(), expected)
	}
}
