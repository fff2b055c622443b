//go:build live && linux

package bench

import (
	"bytes"
	"encoding/json/v2"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pirig/pirig/internal/shim"
	"github.com/pirig/pirig/pitest"
	"github.com/pirig/pirig/scenario"
	"github.com/pirig/pirig/wire"
)

// writeToolScenario returns the path of a scenario with one tool call, which reads the scenario itself.
func writeToolScenario(b *testing.B) string {
	path := filepath.Join(b.TempDir(), "scenario.yaml")
	text := fmt.Sprintf(`turns: [{repeat: true, replies: [{tools: [{name: read, args: {path: %q}, execute: true}]}, {say: Done.}]}]`, path)
	check(os.WriteFile(path, []byte(text), 0o600))
	return path
}

// BenchmarkNewProcess times one tool call from the spawn to the exit, on the real-pi backend and on pi without a proxy.
// Both have a warm compile cache. The latter has the small extension that its scripted model needs.
func BenchmarkNewProcess(b *testing.B) {
	const rounds = 10
	path, directory := writeToolScenario(b), b.TempDir()
	runCommand(b, getProgram(b, "pirig"), "shim", directory, "--pi", wire.Newest.String(), "--fixture", path)
	programs := []program{newRealPi(b, wire.Newest, must(scenario.ReadFile(path))), {argv: []string{shim.Binary(directory)}, env: []string{"HOME=" + b.TempDir()}, dir: b.TempDir()}}
	var durations [2]times
	for b.Loop() {
		for round := range rounds + 1 {
			for i, p := range programs {
				durations[i].measure(func() {
					running := p.start()
					running.exchange(encodePrompt("read"), settled)
					running.stop()
				})
				if round == 0 { // it fills the caches
					durations[i] = nil
				}
			}
		}
	}
	b.ReportMetric(durations[0].median(), "pi-ms")
	b.ReportMetric(durations[1].median(), "backend-ms")
	b.ReportMetric(durations[1].median()/durations[0].median(), "backend/pi")
}

// newBarePi returns pi without a proxy or an extension. Its model responds at once, in one write, with the turn of [writeToolScenario].
func newBarePi(b *testing.B, path string) program {
	toolCall := fmt.Sprintf(`{"index":0,"id":"call_1","function":{"name":"read","arguments":%s}}`, wire.Quote(`{"path":`+wire.Quote(path)+`}`))
	choices := [2]string{`{"delta":{"tool_calls":[` + toolCall + `]},"finish_reason":"tool_calls"}`, `{"delta":{"content":"Done."},"finish_reason":"stop"}`}
	var requestCount atomic.Int64
	model := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		must(io.Copy(io.Discard, r.Body))
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprintf(w, "data: {\"choices\":[%s]}\n\ndata: [DONE]\n\n", choices[(requestCount.Add(1)-1)%2])
	}))
	b.Cleanup(model.Close)
	home := b.TempDir()
	models := fmt.Sprintf(`{"providers":{"bare":{"baseUrl":%q,"apiKey":"none","api":"openai-completions","models":[{"id":"model"}]}}}`, model.URL)
	check(os.WriteFile(filepath.Join(home, "models.json"), []byte(models), 0o600))
	check(os.WriteFile(filepath.Join(home, "settings.json"), []byte(`{"defaultProvider":"bare","defaultModel":"model"}`), 0o600))
	env := []string{"PI_OFFLINE=1", "HOME=" + home, "PI_CODING_AGENT_DIR=" + home, "NODE_COMPILE_CACHE=" + b.TempDir()}
	return program{installPi(b, wire.Newest).Argv, env, b.TempDir()}
}

// measureFaux returns the durations of sessions with one tool call on pi's in-process faux provider.
func measureFaux(b *testing.B, path string, rounds int) (durations times) {
	packages, _, _ := strings.Cut(installPi(b, wire.Newest).Argv[1], "pi-coding-agent")
	cmd := exec.Command("node", "testdata/faux.mjs", packages, path, fmt.Sprint(rounds))
	cmd.Env, cmd.Stderr = []string{"PI_OFFLINE=1", "HOME=" + b.TempDir()}, b.Output()
	var nanoseconds []int64
	check(json.Unmarshal(must(cmd.Output()), &nanoseconds))
	for _, duration := range nanoseconds {
		durations = append(durations, time.Duration(duration))
	}
	return durations
}

// BenchmarkReusedProcess times a new session with one tool call: on the backend, on bare pi over RPC, and on pi's in-process faux provider.
// Bare pi is the limit of any RPC client. Unlike the faux sessions, it rebuilds its model catalog, writes a session file and uses HTTP.
func BenchmarkReusedProcess(b *testing.B) {
	const rounds = 100
	path := writeToolScenario(b)
	pi, barePi := pitest.New(b, "", pitest.RealPi(wire.Newest.String())), newBarePi(b, path).start()
	defer barePi.stop()
	pi.RunPrompt("start")
	barePi.exchange(encodePrompt("start"), settled)
	var backend, bare, faux times
	for b.Loop() {
		for range rounds {
			backend.measure(func() {
				if text := pi.Reset(b, path).RunPrompt("read").GetText(); text != "Done." {
					b.Fatalf(`expected "Done.", actual %q`, text)
				}
			})
			bare.measure(func() {
				barePi.exchange(`{"type":"new_session"}`, `new_session"`)
				barePi.exchange(encodePrompt("read"), settled)
			})
			if !bytes.Contains(barePi.tail, []byte(`"text":"Done."`)) {
				b.Fatalf(`expected "Done." from bare pi, actual %s`, barePi.tail)
			}
		}
		faux = append(faux, measureFaux(b, path, rounds)...)
	}
	_, ratio, _ := backend.computeRatio(bare)
	b.ReportMetric(faux.median(), "faux-ms")
	b.ReportMetric(bare.median(), "pi-ms")
	b.ReportMetric(backend.median(), "backend-ms")
	b.ReportMetric(ratio, "backend/pi")
	b.ReportMetric(backend.median()/faux.median(), "backend/faux")
}
