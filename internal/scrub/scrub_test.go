package scrub_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pirig/pirig/internal/scrub"
	"github.com/pirig/pirig/transcript"
	"github.com/pirig/pirig/wire"
)

const (
	key         = "q8Zr4Lm2" + "Vx7Tb1Nc9Hd3"
	placeholder = transcript.Secret
)

func newTranscript(lines ...string) *transcript.Transcript {
	t := &transcript.Transcript{}
	for _, line := range lines {
		t.Entries = append(t.Entries, transcript.Entry{Kind: transcript.Out, Data: line})
	}
	return t
}

func getLines(t *transcript.Transcript) (lines []string) {
	for _, e := range t.Entries {
		lines = append(lines, e.Data)
	}
	return lines
}

func TestOnlyVariablesThatLookSecretAreReplaced(t *testing.T) {
	for setting, expected := range map[string]bool{
		"OPENAI_API_KEY=" + key: true, "GH_TOKEN=" + key: true, "PGPASSWORD=" + key: true, "npm_config__auth=" + key: true,
		"AWS_SECRET_ACCESS_KEY=/" + key: true, "MYSQL_PWD=" + key: true, "SLACK_WEBHOOK_URL=https://h.test/" + key: true,
		"TOKEN=1234567": false, "GIT_AUTHOR_NAME=" + key: false, "KEYBOARD=" + key: false, "MAX_TOKENS=10000000": false,
		"TOKEN_FILE=" + key: false, "GOOGLE_CREDENTIALS=" + t.TempDir(): false, "GIT_CONFIG_KEY_0=safe.directory": false,
	} {
		_, value, _ := strings.Cut(setting, "=")
		if actual := scrub.New(scrub.Options{Env: []string{setting}}).Text(value); (actual == placeholder) != expected {
			t.Errorf("%s gives %q", setting, actual)
		}
	}
}

func TestText(t *testing.T) {
	opts := scrub.Options{
		Env:      []string{"HOME=/home/ada", "A_KEY=sk-proj-" + key, "B_SECRET=correct horse battery", "C_TOKEN=p@ss/w0rd+Qz7"},
		Cwd:      "/home/ada/my app",
		Patterns: []*regexp.Regexp{regexp.MustCompile(`badge (\d{9})`)},
	}
	for text, expected := range map[string]string{
		"a sk-proj-" + key + " b":          "a " + placeholder + " b",
		key[:9] + "\n" + key[9:] + " wrap": placeholder + "\n" + placeholder + " wrap",
		"keys start with sk-proj-...":      "",
		"correct horse battery staple":     placeholder + " staple",
		"the correct horse":                "",
		"?p=p%40ss%2Fw0rd%2BQz7":           "?p=" + placeholder,
		"badge 123456789":                  "badge " + placeholder,

		"https://bo:Hunter22x@h.test/":                         "https://bo:" + placeholder + "@h.test/",
		"pg://postgres:postgres@h postgres":                    "pg://" + placeholder + "@h postgres",
		"https://h.test/?a=1&api_key=J7k2P9q4W1":               "https://h.test/?a=1&api_key=" + placeholder,
		"ssh://git@h.test:2222/a https://u:${PASSWORD}@h.test": "",
		"DB_PASSWORD=letmeinplease\nPORT=12345678":             "DB_PASSWORD=" + placeholder + "\nPORT=12345678",
		"API_KEY=os.getenv('X') API_KEY=$OTHER_KEY":            "",

		"/home/ada /home/ada/x, /home/ada.":                                        "/__HOME__ /__HOME__/x, /__HOME__.",
		"/home/ada/my app/a file:///home/ada/my%20app":                             "/__CWD__/a file:///__CWD__",
		"/home/adam /home/ada.old /mnt/home/ada ./home/ada":                        "",
		"\x1b[1m/home/ada -I/home/ada a\\n/home/ada":                               "\x1b[1m/__HOME__ -I/__HOME__ a\\n/__HOME__",
		"s/--home-ada-my app--/ s/--home-ada--/ s/--home-ada-b--/ --home-ada-flag": "s/--__CWD__--/ s/--__HOME__--/ s/--__HOME__-b--/ --home-ada-flag",
	} {
		if expected == "" {
			expected = text
		}
		s := scrub.New(opts)
		if actual := s.Text(text); actual != expected || s.Text(actual) != actual {
			t.Errorf("%q\n actual %q\nexpected %q\nthen %q", text, actual, expected, s.Text(actual))
		}
	}
}

