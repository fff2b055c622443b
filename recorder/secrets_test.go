package recorder_test

import (
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"pgregory.net/rapid"

	"github.com/pirig/pirig/internal/scrub"
	"github.com/pirig/pirig/transcript"
	"github.com/pirig/pirig/wire"
)

// A conversation has secrets planted in it.
type conversation struct {
	env, args   []string
	auth        string      // the text of auth.json
	pin         string      // a secret that tool calls pass as a JSON number
	secretTexts []string    // each secret, as it is written in the conversation
	forbidden   []substring // what no output may contain
	entries     []transcript.Entry
}

// A substring stands for every part of text that has this length.
type substring struct {
	text   string
	length int
}

// ordinaryTexts must be unchanged in every output, although the planted assignments contain their words.
var ordinaryTexts = []string{"postgres needs its dependencies", "CACHE_KEY=dependencies", "AUTH_PROVIDER=keycloak", "PRIMARY_KEY=customer_id", "token = next_word(line)", "/home/adam"}

// plantSecrets makes one secret of each kind. They come from a seed, because rapid's own strings are far from random.
func plantSecrets(seed uint64) *conversation {
	const letters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"
	c, source := &conversation{}, rand.New(rand.NewPCG(seed, 0))
	addText := func(format, secret string, fragmentLength int) string {
		c.forbidden = append(c.forbidden, substring{secret, min(fragmentLength, len(secret))})
		c.secretTexts = append(c.secretTexts, fmt.Sprintf(format, secret))
		return c.secretTexts[len(c.secretTexts)-1]
	}
	addSecret := func(format, alphabet string, length int) string {
		secret := make([]byte, length)
		for i := range secret {
			secret[i] = alphabet[source.IntN(len(alphabet))]
		}
		return addText(format, string(secret), scrub.MinLength)
	}
	key, password := addSecret("acme-%s", letters, 32), addSecret("%s", letters+`"\/&@!`, 24)
	c.pin = addSecret("%s", "123456789", 14)
	c.env = []string{"ACME_API_KEY=" + key, "DB_PASSWORD=" + password, "DOOR_SECRET=" + c.pin, "POSTGRES_PASSWORD=postgres", "CACHE_KEY=dependencies"}
	c.args = []string{"--api-key", addSecret("%s", "0123456789abcdef", 40)}
	c.auth = `{"acme":{"type":"oauth","refresh":"` + addSecret("rt_%s", letters, 48) + `"}}`

	// The fragment lengths are those of more than scrub.MinLength bytes in each encoding.
	prefix := "admin:"[:source.IntN(7)]
	addText("%s", base64.StdEncoding.EncodeToString([]byte(prefix+password+" and more")), 24)
	addText("%s", base64.RawURLEncoding.EncodeToString([]byte(prefix+key)), 20)
	addText("%s", hex.EncodeToString([]byte(password)), 16)
	var percentEncoded strings.Builder
	for _, b := range []byte(password) {
		fmt.Fprintf(&percentEncoded, []string{"%c", "%%%02x", "%%%02X"}[source.IntN(3)], b)
	}
	addText("%s", percentEncoded.String(), 3*scrub.MinLength)

	// Only their form or their context identifies these.
	addSecret("ghp_%s", letters, 36)
	addSecret("sk-ant-api03-%sAA", letters, 93)
	addSecret("postgres://app:%s@db/app", letters, 20)
	addSecret("-----BEGIN PRIVATE"+" KEY-----\n%s\n-----END PRIVATE KEY-----", letters, 70)
	addSecret("\ndb:\n  password: %s!x\n", letters, 14)
	addSecret("\nclient_secret = \"%s\"\n", letters+"!#", 12)
	addSecret(`{"password": "%s"}`, letters+"!#", 12)
	addText("DB_PASS=%s", "Zq7#k", scrub.MinLength)
	addText("POSTGRES_PASSWORD%s", "=postgres", len("=postgres"))
	return c
}

