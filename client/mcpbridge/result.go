package mcpbridge

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/pirig/pirig/internal/bridgewire"
	"github.com/pirig/pirig/wire"
)

// maxResultTextBytes limits the text of a result that the model receives. It is the limit of pi's own MCP client.
const maxResultTextBytes = 20 << 10

var textMIMEType = regexp.MustCompile(`(?i)^(text/[^;]*|application/json|[^;]*\+(json|xml))\s*(;|$)`)

// convertResult converts a server's result to pi's format.
func (b *Bridge) convertResult(label string, result *mcp.CallToolResult) bridgewire.Reply {
	var converted bridgewire.Result
	for _, content := range result.Content {
		converted.Content = append(converted.Content, b.convertContent(content))
	}
	if result.StructuredContent != nil {
		converted.Details.StructuredContent = wire.Raw(encode(result.StructuredContent))
		if len(converted.Content) == 0 {
			converted.Content = append(converted.Content, bridgewire.Text(string(converted.Details.StructuredContent)))
		}
	}
	converted.Content = b.truncateText(converted.Content)
	if result.IsError {
		message := "the tool failed"
		if len(converted.Content) > 0 && converted.Content[0].Text != nil {
			message = cmp.Or(*converted.Content[0].Text, message)
			converted.Content = converted.Content[1:]
		}
		converted.Content = append(bridgewire.Failure(label, message).Result.Content, converted.Content...)
	}
	return bridgewire.Reply{Result: &converted, IsError: result.IsError}
}

// convertContent passes text and images through, and describes other content without its binary data.
func (b *Bridge) convertContent(content mcp.Content) bridgewire.Block {
	var description string
	switch c := content.(type) {
	case *mcp.TextContent:
		return bridgewire.Text(c.Text)
	case *mcp.ImageContent:
		return bridgewire.Image(c.MIMEType, c.Data)
	case *mcp.AudioContent:
		description = fmt.Sprintf("audio (%s, %d bytes)", c.MIMEType, len(c.Data))
	case *mcp.EmbeddedResource:
		switch r := cmp.Or(c.Resource, &mcp.ResourceContents{}); {
		case r.Blob == nil || textMIMEType.MatchString(r.MIMEType):
			description = "resource " + r.URI + "\n" + r.Text + strings.ToValidUTF8(string(r.Blob), "\uFFFD")
		case strings.HasPrefix(r.MIMEType, "image/"):
			return bridgewire.Image(r.MIMEType, r.Blob)
		default:
			description = fmt.Sprintf("resource %s (%s, %d bytes) %s", r.URI, cmp.Or(r.MIMEType, "binary"), len(r.Blob), b.saveOutput("resource-*.bin", r.Blob))
		}
	default:
		description = encode(c)
	}
	return bridgewire.Text("[non-text MCP content] " + strings.TrimSuffix(description, "\n"))
}

// truncateText replaces text blocks that together exceed [maxResultTextBytes] with
// one block that has their beginning, their end and the path of the complete text.
func (b *Bridge) truncateText(blocks []bridgewire.Block) []bridgewire.Block {
	var texts []string
	for _, block := range blocks {
		if block.Text != nil {
			texts = append(texts, *block.Text)
		}
	}
	text := strings.Join(texts, "\n")
	if len(text) <= maxResultTextBytes {
		return blocks
	}
	head := strings.ToValidUTF8(text[:maxResultTextBytes/2], "")
	tail := strings.ToValidUTF8(text[len(text)-maxResultTextBytes/2:], "")
	truncated := fmt.Sprintf("%s\n[%d bytes truncated]\n%s\n\n[The complete output %s]",
		head, len(text)-len(head)-len(tail), tail, b.saveOutput("output-*.txt", []byte(text)))
	images := slices.DeleteFunc(blocks, func(block bridgewire.Block) bool { return block.Text != nil })
	return slices.Insert(images, 0, bridgewire.Text(truncated))
}

// saveOutput writes data to a new file in the bridge's directory, and returns a phrase for the model with the outcome.
func (b *Bridge) saveOutput(namePattern string, data []byte) string {
	file, err := os.CreateTemp(b.dir, namePattern)
	if err == nil {
		_, err = file.Write(data)
		err = errors.Join(err, file.Close())
	}
	if err != nil {
		return "could not be saved: " + err.Error()
	}
	return "is saved in " + file.Name()
}
