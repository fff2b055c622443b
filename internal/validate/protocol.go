package validate

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/pirig/pirig/internal/normalize"
	"github.com/pirig/pirig/internal/pi/args"
	"github.com/pirig/pirig/transcript"
	"github.com/pirig/pirig/wire"
)

// A conversation is what the protocol's rules need to remember.
type conversation struct {
	path     string
	line     int
	findings []Finding
	// faulted: the fake broke the rules on purpose.
	faulted bool

	pending map[string]int // how many commands with this id await a response
	dialogs map[string]bool
	tools   map[string]bool
	inRun   bool
	deltas  map[int64][]byte // the text so far of the open assistant message, by block; else nil
}

func checkProtocol(t *transcript.Transcript) []Finding {
	c := &conversation{path: t.Path, pending: map[string]int{}, dialogs: map[string]bool{}, tools: map[string]bool{}}
	c.faulted = slices.ContainsFunc(t.Entries, func(e transcript.Entry) bool { return e.Topic == transcript.NoteFault })
	// In other modes stdin is the prompt, and with -p alone stdout is the answer.
	mode := args.Parse(t.Argv).GetMode()
	for _, e := range t.Entries {
		c.line = e.Line
		switch noise, record := wire.CutRecord(e.Data); {
		case e.Kind == transcript.In && record != "" && strings.TrimSpace(noise) == "":
			c.command(record)
		case e.Kind == transcript.In && mode == args.ModeRPC:
			c.report(RuleClient, "the client sent a line that is not a JSON object")
		case e.Kind == transcript.Out && mode != args.ModeText:
			if record == "" || noise != "" {
				c.report(RuleNoise, "stdout has a line that is not a JSON object")
			}
			if record != "" {
				c.record(record)
			}
		}
	}
	return c.findings
}

func (c *conversation) report(rule Rule, format string, args ...any) {
	if rule == RuleClient || !c.faulted {
		c.findings = append(c.findings, newFinding(c.path, c.line, rule, format, args...))
	}
}

func (c *conversation) command(line string) {
	typ, id := wire.TypeOf(line), normalize.GetCanonicalID(line)
	if typ == wire.CmdUIResponse {
		if !c.dialogs[id] {
			c.report(RuleClient, "the client responded to the dialog %.60q, which is not open", id)
		}
		delete(c.dialogs, id)
		return
	}
	if c.pending[id]++; id != "" && c.pending[id] > 1 {
		c.report(RuleClient, "the client reused the id %.60q before its response arrived", id)
	}
}

func (c *conversation) record(line string) {
	field := func(path string) gjson.Result { return gjson.Get(line, path) }
	switch typ := wire.TypeOf(line); typ {
	case wire.TypeResponse:
		c.response(line)
	case wire.TypeUIRequest:
		if wire.IsDialog(field("method").Str) {
			c.dialogs[normalize.GetCanonicalID(line)] = true
		}
	case wire.TypeAgentStart:
		c.inRun = true
	case wire.TypeAgentEnd, wire.TypeTurnStart, wire.TypeTurnEnd:
		if !c.inRun {
			c.report(RuleProtocol, "%s has no preceding agent_start", typ)
		}
		if c.deltas != nil {
			c.report(RuleProtocol, "%s precedes the assistant's message_end", typ)
		}
		c.inRun, c.deltas = typ != wire.TypeAgentEnd, nil
	case wire.TypeMessageStart:
		if field("message.role").Str == wire.RoleAssistant {
			c.deltas = map[int64][]byte{}
		}
	case wire.TypeMessageUpdate:
		if c.deltas == nil {
			c.report(RuleProtocol, "message_update has no preceding message_start")
			c.deltas = map[int64][]byte{}
		}
		if event := field("assistantMessageEvent").Raw; wire.TypeOf(event) == wire.TextDelta {
			block := gjson.Get(event, "contentIndex").Int()
			c.deltas[block] = wire.AppendText(c.deltas[block], wire.StringAt(event, "delta"))
		}
	case wire.TypeMessageEnd:
		if field("message.role").Str == wire.RoleAssistant {
			c.endMessage(field("message"))
		}
	case wire.TypeToolStart:
		c.tools[field("toolCallId").Str] = true
	case wire.TypeToolUpdate, wire.TypeToolEnd:
		if id := field("toolCallId").Str; !c.tools[id] {
			c.report(RuleProtocol, "%s refers to the tool call %.60q, which never started", typ, id)
			c.tools[id] = true
		}
	case "":
		c.report(RuleProtocol, "the record has no type")
	}
}

func (c *conversation) response(line string) {
	id, command, failure := normalize.GetCanonicalID(line), gjson.Get(line, "command").Str, gjson.Get(line, "error").Str
	switch {
	case c.pending[id] > 0:
		if c.pending[id]--; c.pending[id] == 0 {
			delete(c.pending, id)
		}
	case id != "" || failure == "": // pi cannot name the id of a line that it could not read
		c.report(RuleProtocol, "the response to %.40q with the id %.60q matches no command", command, id)
	}
	switch {
	case strings.HasPrefix(failure, "Unknown command"):
		c.report(RuleClient, "the client sent the command %.40q, which this pi does not know", command)
	case command == wire.CmdPrompt && strings.Contains(failure, "streamingBehavior"):
		c.report(RuleClient, "the client sent a prompt during a run without streamingBehavior, and pi refused it")
	}
}

func (c *conversation) endMessage(message gjson.Result) {
	stop := message.Get("stopReason").Str
	for i, block := range message.Get("content").Array() {
		// An interrupted message can be ahead of its deltas. In any other, a provider can
		// deliver the beginning or the end of a block without deltas.
		streamed, text := string(c.deltas[int64(i)]), wire.StringAt(block.Raw, "text")
		if stop != wire.StopAborted && stop != wire.StopError && !strings.HasPrefix(text, streamed) && !strings.HasSuffix(text, streamed) {
			c.report(RuleProtocol, "the deltas of content block %d concatenate to neither its text nor a prefix or suffix of it", i)
		}
	}
	c.deltas = nil
}