func TestRecords(t *testing.T) {
	opts := scrub.Options{Env: []string{"HOME=/", "TOKEN=1", "A_KEY=" + key, "B_KEY=1234567890123"}, Cwd: "/", Patterns: []*regexp.Regexp{regexp.MustCompile("response")}}
	for line, expected := range map[string]string{
		`{"type":"response","n":1234567890123,"path":"/a/1"}`:                                "",
		`{"z":1.50, "a":"\u0041\ud83d\ude00\ud83d \u0071` + key[1:] + `\/"}`:                 `{"z":1.50, "a":"\u0041\ud83d\ude00\ud83d ` + placeholder + `\/"}`,
		`{"args":{"` + key + `":{"type":"response"}}}`:                                       `{"args":{"` + placeholder + `":{"type":"` + placeholder + `"}}}`,
		"\x1b]0;" + key + "\a" + `{"a":"` + key + `"}`:                                       "\x1b]0;" + placeholder + "\a" + `{"a":"` + placeholder + `"}`,
		`{"torn":"` + key[:10]:                                                               `{"torn":"` + placeholder,
		`{"headers":{"Authorization":"Bearer 7Hq2Lp9Xw4Rt"},"statusKey":"a1b2c3d4e5"}`:       `{"headers":{"Authorization":"Bearer ` + placeholder + `"},"statusKey":"a1b2c3d4e5"}`,
		`{"a":[{"thinkingSignature":"EuYBCkQ="},{"thinkingSignature":"reasoning_content"}]}`: `{"a":[{"thinkingSignature":""},{"thinkingSignature":"reasoning_content"}]}`,
		`{"args":{"role":"system","content":"a tool's own"}}`:                                "",
		`{"m":[{"content":[{"type":"text","text":"P"}],"role":"system","sections":{"a":"P","b":null,"cwd":"c"},"toolsAdded":[{"name":"n","description":"P","parameters":{"properties":{"description":{"type":"string","description":"P"}}}}]},{"role":"user","content":"U"}]}`: `{"m":[{"content":[{"type":"text","text":""}],"role":"system","sections":{"a":"","b":null,"cwd":"c"},"toolsAdded":[{"name":"n","description":"","parameters":{"properties":{"description":{"type":"string","description":""}}}}]},{"role":"user","content":"U"}]}`,
	} {
		if expected == "" {
			expected = line
		}
		if actual := scrub.New(opts).Transcript(newTranscript(line)).Entries[0].Data; actual != expected {
			t.Errorf("%s\n actual %s\nexpected %s", line, actual, expected)
		}
	}
}

