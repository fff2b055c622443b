//go:build live && unix

package render_test

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/pirig/pirig/cmd/pirig/internal/render"
	"github.com/pirig/pirig/transcript"
)

// open shows a transcript's page in Chromium, and returns a check of the value of a JavaScript expression there.
func open(t *testing.T, tr *transcript.Transcript) (expect func(expression, expected string)) {
	var page bytes.Buffer
	path := filepath.Join(t.TempDir(), "page.html")
	if err := render.NewTimeline(tr).WriteHTML(&page); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, page.Bytes(), 0o600); err != nil {
		t.Fatal(err)
	}
	profile, _ := os.MkdirTemp("", "chromium") // not t.TempDir: Chromium's helpers write there as they end
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	cmd := exec.CommandContext(ctx, "chromium", "--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
		"--disable-component-update", "--disable-sync", "--remote-debugging-pipe", "--window-size=1400,900", "--user-data-dir="+profile)
	if os.Geteuid() == 0 {
		cmd.Args = append(cmd.Args, "--no-sandbox")
	}
	theirIn, requests, _ := os.Pipe()
	replies, theirOut, _ := os.Pipe()
	cmd.ExtraFiles = []*os.File{theirIn, theirOut}
	err := cmd.Start()
	_, _ = theirIn.Close(), theirOut.Close()
	t.Cleanup(func() {
		_ = requests.Close() // Chromium then exits
		_, _, _ = cmd.Wait(), replies.Close(), os.RemoveAll(profile)
		cancel()
	})
	if err != nil {
		t.Fatal(err)
	}

	reader, session, id := bufio.NewReader(replies), "", 0
	loaded := false
	await := func(done func(string) bool) gjson.Result {
		for {
			message, err := reader.ReadString(0)
			if err != nil {
				t.Fatal("Chromium:", err)
			}
			switch gjson.Get(message, "method").Str {
			case "Runtime.exceptionThrown", "Log.entryAdded":
				t.Errorf("the page complained: %s", message)
			case "Page.loadEventFired":
				loaded = true
			}
			if done(message) {
				return gjson.Get(message, "result")
			}
		}
	}
	call := func(method, params string) gjson.Result {
		id++
		fmt.Fprintf(requests, `{"id":%d,"method":%q,"params":%s%s}`+"\x00", id, method, params, session)
		return await(func(message string) bool { return gjson.Get(message, "id").Int() == int64(id) })
	}
	target := call("Target.createTarget", `{"url":"about:blank"}`).Get("targetId").Raw
	session = `,"sessionId":` + call("Target.attachToTarget", `{"flatten":true,"targetId":`+target+`}`).Get("sessionId").Raw
	for _, domain := range []string{"Page", "Runtime", "Log"} {
		call(domain+".enable", "{}")
	}
	call("Page.navigate", `{"url":`+strconv.Quote("file://"+path)+`}`)
	for call("Runtime.evaluate", `{"expression":"location.protocol + document.readyState"}`).Get("result.value").Str != "file:complete" {
		if !loaded {
			await(func(string) bool { return loaded })
		}
		loaded = false // that may have been the blank page
	}
	return func(expression, expected string) {
		t.Helper()
		quoted, _ := json.Marshal(`var $ = (s) => document.querySelector(s), all = (s) => [...document.querySelectorAll(s)],
			set = (s, value, event) => { $(s).value = value; $(s).dispatchEvent(new Event(event)) };` + expression)
		if result := call("Runtime.evaluate", `{"awaitPromise":true,"expression":`+string(quoted)+`}`); result.Get("result.value").String() != expected {
			t.Errorf("%s\n actual %s\nexpected %s", expression, result, expected)
		}
	}
}

func TestThePageIsUsableAtAHundredThousandRecords(t *testing.T) {
	var entries []string
	for turn := 1; turn <= 1000; turn++ {
		entries = append(entries, fmt.Sprintf(`"in":{"type":"prompt","message":"question %d"}`, turn))
		for step := 1; step < 100; step++ {
			entries = append(entries, fmt.Sprintf(`"type":"tool_execution_start","toolName":"bash","args":{"command":"step-%d-%d."}`, turn, step))
		}
	}
	expect := open(t, parse(t, entries...))
	expect(`$("#count").textContent`, "100000 of 100000 rows")
	expect(`all("*").length < 2000`, "true")
	expect(`all("#rows .row").slice(0, 2).map((row) => [...row.children].findIndex((cell) => cell.querySelector("b"))).join()`, "2,3")
	expect(`$("#scroller").scrollTop = 1e9; new Promise((done) => $("#scroller").addEventListener("scroll", () => done(all("#rows bdi").at(-1).textContent)))`, `{"command":"step-1000-99."}`)
	expect(`set("#turn", 500, "change"); $("#rows bdi").textContent`, "question 500")
	expect(`$("#scroller").dispatchEvent(new KeyboardEvent("keydown", {key: "ArrowDown"})); $("#detail pre").textContent`, `{"command":"step-500-1."}`)
	expect(`set("#search", "STEP-777-7.", "input"); $("#rows .row").click(); $("#count").textContent + $("#detail p").textContent.slice(0, 10)`, "1 of 100000 rowsline 77609")
	expect(`set("#search", "", "input"); set("#filter", "tool", "change"); $("#count").textContent`, "99000 of 100000 rows")
}

func TestThePageShowsMarkupAsText(t *testing.T) {
	expect := open(t, hostile(t))
	expect(`all("#rows .row").map((_, i) => (all("#rows .row")[i].click(), $("#detail").textContent.includes("<img src=x") && !$("img"))).join()`, "true,true,true,true,true,true,true,true")
	expect(`document.title.includes("<img") + " " + /[\x1b\u202e]/.test($("main").textContent)`, "true false")
}
