package acp

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pirig/pirig/client"
	"github.com/pirig/pirig/wire"
)

func writeFile(t testing.TB, path, text string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func header(id, cwd string) string {
	return fmt.Sprintf(`{"type":"session","version":3,"id":%q,"timestamp":"2026-01-01T00:00:00.000Z","cwd":%s}`+"\n", id, wire.Quote(cwd))
}

func entry(id, parent, role, text string) string {
	return fmt.Sprintf(`{"type":"message","id":%q,"parentId":%s,"timestamp":"2026-01-01T00:00:00.000Z","message":{"role":%q,"content":[{"type":"text","text":%q}],"timestamp":1}}`+"\n",
		id, strings.Replace(wire.Quote(parent), `""`, "null", 1), role, text)
}

// stock returns a peer whose cwd has n sessions of about 20 KB, in pairs of the same age.
func stock(t testing.TB, n int) *peer {
	opts := Options{Pi: client.Options{Env: []string{"PI_CODING_AGENT_DIR=" + t.TempDir()}}}
	p := serve(t, opts)
	home := newPiHome(opts, p.cwd)
	body := entry("a", "", "user", "the\n prompt") + strings.Repeat(entry("b", "a", "assistant", strings.Repeat("x", 850)), 20)
	for i := range n {
		id := fmt.Sprintf("%05d", i)
		path := filepath.Join(home.listSessionDirectories(false)[0], "t_"+id+".jsonl")
		writeFile(t, path, header(id, home.Cwd)+body)
		if err := os.Chtimes(path, time.Time{}, time.Unix(int64(1+i/2), 0)); err != nil {
			t.Fatal(err)
		}
	}
	return p
}

// list returns the ids on all pages. With forget, the agent has to find each page by its cursor alone.
func (p *peer) list(forget bool) (ids []string) {
	for cursor := "null"; cursor != ""; p.seen = nil {
		page := p.call("session/list", `"cwd":`+wire.Quote(p.cwd)+`,"cursor":`+cursor)
		for _, id := range page.Get("sessions.#.sessionId").Array() {
			ids = append(ids, id.Str)
		}
		if cursor = page.Get("nextCursor").Raw; forget {
			p.call("session/list", "")
		}
	}
	return ids
}

func TestPagesListEachSessionOnceNewestFirst(t *testing.T) {
	p := stock(t, 2*pageSize+1)
	for _, forget := range []bool{false, true} {
		ids := p.list(forget)
		if slices.Reverse(ids); !slices.IsSorted(ids) || len(ids) != 2*pageSize+1 || len(slices.Compact(ids)) != 2*pageSize+1 {
			t.Errorf("the pages have %q", ids)
		}
	}
}

func TestTheListSkipsWhatIsNotASessionOfTheDirectory(t *testing.T) {
	dir := t.TempDir()
	p := serve(t, Options{Pi: client.Options{Args: []string{"--session-dir", dir}}})
	name := func(text string) string { return `{"type":"session_info","name":"` + text + `"}` + "\n" }
	writeFile(t, filepath.Join(dir, "a.jsonl"), "\uFEFF"+strings.ReplaceAll(header("a", p.cwd)+entry("1", "", "user", "prompt")+name("old")+name("new")+`{"torn`, "\n", "\r\n"))
	writeFile(t, filepath.Join(dir, "b.jsonl"), header("b", dir))
	writeFile(t, filepath.Join(dir, "empty.jsonl"), "")
	writeFile(t, filepath.Join(dir, "other.jsonl"), entry("1", "", "user", "no header"))
	if actual := p.call("session/list", `"cwd":`+wire.Quote(p.cwd)).Get("sessions.#.[sessionId,title]").Raw; actual != `[["a","new"]]` {
		t.Errorf("the list is %s", actual)
	}
}

// testBranch loads a file in which the user went back and asked something else.
func testBranch(t *testing.T, pi client.Options) {
	p := serve(t, Options{Pi: pi})
	home := newPiHome(Options{Pi: pi}, p.cwd)
	writeFile(t, filepath.Join(home.listSessionDirectories(false)[0], "renamed.jsonl"), header("tree", home.Cwd)+
		entry("1", "", "user", "root")+entry("2", "1", "user", "abandoned")+entry("3", "1", "user", "kept"))
	p.open("session/load", `"sessionId":"tree",`+p.formatOpenParams())
	p.expect("user_message root", "user_message kept", "response", "available_commands_update")
}

func TestLoadReplaysTheActiveBranch(t *testing.T) { testBranch(t, fakePi(t)) }

func BenchmarkList(b *testing.B) {
	for _, n := range []int{10, 1000, 10_000} {
		p := stock(b, n)
		for name, request := range map[string]func(){
			"first-page": func() { p.call("session/list", `"cwd":`+wire.Quote(p.cwd)) },
			"all-pages":  func() { p.list(false) },
			"unknown-id": func() {
				p.fails("session/load", `"sessionId":"x",`+p.formatOpenParams(), codeInvalidParams, kindUnknownSession)
			},
		} {
			b.Run(fmt.Sprint(name, "/", n), func(b *testing.B) {
				for b.Loop() {
					request()
					p.seen = nil
				}
			})
		}
	}
}

func BenchmarkTurn(b *testing.B) {
	p := serveFake(b, "FAKEPI_FIXTURE=")
	for _, deltas := range []int{10, 10_000, 100_000} {
		b.Run(fmt.Sprint(deltas), func(b *testing.B) {
			for b.Loop() {
				s := p.newSession()
				p.call("session/prompt", prompt(s, strings.Repeat("a ", deltas)))
				p.call("session/close", s)
			}
		})
	}
}
