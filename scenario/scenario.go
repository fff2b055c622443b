// Package scenario reads conversations that are described rather than recorded.
//
// A scenario says what the model answers. The fake pi renders it as pi's records,
// and a scripted model serves it to real pi, so both can play the same file.
//
//	turns:
//	  - when: list .* files
//	    replies:
//	      - say: Running.
//	        tools:
//	          - {name: bash, args: {command: ls}, result: "a.txt\n"}
//	      - say: There is one file.
package scenario

import "github.com/pirig/pirig/wire"

// Format is the version of the file format that this package reads.
const Format = 1

// A Scenario is a conversation, and the pi that it takes place in.
type Scenario struct {
	Schema    string               `json:"$schema,omitzero" jsonschema:"For editors; ignored."`
	Format    int                  `json:"pirig,omitzero" jsonschema:"The format version. Default: 1."`
	Models    []Model              `json:"models,omitzero" jsonschema:"The available models; the first is selected. Default: lab/thinker and lab/basic."`
	Settings  Settings             `json:"settings,omitzero" jsonschema:"pi's settings, under pi's own names."`
	Commands  []Command            `json:"commands,omitzero" jsonschema:"Slash commands, as an extension would register them."`
	Turns     []Turn               `json:"turns,omitzero" jsonschema:"The model's responses: one turn for each user message."`
	Summary   *Reply               `json:"summary,omitzero" jsonschema:"The model's response when pi compacts."`
	Responses map[string]Responses `json:"responses,omitzero" jsonschema:"Changes to the fake's responses, by command name: one entry or a list."`
	Faults    []string             `json:"faults,omitzero" jsonschema:"Faults to inject, as with --fault."`

	ContinueOnResume bool `json:"continueOnResume,omitzero" jsonschema:"A process that opens an existing session skips the turns which that session has used."`

	// Path is the file that it came from, for messages.
	Path string `json:"-"`
}

// A Turn is the model's side of everything that one user message leads to.
type Turn struct {
	When     Pattern   `json:"when,omitzero" jsonschema:"A regular expression (RE2) that must match a part of the prompt. A group (?P<name>...) replaces ${name} in the turn's strings."`
	Repeat   bool      `json:"repeat,omitzero" jsonschema:"The turn can be selected any number of times."`
	Faults   []string  `json:"faults,omitzero" jsonschema:"Faults to inject each time this turn is selected."`
	Messages []Message `json:"messages,omitzero" jsonschema:"Custom messages that follow the user message, if that starts a run."`
	Replies  []Reply   `json:"replies" jsonschema:"One for each model response. If pi sends more requests, the last is repeated without its tools."`

	// Line is where the turn stands in its file.
	Line int `json:"-"`
}

// A Reply is one response of the model.
type Reply struct {
	Think            Deltas   `json:"think,omitzero" jsonschema:"Reasoning. A list sets the deltas; a string is split after each space."`
	RedactedThinking bool     `json:"redactedThinking,omitzero" jsonschema:"The response starts with encrypted reasoning, on the Anthropic and Responses APIs."`
	Say              Deltas   `json:"say,omitzero" jsonschema:"The text, split into deltas like think."`
	NoDeltas         bool     `json:"noDeltas,omitzero" jsonschema:"The text of say arrives only in text_end, with no text_delta."`
	Tools            []Tool   `json:"tools,omitzero" jsonschema:"Tool calls."`
	Hold             bool     `json:"hold,omitzero" jsonschema:"The response stays open after its text until the client acts."`
	Breakpoint       string   `json:"breakpoint,omitzero" jsonschema:"The name of a breakpoint after the text. pi pauses there until the test resumes it."`
	Stop             string   `json:"stop,omitzero" jsonschema:"length: the output limit was reached. cut: the stream is interrupted, and pi retries. refusal: the provider stops the response on safety grounds."`
	Error            *Error   `json:"error,omitzero" jsonschema:"The request fails, and pi retries, compacts or ends the turn. No other key except hold is allowed with it."`
	Usage            *Usage   `json:"usage,omitzero" jsonschema:"Token counts. Default: 100 in, 10 out."`
	Emit             []Object `json:"emit,omitzero" jsonschema:"Records that the fake writes unchanged after this reply's message_end."`
}