// assertNoSecret fails if text contains a forbidden substring.
func assertNoSecret(t rapid.TB, description, text string, forbidden []substring) {
	// Without backslashes, every level of JSON escaping is the same.
	text = strings.ReplaceAll(text, `\`, "")
	for _, f := range forbidden {
		secret := strings.ReplaceAll(f.text, `\`, "")
		for i := 0; i+f.length <= len(secret); i++ {
			// A quote at either end could be the file's own.
			fragment := secret[i : i+f.length]
			if offset := strings.Index(text, fragment); offset >= 0 && strings.Trim(fragment, `"`) == fragment {
				t.Fatalf("%s contains %q of %q: %s", description, fragment, secret, text[max(offset-150, 0):min(offset+100, len(text))])
			}
		}
	}
}

// assertOrdinaryTextKept fails unless each of [ordinaryTexts] is as frequent in scrubbed as in original.
func assertOrdinaryTextKept(t rapid.TB, description, original, scrubbed string) {
	for _, text := range ordinaryTexts {
		if expected, actual := strings.Count(original, text), strings.Count(scrubbed, text); actual != expected {
			t.Fatalf("%s: expected %q %d times, actual %d", description, text, expected, actual)
		}
	}
}

func (c *conversation) addOutput(format string, args ...any) {
	c.entries = append(c.entries, transcript.Entry{Kind: transcript.Out, Data: fmt.Sprintf(format, args...)})
}

func (c *conversation) drawText(t *rapid.T) string {
	words := rapid.OneOf(rapid.SampledFrom(c.secretTexts), rapid.SampledFrom(append([]string{"é😀", `"x"`, "/home/ada/src"}, ordinaryTexts...)))
	// The scrubber keeps long strings of snapshots apart from their records.
	return strings.Repeat("so \"é\" ", rapid.SampledFrom([]int{0, 22, 40}).Draw(t, "lead")) + strings.Join(rapid.SliceOfN(words, 1, 3).Draw(t, "words"), " ")
}

func splitChunks(t *rapid.T, text string) (chunks []string) {
	for rest := []rune(text); len(rest) > 0; {
		n := min(len(rest), rapid.IntRange(1, 40).Draw(t, "size"))
		chunks, rest = append(chunks, string(rest[:n])), rest[n:]
	}
	return chunks
}

