package recorder

import (
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/pirig/pirig/internal/pi/record"
	"github.com/pirig/pirig/transcript"
	"github.com/pirig/pirig/wire"
)

// A command is one that pi's output shows it to have read.
type command struct {
	ID                wire.Raw   `json:"id,omitzero"`
	Type              string     `json:"type"`
	Message           *wire.Text `json:"message,omitzero"`
	Images            []wire.Raw `json:"images,omitzero"`
	StreamingBehavior string     `json:"streamingBehavior,omitzero"`
	Provider          wire.Raw   `json:"provider,omitzero"`
	ModelID           wire.Raw   `json:"modelId,omitzero"`
	Level             wire.Raw   `json:"level,omitzero"`
	Name              wire.Raw   `json:"name,omitzero"`
	Cancelled         bool       `json:"cancelled,omitzero"`
}

// A stdoutLog is pi's stdout, and the commands that go before each of its lines.
type stdoutLog struct {
	lines  []transcript.Entry
	before map[int][]*command
	last   map[string]int // by type, the latest line since the last response to other than a query

	waiting *command // an accepted prompt whose text has not come yet
	stopped int      // the first line of this turn that shows an abort, or -1
}

// addCommands puts the client's side into a log.
func (im *importer) addCommands(lines []transcript.Entry) []transcript.Entry {
	if !slices.ContainsFunc(lines, func(e transcript.Entry) bool { return answered(e.Data) == wire.CmdPrompt }) {
		lines = addAcks(lines, im.version)
	}
	l := &stdoutLog{lines: lines, before: map[int][]*command{}, last: map[string]int{}, stopped: -1}
	for i, e := range lines {
		if wire.IsRecord(e.Data) {
			l.read(i, e.Data)
		}
	}
	entries := make([]transcript.Entry, 0, len(lines)+len(l.before))
	unknown, dialogs, tracker := 0, 0, record.RunTracker{}
	for i, e := range lines {
		for _, c := range l.before[i] {
			entries = append(entries, transcript.Entry{At: e.At, Kind: transcript.In, Data: string(record.Encode(c)), Line: e.Line})
			switch {
			case c.Type == wire.CmdUIResponse:
				dialogs++
			case c.Message != nil && *c.Message == transcript.Secret:
				unknown++
			}
			if tracker.IsActive() && c.Type != wire.CmdUIResponse && !wire.IsQuery(c.Type) {
				im.note("%s:%d: the client must send %.40q during the run of prompt %d; the fake waits for it", im.path, e.Line, c.Type, im.Prompts)
			}
			if c.Type == wire.CmdPrompt {
				im.Prompts++
			}
		}
		tracker.ApplyRecord(e.Data)
		entries = append(entries, e)
	}
	if im.Prompts == 0 {
		im.note("the input has no prompt, so the fake reports any prompt as a mismatch")
	}
	if unknown > 0 {
		im.note("prompts whose text is not in the log, and which match any text: %d", unknown)
	}
	if dialogs > 0 {
		im.note("dialogs whose response is not in the log, and is written as cancelled: %d", dialogs)
	}
	return entries
}

// answered returns the command that a record is the response to, or "".
func answered(line string) string {
	if wire.TypeOf(line) != wire.TypeResponse {
		return ""
	}
	return gjson.Get(line, "command").Str
}

// encodeAck returns the response to a command whose id is a line number.
func encodeAck(line int, name, disposition string, v wire.Version) string {
	c := record.ParseCommand(string(record.Encode(command{ID: record.Encode(strconv.Itoa(line)), Type: name})))
	if disposition == "" {
		return c.EncodeResponse("", nil)
	}
	return c.EncodeAck(v, disposition)
}

// addAcks adds the ack that --mode rpc sends to each run that begins with a user message.
// A first run without one gets a user message that matches any prompt, so that a client can start it.
func addAcks(lines []transcript.Entry, v wire.Version) (output []transcript.Entry) {
	runIndex, hasPrompt := -1, false // runIndex is where in output a run began that has no user or assistant message yet
	var tracker record.RunTracker
	for _, e := range lines {
		withData := func(entry transcript.Entry, data string) transcript.Entry {
			entry.Data = data
			return entry
		}
		role := ""
		if wire.TypeOf(e.Data) == wire.TypeMessageStart {
			role = record.GetRole(e.Data)
		} else if wire.TypeOf(e.Data) == wire.TypeAgentStart && (!tracker.Unsettled || !v.Has(wire.AgentSettled)) {
			runIndex = len(output)
		}
		if runIndex >= 0 && role == wire.RoleAssistant && !hasPrompt {
			role = wire.RoleUser
			event := record.MessageEvent{Message: record.Encode(record.UserMessage{Role: role, Content: record.EncodeContent(transcript.Secret)})}
			output = append(output, withData(e, record.EncodeEvent(wire.TypeMessageStart, event)), withData(e, record.EncodeEvent(wire.TypeMessageEnd, event)))
		}
		if runIndex >= 0 && role == wire.RoleUser {
			start := output[runIndex]
			output, hasPrompt = slices.Insert(output, runIndex, withData(start, encodeAck(start.Line, wire.CmdPrompt, record.Started, v))), true
		}
		if role == wire.RoleUser || role == wire.RoleAssistant {
			runIndex = -1
		}
		tracker.ApplyRecord(e.Data)
		output = append(output, e)
	}
	return output
}