// Values of [Reply.Stop].
const (
	StopLength  = "length"
	StopCut     = "cut"
	StopRefusal = "refusal"
)

// An Error is an HTTP error from the provider.
type Error struct {
	Status  int    `json:"status" jsonschema:"The HTTP status, 400 to 599."`
	Message string `json:"message" jsonschema:"The provider's message."`
}

// Usage counts the tokens of one response.
type Usage struct {
	Input     int `json:"input,omitzero" jsonschema:"Tokens read, not counting cacheRead."`
	Output    int `json:"output,omitzero" jsonschema:"Tokens written."`
	CacheRead int `json:"cacheRead,omitzero" jsonschema:"Tokens read from the provider's cache."`
}

// A Tool is one call of a tool. Real pi runs it; the fake reports what stands here.
type Tool struct {
	ID         string      `json:"id,omitzero" jsonschema:"The call's id. Default: numbered through the process in the format of the model's API, such as call_1 or toolu_1."`
	Name       string      `json:"name" jsonschema:"The tool's name."`
	Args       Object      `json:"args,omitzero" jsonschema:"The arguments."`
	RawArgs    wire.Text   `json:"rawArgs,omitzero" jsonschema:"The arguments as the model streams them, instead of args. They need not be valid JSON."`
	Dialog     *Dialog     `json:"dialog,omitzero" jsonschema:"A dialog that an extension shows before the tool runs."`
	Calls      NestedCalls `json:"calls,omitzero" jsonschema:"Calls that this tool makes, one after another, as codemode does for MCP tools. From pi 0.99."`
	Updates    []wire.Text `json:"updates,omitzero" jsonschema:"Partial results. Default for bash: the result, as pi streams it."`
	Hold       bool        `json:"hold,omitzero" jsonschema:"On the fake, the tool keeps running until the client acts."`
	Breakpoint string      `json:"breakpoint,omitzero" jsonschema:"The name of a breakpoint while the tool runs. pi pauses there until the test resumes it."`
	Result     wire.Text   `json:"result,omitzero" jsonschema:"The text that the fake reports."`
	Details    Object      `json:"details,omitzero" jsonschema:"The details that the fake reports."`
	IsError    bool        `json:"isError,omitzero" jsonschema:"The fake reports a failure."`
	Bridge     bool        `json:"bridge,omitzero" jsonschema:"The fake makes the call through pirig's MCP bridge and reports its result."`
	Execute    bool        `json:"execute,omitzero" jsonschema:"On the real-pi backend, pi runs the tool and reports its own result. The fake ignores this key."`
}

// NestedCalls are the calls that a tool makes. pi assigns their ids, so they have neither id nor rawArgs.
type NestedCalls []Tool

// A Dialog is a question that an extension puts to the client.
type Dialog struct {
	Method  string   `json:"method" jsonschema:"select, confirm, input or editor."`
	Title   string   `json:"title,omitzero" jsonschema:"The question."`
	Message string   `json:"message,omitzero" jsonschema:"The message of confirm, the placeholder of input, or the prefill of editor."`
	Options []string `json:"options,omitzero" jsonschema:"The choices of select."`
	Timeout int      `json:"timeout,omitzero" jsonschema:"Milliseconds after which pi stops waiting. Not for editor."`

	Rejected *Rejection `json:"rejected,omitzero" jsonschema:"If the response is false or cancelled, or the dialog times out, the tool or the command does not run. Default: it runs regardless."`
}

// A Rejection is the outcome of a tool call or a command whose dialog was not accepted.
type Rejection struct {
	Result  wire.Text `json:"result,omitzero" jsonschema:"A tool's result, by default pi's own text. A command shows it as a notice."`
	IsError *bool     `json:"isError,omitzero" jsonschema:"The tool's result is a failure. Default: true, as always in real pi."`
}

