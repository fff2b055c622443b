// Package stamp is the fake's one source of times, ids and random choices.
package stamp

import (
	"encoding/binary"
	"encoding/hex"
	"math/rand/v2"
	"time"
)

// A Source gives real times, or with a seed the same ones in every run.
type Source struct {
	*rand.Rand
	Seed     uint64
	IsSeeded bool
	ticks    int64
}

// epoch is where a seeded clock starts: 2026-01-01 UTC, in milliseconds.
const epoch = 1767225600000

// New returns a Source with a real clock.
func New() *Source {
	s := NewSeeded(uint64(rand.Uint32()))
	s.IsSeeded, s.Rand = false, rand.New(rand.NewPCG(rand.Uint64(), rand.Uint64()))
	return s
}

// NewSeeded returns a Source whose clock moves a millisecond each time it is read.
func NewSeeded(seed uint64) *Source {
	return &Source{Rand: rand.New(rand.NewPCG(seed, 0)), Seed: seed, IsSeeded: true}
}

// GetMillis returns the time in milliseconds since 1970.
func (s *Source) GetMillis() int {
	if s.IsSeeded {
		s.ticks++
		return int(epoch + s.ticks)
	}
	return int(time.Now().UnixMilli())
}

// FormatNow returns the time as JavaScript's toISOString does.
func (s *Source) FormatNow() string {
	return time.UnixMilli(int64(s.GetMillis())).UTC().Format("2006-01-02T15:04:05.000Z")
}

// NewEntryID returns eight hexadecimal digits.
func (s *Source) NewEntryID() string {
	return hex.EncodeToString(binary.BigEndian.AppendUint32(nil, s.Uint32()))
}

// NewSessionID returns a version 7 UUID.
func (s *Source) NewSessionID() string {
	return s.formatUUID(uint64(s.GetMillis())<<16 | 0x7000 | s.Uint64()&0x0FFF)
}

// NewDialogID returns a version 4 UUID.
func (s *Source) NewDialogID() string { return s.formatUUID(s.Uint64()&^0xF000 | 0x4000) }

func (s *Source) formatUUID(high uint64) string {
	h := hex.EncodeToString(binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, high), s.Uint64()>>2|1<<63))
	return h[:8] + "-" + h[8:12] + "-" + h[12:16] + "-" + h[16:20] + "-" + h[20:]
}
