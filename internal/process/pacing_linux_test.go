package process

import (
	"io"
	"os"
	"testing"
)

func TestWaitForReadStopsWaitingForAClientUntilItHasCaughtUp(t *testing.T) {
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer reader.Close()
	defer writer.Close()
	p := &Process{Stdout: writer}
	p.WriteLine("unread")
	p.WaitForRead()
	if !p.isClientBehind {
		t.Fatal("WaitForRead returned before its timeout, although stdout has unread data")
	}
	if _, err := io.ReadFull(reader, make([]byte, len("unread\n"))); err != nil {
		t.Fatal(err)
	}
	p.WaitForRead()
	if p.isClientBehind {
		t.Error("isClientBehind is still set after the client has read everything")
	}
}