// A Command is a slash command. Its keys take effect in the order of the fields.
type Command struct {
	Name        string    `json:"name" jsonschema:"The name, without the slash."`
	Description string    `json:"description,omitzero" jsonschema:"Its description in get_commands."`
	Dialog      *Dialog   `json:"dialog,omitzero" jsonschema:"A dialog that is shown before the prompt's ack."`
	Notify      string    `json:"notify,omitzero" jsonschema:"A notice to show."`
	Messages    []Message `json:"messages,omitzero" jsonschema:"Custom messages to send. During a run they are delivered like a steer."`
	Prompt      string    `json:"prompt,omitzero" jsonschema:"A user message that the command sends, which starts a run."`
}

// A Message is a message with the role custom, as an extension sends it.
type Message struct {
	CustomType string    `json:"customType" jsonschema:"The extension's name for this kind of message."`
	Content    wire.Text `json:"content,omitzero" jsonschema:"The text."`
	Display    *bool     `json:"display,omitzero" jsonschema:"Clients show the message. Default: true."`
	Details    Object    `json:"details,omitzero" jsonschema:"Data for the client."`
}

// A Model is one entry of pi's list of models.
type Model struct {
	Provider      string `json:"provider,omitzero" jsonschema:"Default: lab."`
	ID            string `json:"id" jsonschema:"The model's id."`
	Name          string `json:"name,omitzero" jsonschema:"Default: the id."`
	API           string `json:"api,omitzero" jsonschema:"openai-completions, anthropic-messages, openai-responses, openai-codex-responses or google-generative-ai. Default: the API of a built-in provider, or else openai-completions."`
	Reasoning     bool   `json:"reasoning,omitzero" jsonschema:"The model has thinking levels."`
	Images        bool   `json:"images,omitzero" jsonschema:"The model accepts images."`
	ContextWindow int    `json:"contextWindow,omitzero" jsonschema:"Default: 128000."`
	MaxTokens     int    `json:"maxTokens,omitzero" jsonschema:"Default: 4096."`
	Cost          Price  `json:"cost,omitzero" jsonschema:"US dollars for a million tokens."`
}

// A Price is in US dollars for a million tokens.
type Price struct {
	Input      float64 `json:"input" jsonschema:"The price of input tokens."`
	Output     float64 `json:"output" jsonschema:"The price of output tokens."`
	CacheRead  float64 `json:"cacheRead" jsonschema:"The price of tokens read from the cache."`
	CacheWrite float64 `json:"cacheWrite" jsonschema:"The price of tokens written to the cache."`
}

// Settings has the keys of pi's settings.json that change the wire.
type Settings struct {
	ThinkingLevel string     `json:"defaultThinkingLevel,omitzero" jsonschema:"Default: medium."`
	SteeringMode  string     `json:"steeringMode,omitzero" jsonschema:"one-at-a-time (the default) or all."`
	FollowUpMode  string     `json:"followUpMode,omitzero" jsonschema:"one-at-a-time (the default) or all."`
	Retry         Retry      `json:"retry,omitzero" jsonschema:"Automatic retries."`
	Compaction    Compaction `json:"compaction,omitzero" jsonschema:"Automatic compaction."`
}

// Retry configures pi's automatic retries.
type Retry struct {
	Enabled     *bool `json:"enabled,omitzero" jsonschema:"Default: true."`
	MaxRetries  *int  `json:"maxRetries,omitzero" jsonschema:"Default: 3."`
	BaseDelayMs *int  `json:"baseDelayMs,omitzero" jsonschema:"The delay before the first retry, which doubles for each further one. Default: 10; real pi's default is 2000."`
}

// Compaction configures pi's automatic compaction.
type Compaction struct {
	Enabled          *bool `json:"enabled,omitzero" jsonschema:"Default: true."`
	ReserveTokens    *int  `json:"reserveTokens,omitzero" jsonschema:"pi compacts when fewer tokens than this remain in the context window. Default: 16384."`
	KeepRecentTokens *int  `json:"keepRecentTokens,omitzero" jsonschema:"The number of recent tokens that a compaction keeps. Default: 20000."`
}