func TestCredentialsAreReadFromPisFiles(t *testing.T) {
	home := t.TempDir()
	dir := filepath.Join(home, ".pi", "agent")
	if err := os.MkdirAll(dir, 0o700); err != nil {
		t.Fatal(err)
	}
	writeFile := func(name, text string) {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	writeFile("auth.json", "\uFEFF"+`{"a":{"type":"api_key","key":"first0ne"},"b":{"type":"oauth","access":"second0ne"}}`)
	writeFile("models.json", `{"providers":{ // it's "mine
		"lmstudio":{"apiKey":"lmstudio","baseUrl":"http://h.test//v1","headers":{"X-Org":"third0ne","Accept":"application/json"}},
		"b":{"apiKey":"$MINE"}}}`)
	s := scrub.New(scrub.Options{Env: []string{"HOME=" + home, "MINE=fourth0ne"}})
	w, path := createWriter(t, s)
	writeFile("auth.json", `{"b":{"type":"oauth","access":"renewed0ne"}}`)
	_ = w.Write(transcript.Entry{Kind: transcript.Err, Data: "first0ne second0ne third0ne fourth0ne renewed0ne lmstudio application/json\n"})
	if diff := cmp.Diff([]string{strings.Repeat(placeholder+" ", 5) + "lmstudio application/json\n"}, readLines(t, path)); diff != "" {
		t.Error(diff)
	}
	if actual, expected := s.Summary(), "scrubbed $MINE, a credential from auth.json, a credential from models.json"; actual != expected {
		t.Errorf("actual %q, expected %q", actual, expected)
	}
}

func formatUpdate(delta, snapshot string) string {
	return `{"type":"message_update","assistantMessageEvent":{"type":"text_delta","contentIndex":0,"delta":` + wire.Quote(delta) + `},"message":{"text":` + wire.Quote(snapshot) + `}}`
}

const messageEnd = `{"type":"message_end","message":{"role":"assistant","stopReason":"stop"}}`

// prefixes are the starts of a short and of a long answer.
var prefixes = []string{"", strings.Repeat(`a "long" answer, `, 40)}

func TestSnapshotsKeepStepWithDeltas(t *testing.T) {
	for _, prefix := range prefixes {
		in := prefix + "in "
		actual := scrub.New(scrub.Options{Env: []string{"HOME=/home/ada"}}).Transcript(newTranscript(
			formatUpdate(in+"/ho", in+"/ho"), formatUpdate("me/ada", in+"/home/ada"), formatUpdate(" /home/ada", in+"/home/ada /home/ada"), formatUpdate("m", in+"/home/ada /home/adam"), messageEnd))
		expected := []string{
			formatUpdate(in+"/__HOME__", in+"/__HOME__"), formatUpdate("", in+"/__HOME__"), formatUpdate(" /home/ada", in+"/__HOME__ /home/ada"), formatUpdate("m", in+"/__HOME__ /home/adam"), messageEnd,
		}
		if diff := cmp.Diff(expected, getLines(actual)); diff != "" {
			t.Error(diff)
		}
	}
}

func TestASnapshotThatOnlyPassesThroughAPrivatePathIsKept(t *testing.T) {
	for _, prefix := range prefixes {
		lines := []string{formatUpdate(prefix+"/home/ada", prefix+"/home/ada"), formatUpdate("m", prefix+"/home/adam"), messageEnd}
		if diff := cmp.Diff(lines, getLines(scrub.New(scrub.Options{Env: []string{"HOME=/home/ada"}}).Transcript(newTranscript(lines...)))); diff != "" {
			t.Error(diff)
		}
	}
}

func TestASecretThatOnlyASnapshotHoldsIsReplaced(t *testing.T) {
	for _, prefix := range prefixes {
		use := prefix + "use "
		lines := []string{formatUpdate(use, use+key[:12]), formatUpdate("it", use+key), formatUpdate(".", use), messageEnd}
		actual := getLines(scrub.New(scrub.Options{Env: []string{"A_KEY=" + key}}).Transcript(newTranscript(lines...)))
		if diff := cmp.Diff([]string{formatUpdate(use, use+placeholder), formatUpdate("it", use+placeholder), formatUpdate(".", use), messageEnd}, actual); diff != "" {
			t.Error(diff)
		}
	}
}

func TestASecretIsFoundThoughADeltaEndsInHalfOfItsEmoji(t *testing.T) {
	const high, low = "\xed\xa0\xbd", "\xed\xb8\x80" // the halves of 😀
	for _, prefix := range prefixes {
		for secret, expected := range map[string][]string{
			"correct horse 😀 battery": {formatUpdate(prefix+placeholder, prefix+placeholder), formatUpdate("", prefix+placeholder)},
			"correct horse 😀":         {formatUpdate(prefix+placeholder, prefix+placeholder), formatUpdate(" battery", prefix+placeholder+" battery")},
			"correct horse":           {formatUpdate(prefix+placeholder+" "+high, prefix+placeholder+" "+high), formatUpdate(low+" battery", prefix+placeholder+" 😀 battery")},
			"😀 battery":               {formatUpdate(prefix+"correct horse "+placeholder, prefix+"correct horse "+placeholder), formatUpdate("", prefix+"correct horse "+placeholder)},
		} {
			first := prefix + "correct horse " + high
			lines := newTranscript(formatUpdate(first, first), formatUpdate(low+" battery", prefix+"correct horse 😀 battery"), messageEnd)
			actual := getLines(scrub.New(scrub.Options{Env: []string{"A_SECRET=" + secret}}).Transcript(lines))
			if diff := cmp.Diff(expected, actual[:2]); diff != "" {
				t.Errorf("%s: %s", secret, diff)
			}
		}
	}
}

func TestArgumentsThatAreNotJSONAreScrubbedToo(t *testing.T) {
	call := func(delta, partial string) string {
		return `{"type":"message_update","assistantMessageEvent":{"type":"toolcall_delta","contentIndex":0,"delta":` + wire.Quote(delta) + `},"message":{"partialArgs":` + wire.Quote(partial) + `}}`
	}
	for _, c := range []struct{ first, second, expectedFirst, expectedSecond string }{
		{`{'a': '` + key[:4], key[4:] + `'}`, `{'a': '` + placeholder, `'}`},
		{`{"a":"/home/ada","b":/ho`, `me/ada}`, `{"a":"/__HOME__","b":/__HOME__`, `}`},
		{`{url: db://u:pa55`, `w0rd9@host}`, `{url: db://u:` + placeholder, `@host}`},
		{`{"c":"DB_PASSWORD="Hj4k`, `T8nW2qX6" x"}`, `{"c":"DB_PASSWORD="` + placeholder, `" x"}`},
	} {
		s := scrub.New(scrub.Options{Env: []string{"HOME=/home/ada", "A_KEY=" + key, "B_TOKEN=123456789"}})
		actual := getLines(s.Transcript(newTranscript(call(c.first, c.first), call(c.second, c.first+c.second), messageEnd)))
		if diff := cmp.Diff([]string{call(c.expectedFirst, c.expectedFirst), call(c.expectedSecond, c.expectedFirst+c.expectedSecond), messageEnd}, actual); diff != "" {
			t.Error(diff)
		}
	}
}

func TestDeltasThatDifferInTheirTextAloneAreScrubbedLikeAnyOthers(t *testing.T) {
	delta := func(block int, note, text string) string {
		return fmt.Sprintf(`{"type":"message_update","note":%q,"assistantMessageEvent":{"type":"text_delta","contentIndex":%d,"delta":%q}}`, note, block, text)
	}
	long := strings.Repeat("x", 1<<20)
	lines := [][2]string{
		{delta(0, "", "use "), delta(0, "", "use ")},
		{delta(0, "", key[:5]), delta(0, "", placeholder)},
		{delta(0, "", ""), delta(0, "", "")},
		{delta(1, "", long), delta(1, "", long)},
		{delta(0, "", key[5:7]), delta(0, "", "")},
		{delta(0, "", key[7:]+"."), delta(0, "", ".")},
		{delta(0, key, "a"), delta(0, placeholder, "a")},
		{delta(0, key, "b"), delta(0, placeholder, "b")},
		{messageEnd, messageEnd},
	}
	var in, expected []string
	for _, pair := range lines {
		in, expected = append(in, pair[0]), append(expected, pair[1])
	}
	if diff := cmp.Diff(expected, getLines(scrub.New(scrub.Options{Env: []string{"A_KEY=" + key}}).Transcript(newTranscript(in...)))); diff != "" {
		t.Error(diff)
	}
}

func TestAnArgumentIsKnownHoweverItsKeyIsSpelled(t *testing.T) {
	call := func(delta, partial string) string {
		return `{"type":"message_update","assistantMessageEvent":{"type":"toolcall_delta","contentIndex":0,"delta":` + wire.Quote(delta) + `},"message":{"arguments":{"clé":"` + partial + `"}}}`
	}
	s := scrub.New(scrub.Options{Env: []string{"A_PASSWORD=correct horse battery"}})
	actual := getLines(s.Transcript(newTranscript(call(`{"cl\u00e9":"correct horse`, "correct horse"), call(` battery"}`, "correct horse battery"), messageEnd)))
	if diff := cmp.Diff([]string{call(`{"cl\u00e9":"`+placeholder, placeholder), call(`"}`, placeholder), messageEnd}, actual); diff != "" {
		t.Error(diff)
	}
}

func TestLongStringsThatStartAlikeGetTheirOwnEdits(t *testing.T) {
	record := func(first, second string) string {
		return `{"type":"message_update","message":{"content":[{` + first + `},{` + second + `}]}}`
	}
	text := func(key, end string) string { return `"` + key + `":` + wire.Quote(prefixes[1]+end) }
	in := []string{
		record(text("text", "/home/ada"), text("text", "/home/adam")),
		record(text("text", "/home/ada"), text("text", "/home/adam too")),
		record(text("thinkingSignature", "/home/ada"), text("text", "/home/ada")),
		messageEnd,
	}
	expected := []string{
		record(text("text", "/__HOME__"), text("text", "/home/adam")),
		record(text("text", "/__HOME__"), text("text", "/home/adam too")),
		record(`"thinkingSignature":""`, text("text", "/__HOME__")),
		messageEnd,
	}
	if diff := cmp.Diff(expected, getLines(scrub.New(scrub.Options{Env: []string{"HOME=/home/ada"}}).Transcript(newTranscript(in...)))); diff != "" {
		t.Error(diff)
	}
}

func TestALongTextIsSearchedAgainOnceMoreSecretsAreKnown(t *testing.T) {
	result := func(word string) string { return `{"text":"` + strings.Repeat("some output ", 200) + word + `"}` }
	actual := getLines(scrub.New(scrub.Options{}).Transcript(newTranscript(result(key), result(key), "A_TOKEN="+key, result(key), result(key))))
	if diff := cmp.Diff([]string{result(placeholder), result(placeholder), "A_TOKEN=" + placeholder, result(placeholder), result(placeholder)}, actual); diff != "" {
		t.Error(diff)
	}
}

func TestRestore(t *testing.T) {
	unix, windows := scrub.Directories{Home: "/home/bo", Cwd: "/"}, scrub.Directories{Home: `C:\bo`, Cwd: `C:\w`}
	const toolCall = `{"type":"message_update","assistantMessageEvent":{"type":"toolcall_delta","delta":"{\"p\":\"`
	for _, c := range []struct {
		directories    scrub.Directories
		line, expected string
	}{
		{unix, `{"a":"/__HOME__/--__HOME__--/--__HOME__-b--","b":["/__CWD__","/__CWD__/c"]}`, `{"a":"/home/bo/--home-bo--/--home-bo-b--","b":["/","/c"]}`},
		{windows, `{"a":"/__CWD__ --__CWD__--"}`, `{"a":"C:\\w --C--w--"}`},
		{windows, toolCall + `/__HOME__"}}`, toolCall + `C:\\\\bo"}}`},
	} {
		if actual := c.directories.Restore(c.line); actual != c.expected {
			t.Errorf("actual %s, expected %s", actual, c.expected)
		}
	}
}

func TestTheEndOfAnInterruptedTextIsReplacedIfItCanStartAKey(t *testing.T) {
	for text, expected := range map[string]string{
		"use ghp_" + "Zx81kQp0":         "use " + placeholder,
		"the token is 9fK2mQ7xLp":       "the token is " + placeholder,
		"the token is in user_sessions": "the token is in user_sessions",
		"set PRIMARY_KEY=customer_id":   "set PRIMARY_KEY=customer_id",
		"token = next_word(li":          "token = next_word(li",
		"they count on to number1234":   "they count on to number1234",
	} {
		interrupted := getLines(scrub.New(scrub.Options{}).Transcript(newTranscript(formatUpdate(text, ""))))[0]
		if interrupted != formatUpdate(expected, "") {
			t.Errorf("expected the delta %q, actual %s", expected, interrupted)
		}
		if complete := scrub.New(scrub.Options{}).Text(text); complete != text {
			t.Errorf("the complete text %q became %q", text, complete)
		}
	}
}