// addMessage streams text and a tool call side by side, with the snapshots of an old pi if asked.
func (c *conversation) addMessage(t *rapid.T, snapshots bool) {
	remaining := [2][]string{splitChunks(t, c.drawText(t)), splitChunks(t, `{"pin":`+c.pin+`,"command":`+wire.Quote(c.drawText(t))+`}`)}
	var streamed [2]string
	formatMessage := func(stop string, partial bool) string {
		command := wire.Quote(gjson.Get(strings.TrimSuffix(streamed[1], `\`)+`"}`, "command").Str)
		if partial {
			command += `},"partialArgs":` + wire.Quote(streamed[1])
		} else {
			command += "}"
		}
		return fmt.Sprintf(`{"role":"assistant","content":[{"type":"text","text":%s},{"type":"toolCall","arguments":{"command":%s}],"stopReason":%q}`, wire.Quote(streamed[0]), command, stop)
	}
	c.addOutput(`{"type":"message_start","message":%s}`, formatMessage("pending", true))
	stop := wire.StopToolUse
	for len(remaining[0])+len(remaining[1]) > 0 {
		i := rapid.IntRange(0, 1).Draw(t, "block")
		if len(remaining[i]) == 0 {
			i = 1 - i
		}
		delta, snapshot := remaining[i][0], ""
		remaining[i], streamed[i] = remaining[i][1:], streamed[i]+delta
		if snapshots {
			snapshot = `,"message":` + formatMessage("pending", true)
		}
		c.addOutput(`{"type":"message_update","assistantMessageEvent":{"type":%q,"contentIndex":%d,"delta":%s}%s}`,
			[]string{wire.TextDelta, wire.ToolCallDelta}[i], i, wire.Quote(delta), snapshot)
		if rapid.IntRange(0, 40).Draw(t, "abort") == 20 {
			stop = wire.StopAborted
			break
		}
	}
	c.addOutput(`{"type":"message_end","message":%s}`, formatMessage(stop, false))
	c.addOutput(`{"type":"turn_end","message":%s}`, formatMessage(stop, false))
}

func drawConversation(t *rapid.T) *conversation {
	c, snapshots := plantSecrets(rapid.Uint64().Draw(t, "secrets")), rapid.Bool().Draw(t, "snapshots")
	for _, step := range rapid.SliceOfN(rapid.SampledFrom([]string{"message", "message", "tool", "bash", "stderr"}), 1, 4).Draw(t, "steps") {
		if step == "message" {
			c.addMessage(t, snapshots)
			continue
		}
		text, streamed := c.drawText(t)+"\n", ""
		for _, chunk := range splitChunks(t, text) {
			streamed += chunk
			switch step {
			case "tool":
				c.addOutput(`{"type":"tool_execution_update","toolCallId":"1","partialResult":{"content":[{"type":"text","text":%s}]}}`, wire.Quote(streamed))
			case "bash":
				c.addOutput(`{"type":"bash_execution_update","delta":%s}`, wire.Quote(chunk))
			default:
				c.entries = append(c.entries, transcript.Entry{Kind: transcript.Err, Data: chunk})
			}
		}
		switch step {
		case "tool":
			c.addOutput(`{"type":"tool_execution_end","toolCallId":"1","result":{"content":[{"type":"text","text":%s}]}}`, wire.Quote(text))
		case "bash":
			c.addOutput(`{"type":"response","command":"bash","data":{"output":%s}}`, wire.Quote(text))
		}
	}
	return c
}

func (c *conversation) writeEnvironment(t rapid.TB, directory string) []string {
	if err := os.WriteFile(filepath.Join(directory, "auth.json"), []byte(c.auth), 0o600); err != nil {
		t.Fatal(err)
	}
	return append([]string{"HOME=/home/ada", "PI_CODING_AGENT_DIR=" + directory}, c.env...)
}

// assertRecording fails unless the file opens, holds the messages among the entries
// that were passed on, has deltas that add up, and holds no part of a secret.
func assertRecording(t rapid.TB, path string, forbidden []substring, passed []transcript.Entry) {
	data, _ := os.ReadFile(path)
	tr, err := transcript.Parse(path, string(data))
	if err != nil {
		t.Fatal(err)
	}
	joined := map[string]string{}
	searched := []string{string(data), stream(tr, transcript.Err)}
	ends := 0
	for _, e := range tr.Entries {
		switch kind := wire.KindOf(e.Data); kind {
		case wire.TextDelta, wire.ThinkingDelta, wire.ToolCallDelta, wire.TypeBashUpdate:
			joined[kind] += wire.StringAt(e.Data, "assistantMessageEvent.delta") + wire.StringAt(e.Data, "delta")
			if args := gjson.Get(e.Data, "message.content.1.partialArgs"); args.Exists() {
				if text := wire.StringAt(e.Data, "message.content.0.text"); text != joined[wire.TextDelta] || args.Str != joined[wire.ToolCallDelta] {
					t.Fatalf("the deltas add up to %q, not the snapshot in %s", joined, e.Data)
				}
			}
		case wire.TypeMessageEnd:
			ends++
			if gjson.Get(e.Data, "message.role").Str != wire.RoleAssistant {
				continue
			}
			content := gjson.Get(e.Data, "message.content")
			if text := content.Get(`#(type=="text").text`).Str; text != joined[wire.TextDelta] {
				t.Fatalf("the deltas add up to %q, not %q", joined[wire.TextDelta], text)
			}
			args, expected := joined[wire.ToolCallDelta], content.Get(`#(type=="toolCall").arguments.command`).Str
			if gjson.Get(e.Data, "message.stopReason").Str == wire.StopToolUse && (!json.Valid([]byte(args)) || gjson.Get(args, "command").Str != expected) {
				t.Fatalf("the arguments add up to %s, not the command %q", args, expected)
			}
			searched = slices.AppendSeq(searched, maps.Values(joined))
			clear(joined)
		}
	}
	searched = slices.AppendSeq(searched, maps.Values(joined))
	for _, e := range passed {
		if wire.TypeOf(e.Data) == wire.TypeMessageEnd {
			ends--
		}
	}
	if ends < 0 {
		t.Fatalf("%d finished messages are missing", -ends)
	}
	assertNoSecret(t, "the recording", strings.Join(searched, "\n"), forbidden)
}

// The file as it is after an entry is what a kill at that moment leaves. Closing it there is what the death of pi leaves.
func TestNoMomentOfARecordingHoldsASecret(t *testing.T) {
	directory := t.TempDir()
	path := filepath.Join(directory, "t.jsonl")
	rapid.Check(t, func(t *rapid.T) {
		c := drawConversation(t)
		s := scrub.New(scrub.Options{Env: c.writeEnvironment(t, directory), Args: c.args})
		w, err := scrub.Create(path, true, transcript.Header{Argv: c.args}, s)
		if err != nil {
			t.Fatal(err)
		}
		entries := c.entries[:len(c.entries)-rapid.IntRange(0, len(c.entries)).Draw(t, "unsent")]
		var size int64
		for i, e := range entries {
			if err := w.Write(e); err != nil {
				t.Fatal(err)
			}
			if info, _ := os.Stat(path); info.Size() != size || wire.TypeOf(e.Data) == wire.TypeMessageEnd {
				size = info.Size()
				assertRecording(t, path, c.forbidden, entries[:i+1])
			}
		}
		if err := w.Close(); err != nil {
			t.Fatal(err)
		}
		assertRecording(t, path, c.forbidden, entries)
		recording, _ := transcript.ReadFile(path)
		for _, kind := range []transcript.Kind{transcript.Out, transcript.Err} {
			assertOrdinaryTextKept(t, "the recording", stream(&transcript.Transcript{Entries: entries}, kind), stream(recording, kind))
		}
	})
}

// divideCheckCount divides -rapid.checks by divisor for one test.
func divideCheckCount(t *testing.T, divisor int) {
	checks := flag.Lookup("rapid.checks").Value
	original := checks.String()
	t.Cleanup(func() { _ = checks.Set(original) })
	_ = checks.Set(fmt.Sprint(1 + checks.(flag.Getter).Get().(int)/divisor))
}

func TestARecorderKilledAnywhereLeavesNoSecret(t *testing.T) {
	divideCheckCount(t, 10) // each check starts two processes
	root := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		c := drawConversation(t)
		directory, _ := os.MkdirTemp(root, "")
		sourcePath, path := filepath.Join(directory, "source.jsonl"), filepath.Join(directory, "t.jsonl")
		if err := os.WriteFile(sourcePath, (&transcript.Transcript{Entries: c.entries}).Bytes(), 0o600); err != nil {
			t.Fatal(err)
		}
		argv := recorded(path, "play-transcript", c.args...)
		cmd := exec.Command(argv[0], argv[1:]...)
		cmd.Env = append(c.writeEnvironment(t, directory), "TRANSCRIPT_PATH="+sourcePath)
		stdin, _ := cmd.StdinPipe()
		stdout, _ := cmd.StdoutPipe()
		stderr, _ := cmd.StderrPipe()
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		kill := func() { _, _ = cmd.Process.Kill(), cmd.Wait() }
		defer kill()

		// pi is let run ahead of what the client takes, so the kill meets a busy recorder.
		taken := c.entries[:len(c.entries)-rapid.IntRange(0, len(c.entries)-1).Draw(t, "untaken")]
		_, _ = io.WriteString(stdin, strings.Repeat("\n", len(taken)+rapid.IntRange(0, 20).Draw(t, "ahead")))
		for _, e := range taken {
			actual := make([]byte, len(e.Raw()))
			if _, err := io.ReadFull(map[transcript.Kind]io.Reader{transcript.Out: stdout, transcript.Err: stderr}[e.Kind], actual); err != nil || string(actual) != e.Raw() {
				t.Fatalf("the client received %q for %q: %v", actual, e.Raw(), err)
			}
		}
		kill()
		assertRecording(t, path, c.forbidden, taken)
	})
}
