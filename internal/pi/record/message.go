package record

import (
	"cmp"

	"github.com/pirig/pirig/wire"
)

// Roles that occur only in sessions, in addition to those in package wire.
const (
	RoleBash              = "bashExecution"
	RoleCustom            = "custom"
	RoleBranchSummary     = "branchSummary"
	RoleCompactionSummary = "compactionSummary"
)

// Types of content block.
const (
	BlockText     = "text"
	BlockThinking = "thinking"
	BlockToolCall = "toolCall"
)

// A Block is one element of a message's content.
type Block struct {
	Type              string     `json:"type"`
	Text              *wire.Text `json:"text,omitzero"`
	TextSignature     *wire.Text `json:"textSignature,omitzero"`
	Thinking          *wire.Text `json:"thinking,omitzero"`
	ThinkingSignature *wire.Text `json:"thinkingSignature,omitzero"`
	Redacted          bool       `json:"redacted,omitzero"`
	ID                *wire.Text `json:"id,omitzero"`
	Name              *wire.Text `json:"name,omitzero"`
	Arguments         wire.Raw   `json:"arguments,omitzero"`
	ArgumentsError    wire.Text  `json:"argumentsError,omitzero"`
	Namespace         wire.Text  `json:"namespace,omitzero"`
	ThoughtSignature  *wire.Text `json:"thoughtSignature,omitzero"`
	StreamingFields
}

// StreamingFields is pi's parser state for a block, which snapshots show until the block ends. Each API has its own.
type StreamingFields struct {
	PartialArgs *wire.Text `json:"partialArgs,omitzero"`
	StreamIndex *int       `json:"streamIndex,omitzero"`
	PartialJSON *wire.Text `json:"partialJson,omitzero"`
	Index       *int       `json:"index,omitzero"`
}

// EncodeContent returns content that is one text block, followed by images.
func EncodeContent(text string, images ...wire.Raw) wire.Raw {
	return Encode(append([]wire.Raw{Encode(Block{Type: BlockText, Text: new(wire.Text(text))})}, images...))
}

// UserMessage is a message with the role user.
type UserMessage struct {
	Role      string   `json:"role"`
	Content   wire.Raw `json:"content"`
	Timestamp int      `json:"timestamp"`
}

// AssistantMessage is a message with the role assistant.
type AssistantMessage struct {
	Role          string    `json:"role"`
	Content       []Block   `json:"content"`
	API           string    `json:"api"`
	Provider      string    `json:"provider"`
	Model         string    `json:"model"`
	Usage         wire.Raw  `json:"usage"`
	StopReason    string    `json:"stopReason"`
	Timestamp     int       `json:"timestamp"`
	ResponseID    string    `json:"responseId,omitzero"`
	RawStopReason string    `json:"rawStopReason,omitzero"`
	ErrorMessage  wire.Text `json:"errorMessage,omitzero"`
	DurationMs    *int      `json:"durationMs,omitzero"`
	ThinkingLevel string    `json:"thinkingLevel,omitzero"`
}

// ToolResult is the result or a partial result of a tool call.
type ToolResult struct {
	Content           wire.Raw `json:"content"`
	Details           wire.Raw `json:"details,omitzero"`
	StructuredContent wire.Raw `json:"structuredContent,omitzero"`
	IsError           bool     `json:"isError,omitzero"`
}

// EncodeTextResult returns a tool result that has text and empty details, as partial results and thrown errors do.
func EncodeTextResult(text string) wire.Raw {
	return Encode(ToolResult{Content: EncodeContent(text), Details: "{}"})
}

// BashOutput is the structuredContent of the bash tool's result.
type BashOutput struct {
	Output          wire.Text `json:"output"`
	Truncated       bool      `json:"truncated"`
	ExitCode        int       `json:"exit_code"`
	WallTimeSeconds int       `json:"wall_time_seconds"`
}

// BashResult is the data of the bash command.
type BashResult struct {
	Output         wire.Raw `json:"output"`
	ExitCode       wire.Raw `json:"exitCode,omitzero"`
	Cancelled      wire.Raw `json:"cancelled"`
	Truncated      wire.Raw `json:"truncated"`
	FullOutputPath wire.Raw `json:"fullOutputPath,omitzero"`
}

// BashMessage is a message with the role bashExecution.
type BashMessage struct {
	Role    string   `json:"role"`
	Command wire.Raw `json:"command,omitzero"`
	BashResult
	Timestamp          int      `json:"timestamp"`
	ExcludeFromContext wire.Raw `json:"excludeFromContext,omitzero"`
}

// SystemMessage is a message with the role system. It has only the sections that changed; null removes one.
type SystemMessage struct {
	Role       string     `json:"role"`
	Content    string     `json:"content"`
	Sections   wire.Raw   `json:"sections"`
	Timestamp  int        `json:"timestamp,omitzero"`
	ToolsAdded []wire.Raw `json:"toolsAdded,omitempty"`
}

// Usage is [wire.Usage] with the fields that are present only if the provider reported usage.
type Usage struct {
	Input       int  `json:"input"`
	Output      int  `json:"output"`
	CacheRead   int  `json:"cacheRead"`
	CacheWrite  int  `json:"cacheWrite"`
	Reasoning   *int `json:"reasoning,omitzero"`
	TotalTokens int  `json:"totalTokens"`
	Cost        struct {
		wire.Cost
		TotalFromProvider *bool `json:"totalFromProvider,omitzero"`
	} `json:"cost"`
	CacheWrite1h *int `json:"cacheWrite1h,omitzero"`
}

// UsageDetails has the fields of a usage that depend on the provider.
type UsageDetails struct {
	Reasoning    *int `json:"reasoning"`
	CacheWrite1h *int `json:"cacheWrite1h"`
	Cost         struct {
		TotalFromProvider bool `json:"totalFromProvider"`
	} `json:"cost"`
}

// NewUsage returns reported usage in the form of version. For nil it returns the zeros that pi starts with.
func NewUsage(reported *wire.Usage, details UsageDetails, version wire.Version) Usage {
	if reported == nil {
		return Usage{}
	}
	usage := Usage{
		Input: reported.Input, Output: reported.Output, CacheRead: reported.CacheRead, CacheWrite: reported.CacheWrite,
		Reasoning: details.Reasoning, CacheWrite1h: details.CacheWrite1h, TotalTokens: reported.TotalTokens,
	}
	usage.Cost.Cost, usage.Cost.TotalFromProvider = reported.Cost, IncludeIf(version.Has(wire.CostSource), details.Cost.TotalFromProvider)
	return usage
}

// AddUsage returns the sum of two usages. Either may be nil.
func AddUsage(a, b *wire.Usage) *wire.Usage {
	if a == nil || b == nil {
		return cmp.Or(a, b)
	}
	return &wire.Usage{
		Input: a.Input + b.Input, Output: a.Output + b.Output, CacheRead: a.CacheRead + b.CacheRead, CacheWrite: a.CacheWrite + b.CacheWrite,
		TotalTokens: a.TotalTokens + b.TotalTokens,
		Cost: wire.Cost{
			Input: a.Cost.Input + b.Cost.Input, Output: a.Cost.Output + b.Cost.Output, CacheRead: a.Cost.CacheRead + b.Cost.CacheRead,
			CacheWrite: a.Cost.CacheWrite + b.Cost.CacheWrite, Total: a.Cost.Total + b.Cost.Total,
		},
	}
}
