package provider

import (
	"fmt"

	"github.com/pirig/pirig/scenario"
	"github.com/pirig/pirig/wire"
)

// A Stream is the body of a successful HTTP response: server-sent events.
type Stream struct {
	Start  string // sent with the headers
	Chunks []Chunk
	End    string // empty if the response is truncated
	// ResetsConnection means that the server closes the connection without ending the body.
	ResetsConnection bool
}

// A Chunk is the part of a [Stream] that makes pi emit the next deltas.
type Chunk struct {
	Data       string
	DeltaCount int // the number of deltas that pi has emitted after this chunk
}

// Encode returns the stream that real pi turns into m.
func (p Provider) Encode(m *Message) Stream {
	e := &encoder{Message: m}
	p.encodeStart(e)
	stream := Stream{Start: e.takeData(), ResetsConnection: m.response.Stop == scenario.StopCut && p.resetsConnection(m.Version)}
	for i, delta := range m.Deltas {
		if !p.IsDeferred(delta.Kind, delta.Text) {
			p.encodeDelta(e, delta)
			stream.Chunks = append(stream.Chunks, Chunk{e.takeData(), i + 1})
		}
	}
	if m.response.Stop != scenario.StopCut {
		p.encodeEnd(e)
		stream.End = e.takeData()
	}
	return stream
}

// An encoder collects the server-sent events of one message.
type encoder struct {
	*Message
	data       []byte
	eventCount int
}

// writeData writes an event that has no name.
func (e *encoder) writeData(format string, args ...any) {
	e.data = append(fmt.Appendf(append(e.data, "data: "...), format, args...), "\n\n"...)
	e.eventCount++
}

// writeEvent writes a named event. Its data is an object with the name as its type, followed by the members in format.
func (e *encoder) writeEvent(name, format string, args ...any) {
	e.data = fmt.Appendf(e.data, "event: %s\n", name)
	if format != "" {
		format = "," + format
	}
	e.writeData(`{"type":"`+name+`"`+format+"}", args...)
}

func (e *encoder) takeData() string {
	data := string(e.data)
	e.data = e.data[:0]
	return data
}

// quote abbreviates [wire.Quote] in the JSON templates of this package.
func quote(text string) string { return wire.Quote(text) }