func (l *stdoutLog) read(i int, line string) {
	typ := wire.TypeOf(line)
	switch {
	case typ == wire.TypeResponse:
		l.addCommand(i, line)
	case typ == wire.TypeMessageEnd && l.waiting != nil && record.GetRole(line) == wire.RoleUser:
		l.waiting.setContent(record.ParseMessage(record.GetRaw(line, "message")))
		l.waiting = nil
	case record.IsDialog(line):
		l.before[i+1] = append(l.before[i+1], &command{ID: record.GetRaw(line, "id"), Type: wire.CmdUIResponse, Cancelled: true})
	case l.stopped < 0 && showsAbort(typ, line):
		l.stopped = i
	}
	if _, seen := l.last[typ]; !seen || typ != wire.TypeUIRequest && typ != wire.TypeBashUpdate { // of those, the first counts
		l.last[typ] = i
	}
}

func showsAbort(typ, line string) bool {
	switch typ {
	case wire.TypeMessageEnd:
		return gjson.Get(line, "message.stopReason").Str == wire.StopAborted
	case wire.TypeToolEnd:
		return gjson.Get(line, "isError").Bool() && strings.HasSuffix(gjson.Get(line, "result.content.0.text").Str, " aborted")
	case wire.TypeRetryEnd:
		return gjson.Get(line, "finalError").Str == "Retry cancelled"
	case wire.TypeCompactionEnd:
		return gjson.Get(line, "aborted").Bool()
	}
	return false
}

// addCommand adds the command that the response at line i answers, before the first record that it caused.
func (l *stdoutLog) addCommand(i int, response string) {
	c := &command{ID: record.GetRaw(response, "id"), Type: answered(response)}
	success := gjson.Get(response, "success").Bool()
	// caused moves the command before the latest record of a type, and returns that record.
	caused := func(typ string) string {
		at, ok := l.last[typ]
		if !ok || !success {
			return ""
		}
		i = at
		return l.lines[at].Data
	}
	switch c.Type {
	case "", "parse":
		return
	case wire.CmdPrompt, wire.CmdSteer, wire.CmdFollowUp:
		c.Message = new(wire.Text(transcript.Secret))
		if at, ok := l.last[wire.TypeQueueUpdate]; ok && at == i-1 && success {
			c.setQueued(caused(wire.TypeQueueUpdate))
		} else if success && c.Type == wire.CmdPrompt {
			l.waiting, l.stopped = c, -1
			for i > 0 && wire.TypeOf(l.lines[i-1].Data) == wire.TypeUIRequest {
				i--
			}
		}
	case wire.CmdAbort, wire.CmdAbortRetry:
		if l.stopped >= 0 {
			// The open blocks of a message end because of the abort, too.
			for i, l.stopped = l.stopped, -1; i > 0 && isBlockEnd(l.lines[i-1].Data); {
				i--
			}
		}
	case wire.CmdSetModel:
		c.Provider, c.ModelID = record.GetRaw(response, "data.provider"), record.GetRaw(response, "data.id")
		caused(wire.TypeThinkingLevelChanged)
	case wire.CmdSetThinkingLevel:
		c.Level = record.GetRaw(caused(wire.TypeThinkingLevelChanged), "level")
	case wire.CmdSetSessionName:
		c.Name = record.GetRaw(caused(wire.TypeSessionInfoChanged), "name")
	case wire.CmdCycleModel, wire.CmdCycleThinkingLevel:
		caused(wire.TypeThinkingLevelChanged)
	case wire.CmdCompact:
		success = true // a failed compaction has its events too
		caused(wire.TypeCompactionStart)
	case wire.CmdBash:
		caused(wire.TypeBashUpdate)
	}
	l.before[i] = append(l.before[i], c)
	if !wire.IsQuery(c.Type) {
		clear(l.last)
	}
}

func isBlockEnd(line string) bool {
	kind := wire.KindOf(line)
	return kind == wire.TextEnd || kind == wire.ThinkingEnd || kind == wire.ToolCallEnd
}

// setQueued takes the text from the queue_update that announced it.
func (c *command) setQueued(update string) {
	queue := "steering"
	if c.Type == wire.CmdFollowUp || c.Type == wire.CmdPrompt && gjson.Get(update, "steering.#").Int() == 0 {
		queue = "followUp"
	}
	if texts := gjson.Get(update, queue).Array(); len(texts) > 0 {
		*c.Message = wire.Text(wire.Unquote(texts[len(texts)-1].Raw))
	}
	if c.Type == wire.CmdPrompt {
		c.StreamingBehavior = strings.TrimSuffix(queue, "ing")
	}
}

// setContent takes the text and the images from a user message.
func (c *command) setContent(message *record.Message) {
	*c.Message = wire.Text(message.GetText())
	for _, image := range message.GetBlocks("image") {
		c.Images = append(c.Images, wire.Raw(image.Raw))
	}
}
