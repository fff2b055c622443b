//go:build live

package acp

import (
	"path/filepath"
	"regexp"
	"testing"

	"github.com/pirig/pirig/client"
	"github.com/pirig/pirig/internal/realpi"
	"github.com/pirig/pirig/internal/testutil/launcher"
	"github.com/pirig/pirig/scenario"
	"github.com/pirig/pirig/wire"
)

func realPi(t *testing.T, version wire.Version, opts realpi.Options) client.Options {
	t.Helper()
	return startRealPi(t, version, talk, opts)
}

func startRealPi(t *testing.T, version wire.Version, scenarioPath string, opts realpi.Options) client.Options {
	t.Helper()
	s, err := scenario.ReadFile(scenarioPath)
	if err != nil {
		t.Fatal(err)
	}
	pi := launcher.Start(t, version, s, opts)
	return client.Options{Bin: pi.Argv[0], BinArgs: pi.Argv[1:], Env: pi.Env}
}

func TestOnRealPi(t *testing.T) {
	runOnBoth(t, func(t *testing.T, v wire.Version) client.Options { return realPi(t, v, realpi.Options{}) })
	t.Run("branch", func(t *testing.T) { testBranch(t, realPi(t, wire.Newest, realpi.Options{})) })
	t.Run("no model", func(t *testing.T) { testNoModel(t, realPi(t, wire.Oldest, realpi.Options{NoModels: true})) })
}

func TestASystemPromptIsForOneOpening(t *testing.T) {
	const show = `export default (pi) => pi.registerCommand("show", { handler: async (_, ctx) => ctx.ui.notify(ctx.getSystemPrompt()) });`
	for _, version := range []wire.Version{wire.Oldest, wire.Newest} {
		pi := realPi(t, version, realpi.Options{Extension: show})
		p := serve(t, Options{Pi: pi})
		writeFile(t, filepath.Join(newPiHome(Options{Pi: pi}, "").GetAgentDirectory(), "APPEND_SYSTEM.md"), "The user's own.")
		s := `"sessionId":""`
		for _, c := range [][3]string{
			{"session/new", `{"replace":"Be brief.","append":"--and kind"}`, `(?s)^Be brief\..*The user's own\.\s+--and kind`},
			{"session/fork", `"."`, `(?s)^\.\n.*The user's own\.\s+[^-\s]`},
			{"session/resume", "null", `(?s)^` + regexp.QuoteMeta(scenario.SystemPrompt)},
		} {
			p.seen = nil
			if id := p.call(c[0], s+","+p.formatOpenParams()+`,"_meta":{"systemPrompt":`+c[1]+`}`).Get("sessionId"); id.Exists() {
				s = `"sessionId":` + id.Raw
			}
			p.call("session/prompt", prompt(s, "hello"))
			p.call("session/prompt", prompt(s, "/show"))
			if actual := p.waitForMessage("params.update.sessionUpdate", "notice").Get("params.update.description").Str; !regexp.MustCompile(c[2]).MatchString(actual) {
				t.Errorf("%s %s: the system prompt is %q", version, c[0], actual)
			}
		}
	}
}
