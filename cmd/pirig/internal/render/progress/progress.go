// Package progress shows how far a long job has come.
package progress

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync"

	"golang.org/x/term"
)

const (
	barWidth = 20
	steps    = 4 // the lines that a whole job takes in a log
	erase    = "\r\x1b[K"
)

// A Bar is one line that is redrawn on a terminal, and a few plain lines anywhere else.
// It is safe for concurrent use.
type Bar struct {
	w     io.Writer
	title string
	width int // of the terminal; 0 if w is not one

	mu   sync.Mutex
	done int
}

// New returns a Bar that writes to w, usually stderr. The title and all names must be printable.
func New(w io.Writer, title string) *Bar {
	b := &Bar{w: w, title: title}
	if f, ok := w.(*os.File); ok && os.Getenv("TERM") != "dumb" {
		b.width, _, _ = term.GetSize(int(f.Fd()))
	}
	return b
}

// Update says that done of total parts are finished, the named one last.
func (b *Bar) Update(done, total int, name string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if done <= b.done || done > total {
		return
	}
	if b.width > 0 {
		full := barWidth * done / total
		line := []rune(fmt.Sprintf("[%s%s] %d/%d %s: %s", strings.Repeat("=", full), strings.Repeat(" ", barWidth-full), done, total, b.title, name))
		fmt.Fprint(b.w, erase, string(line[:min(len(line), b.width-1)]))
	} else if steps*done/total > steps*b.done/total {
		fmt.Fprintf(b.w, "%s: %d/%d\n", b.title, done, total)
	}
	b.done = done
}

// Close takes the line off a terminal.
func (b *Bar) Close() {
	if b.width > 0 {
		fmt.Fprint(b.w, erase)
	}
}
