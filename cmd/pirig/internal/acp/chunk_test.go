package acp

import (
	"bytes"
	"io"
	"testing"

	sdk "github.com/coder/acp-go-sdk"
)

func TestTextChunksAreWrittenAsTheSDKWritesThem(t *testing.T) {
	var expected, actual bytes.Buffer
	input, inputWriter := io.Pipe()
	defer inputWriter.Close()
	plain, buffered := sdk.NewAgentSideConnection(&agent{}, &expected, input), newLine(input, &actual, nil)
	a := &agent{line: buffered, conn: sdk.NewAgentSideConnection(&agent{}, buffered, input)}
	annotated := sdk.TextBlock("annotated")
	annotated.Text.Annotations = &sdk.Annotations{Priority: new(0.5)}
	blocks := []sdk.ContentBlock{sdk.ImageBlock("AAAA", "image/png"), annotated}
	for _, text := range []string{"plain", "\"\\\n\x00", "<&>\u2028é😀", "lone \xed\xa0\xbd", string(bytes.Repeat([]byte("x"), 2*chunkBufferSize)), "last"} {
		blocks = append(blocks, sdk.TextBlock(text))
	}
	for _, sessionID := range []sdk.SessionId{"one", `"two"`} {
		for _, messageID := range []sdk.MessageId{"message-1", "message-<2>"} {
			for _, newUpdate := range []chunkKind{agentChunk, thoughtChunk} {
				for _, block := range blocks {
					update := newUpdate(&messageID, block)
					if err := plain.SessionUpdate(t.Context(), sdk.SessionNotification{SessionId: sessionID, Update: update}); err != nil {
						t.Fatal(err)
					}
					(&session{agent: a, id: sessionID}).send(update)
				}
			}
		}
	}
	for buffered.pendingResponses.Load() > 0 {
		<-buffered.responseWritten
	}
	expectedLines := bytes.Split(expected.Bytes(), []byte("\n"))
	for i, actualLine := range bytes.Split(actual.Bytes(), []byte("\n")) {
		if !bytes.Equal(actualLine, expectedLines[i]) {
			t.Fatalf("line %d is\n%.300s\nexpected\n%.300s", i+1, actualLine, expectedLines[i])
		}
	}
}
