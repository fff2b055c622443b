// Package mapper turns pi's records into stream events and decides when a turn
// ends. It does no I/O and has no clock.
//
// A [Decoder] makes a [Record] of each line. A [Turn] takes the records of one
// prompt, emits [Event] values, and says through [Turn.Need] when its driver
// must ask pi for its state. [Transcript] maps a whole recording.
//
// No single record marks the end of a turn: agent_end can be followed by a
// retry, a compaction or another run, and agent_settled is missing on old
// versions and after a prompt that starts no run. A turn ends when its records
// leave nothing open and pi, asked after the last of them, says that it is idle.
package mapper
