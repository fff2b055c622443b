package acp

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"strings"
	"unicode/utf8"

	sdk "github.com/coder/acp-go-sdk"
	"github.com/tidwall/gjson"

	"github.com/pirig/pirig/client"
)

// These keep every message below the 10 MiB that a client on the Go SDK reads,
// even if each character has to be escaped.
const (
	maxTextBytes  = 512 << 10
	maxImageBytes = 3 << 20
)

// convertPrompt makes one message for pi of a prompt's blocks.
func convertPrompt(blocks []sdk.ContentBlock) (m client.Message, err error) {
	var texts []string
	image := func(data, mimeType string) {
		decoded, decodeErr := base64.StdEncoding.DecodeString(data)
		if decodeErr != nil || len(decoded) == 0 {
			err = newInvalidParamsError(kindPrompt, "the data of image %d is not a file in base64", len(m.Images)+1)
		}
		m.Images = append(m.Images, client.Image{MIMEType: mimeType, Data: decoded})
	}
	for _, b := range blocks {
		switch {
		case b.Text != nil:
			texts = append(texts, b.Text.Text)
		case b.Image != nil:
			image(b.Image.Data, b.Image.MimeType)
		case b.Audio != nil:
			texts = append(texts, fmt.Sprintf("[audio (%s) was attached, which pi cannot take]", b.Audio.MimeType))
		case b.ResourceLink != nil:
			texts = append(texts, fmt.Sprintf("[%s](%s)", b.ResourceLink.Name, b.ResourceLink.Uri))
		case b.Resource != nil && b.Resource.Resource.TextResourceContents != nil:
			r := b.Resource.Resource.TextResourceContents
			texts = append(texts, fmt.Sprintf("<resource uri=%q>\n%s\n</resource>", r.Uri, r.Text))
		case b.Resource != nil && b.Resource.Resource.BlobResourceContents != nil:
			r := b.Resource.Resource.BlobResourceContents
			if mimeType := *cmp.Or(r.MimeType, new("binary")); strings.HasPrefix(mimeType, "image/") {
				image(r.Blob, mimeType)
			} else {
				texts = append(texts, fmt.Sprintf("[%s (%s) was attached, which pi cannot take]", r.Uri, mimeType))
			}
		default:
			return m, newInvalidParamsError(kindPrompt, "a block of the prompt is not text, an image, audio, a resource or a link to one")
		}
	}
	if m.Text = strings.Join(texts, "\n\n"); strings.TrimSpace(m.Text) == "" && len(m.Images) == 0 {
		return m, newInvalidParamsError(kindPrompt, "the prompt is empty: give text or an image")
	}
	return m, err
}

// convertPiContent returns the text and the images of pi's content, which is a string or a list of blocks.
func convertPiContent(content gjson.Result) (blocks []sdk.ContentBlock) {
	if content.Type == gjson.String {
		return []sdk.ContentBlock{sdk.TextBlock(content.Str)}
	}
	remaining := maxImageBytes
	for _, b := range content.Array() {
		switch b.Get("type").Str {
		case "text":
			blocks = append(blocks, sdk.TextBlock(b.Get("text").Str))
		case "image":
			if data := b.Get("data").Str; len(data) <= remaining {
				remaining -= len(data)
				blocks = append(blocks, sdk.ImageBlock(data, b.Get("mimeType").Str))
			} else {
				blocks = append(blocks, sdk.TextBlock("[an image that is too large to show]"))
			}
		}
	}
	return blocks
}

// cut splits text before the first character that does not fit in size bytes.
func cut(text string, size int) (head, rest string) {
	if len(text) <= size {
		return text, ""
	}
	for back := 1; back < utf8.UTFMax && size > 0 && !utf8.RuneStart(text[size]); back++ {
		size--
	}
	return text[:size], text[size:]
}

// truncateText shortens text that is only shown, and says so.
func truncateText(text string, size int) string {
	head, rest := cut(text, size)
	if rest == "" {
		return head
	}
	return fmt.Sprintf("%s\n[%d more bytes are not shown]", head, len(rest))
}

// A chunkKind makes an update from a chunk of a message.
type chunkKind func(id *sdk.MessageId, b sdk.ContentBlock) sdk.SessionUpdate

func userChunk(id *sdk.MessageId, b sdk.ContentBlock) sdk.SessionUpdate {
	return sdk.SessionUpdate{UserMessageChunk: &sdk.SessionUpdateUserMessageChunk{MessageId: id, Content: b}}
}

func agentChunk(id *sdk.MessageId, b sdk.ContentBlock) sdk.SessionUpdate {
	return sdk.SessionUpdate{AgentMessageChunk: &sdk.SessionUpdateAgentMessageChunk{MessageId: id, Content: b}}
}

func thoughtChunk(id *sdk.MessageId, b sdk.ContentBlock) sdk.SessionUpdate {
	return sdk.SessionUpdate{AgentThoughtChunk: &sdk.SessionUpdateAgentThoughtChunk{MessageId: new(*id + "-thought"), Content: b}}
}

// sendChunks sends the blocks of a message, and a long text in several chunks.
func sendChunks(send func(sdk.SessionUpdate), kind chunkKind, message string, blocks ...sdk.ContentBlock) {
	id := new(sdk.MessageId(message))
	for _, b := range blocks {
		if b.Text == nil {
			send(kind(id, b))
			continue
		}
		for rest := b.Text.Text; rest != ""; {
			var chunk string
			chunk, rest = cut(rest, maxTextBytes)
			send(kind(id, sdk.TextBlock(chunk)))
		}
	}
}
