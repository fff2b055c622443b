package inject

import (
	"strings"
	"time"

	"github.com/pirig/pirig/internal/fixture"
	"github.com/pirig/pirig/internal/pi/js"
	"github.com/pirig/pirig/internal/pi/record"
	"github.com/pirig/pirig/internal/process"
	"github.com/pirig/pirig/replay/fault"
	"github.com/pirig/pirig/scenario"
	"github.com/pirig/pirig/transcript"
	"github.com/pirig/pirig/wire"
)

// An effect is the implementation of a fault. It sets the functions that it needs, usually one.
type effect struct {
	atStart   func(*Injector, *injection)                  // when the process starts
	frame     func(*injection, *process.Framing)           // on the bytes of its turn
	filter    func(*Injector, *injection, string) []string // on each line of its turn
	edit      func(*fault.Fault, *fixture.Turn) bool       // on its turn, before that is played
	replace   func(*Injector, *injection, string)          // instead of the record at its position
	after     func(*Injector, *injection)                  // after the record at its position
	afterTurn func(*Injector, *injection)                  // when its turn is over
}

// getEffect is the table of implementations.
func getEffect(faultName string) effect {
	return map[string]effect{
		"retry":           {edit: insertFailedAttempts},
		"retry-partial":   {edit: insertTruncatedAttempt},
		"retry-exhausted": {edit: failEveryAttempt},
		"provider-error":  {edit: failWithProviderError},
		"length":          {edit: stopAtOutputLimit},
		"overflow":        {edit: insertOverflow},
		"overflow-fails":  {edit: failOverflowCompaction},
		"compact":         {edit: compactAfterReply},
		"reject":          {edit: rejectPrompt},
		"fail-command": {edit: func(f *fault.Fault, t *fixture.Turn) bool {
			return f.Get("command") == wire.CmdPrompt && !f.Has("nth") && rejectPrompt(f, t)
		}},
		"no-run":          {edit: handleWithoutRun},
		"handled-run":     {edit: handleWithRun},
		"continue":        {edit: splitIntoTwoRuns},
		"u2028":           {edit: insertLineSeparators},
		"huge-line":       {edit: enlargeToolResult},
		"slow-tool":       {edit: delayToolCall},
		"dialog":          {after: openDialog},
		"unsolicited":     {afterTurn: scheduleUnsolicitedRun},
		"extension-error": {after: writeExtensionError},
		"hold":            {after: func(in *Injector, _ *injection) { in.agent.Hold() }},
		"slow-start":      {atStart: func(in *Injector, f *injection) { in.process.Block(f.GetDuration("delay")) }},
		"slow-ack":        {after: delayCommand},
		"slow-command":    {after: delayCommand},
		"start-dialog":    {atStart: openStartupDialog},
		"late-reject":     {edit: acceptWithoutRun, filter: appendRejection},
		"empty-messages":  {filter: removeMessages},
		"reorder":         {filter: holdResponse},
		"split":           {frame: func(f *injection, framing *process.Framing) { framing.WriteSize = f.GetInt("bytes") }},
		"coalesce":        {frame: func(_ *injection, framing *process.Framing) { framing.Coalesce = true }},
		"crlf":            {frame: func(_ *injection, framing *process.Framing) { framing.CRLF = true }},
		"noise":           {filter: addNoise},
		"bad-json":        {after: writeInvalidJSON},
		"unknown-event":   {filter: addUnknownEvents},
		"duplicate-ack":   {filter: duplicateAck},
		"stray-response":  {after: writeForeignResponse},
		"drop":            {replace: func(*Injector, *injection, string) {}},
		"stderr-flood":    {after: floodStderr},
		"start-fail":      {atStart: terminate},
		"crash":           {after: terminate},
		"torn-line":       {replace: terminateInRecord},
		"close-stdout":    {after: func(in *Injector, _ *injection) { in.process.CloseStdout() }},
		"close-stdin":     {after: func(in *Injector, _ *injection) { in.process.CloseStdin() }},
		"orphan-tool":     {after: terminateWithTool},
		"orphan":          {after: terminateWithOrphan},
		"exit-idle":       {afterTurn: scheduleExit},
		"stall":           {after: func(in *Injector, _ *injection) { in.agent.Stall() }},
		"freeze":          {after: func(in *Injector, _ *injection) { in.process.Freeze() }},
		"ignore-abort":    {after: func(in *Injector, f *injection) { in.agent.IgnoreAbort(f.GetDuration("delay")) }},
		"ignore-term":     {atStart: func(in *Injector, _ *injection) { in.process.IgnoreTermination() }},
	}[faultName]
}

func openDialog(in *Injector, f *injection) {
	in.agent.OpenDialog(&scenario.Dialog{
		Method: f.Get("method"), Title: "Go on?", Message: "An extension asks.", Options: []string{"Yes", "No"},
		Timeout: int(f.GetDuration("timeout").Milliseconds()),
	})
}

// openStartupDialog is an extension's dialog in session_start, before pi reads stdin. Without a timeout nothing keeps Node running.
func openStartupDialog(in *Injector, f *injection) {
	if f.GetDuration("timeout") >= time.Millisecond && f.Get("method") != "editor" {
		openDialog(in, f)
		return
	}
	in.process.Scheduler.Start(func() { openDialog(in, f) })
	terminate(in, f)
}

func delayCommand(in *Injector, f *injection) { in.process.Scheduler.Sleep(f.GetDuration("delay")) }

func scheduleUnsolicitedRun(in *Injector, f *injection) {
	in.agent.StartWhenIdle(f.GetDuration("delay"), func() {
		in.markFired(f)
		in.agent.RunUnsolicited(fixture.NewTurn("An extension has news.", fixture.RenderReply(scenario.Reply{Say: scenario.Words(fault.UnsolicitedText)})))
	})
}

func writeExtensionError(in *Injector, f *injection) {
	event := record.ExtensionError{ExtensionPath: "/extensions/faulty.ts", Event: wire.TypeTurnStart, Error: f.Get("message")}
	in.WriteLine(record.EncodeEvent(wire.TypeExtensionError, event))
}

func writeInvalidJSON(in *Injector, _ *injection) {
	for _, line := range []string{`{"type":"agent_end","messages":[`, `{'type': 'turn_end'}`, "null", "[]", `"text"`, "42"} {
		in.WriteLine(line)
	}
}

const foreignID = "another-client-1"

func writeForeignResponse(in *Injector, _ *injection) {
	command := record.ParseCommand(`{"id":"` + foreignID + `","type":"prompt"}`)
	in.WriteLine(command.EncodeResponse("", js.Error("This answers a command that you never sent")))
}

func floodStderr(in *Injector, f *injection) {
	const line = "(node:1) Warning: an extension logs far too much, and goes on doing so\n"
	in.process.WriteStderr(strings.Repeat(line, f.GetSize()/len(line)+1))
}

// terminate ends the process according to the keys "message", "signal" and "code".
func terminate(in *Injector, f *injection) {
	in.Release()
	in.process.WaitForRead() // otherwise the exit and the last records reach the client in either order
	if message := f.Get("message"); message != "" {
		in.process.WriteStderr(message + "\n")
	}
	if signal := f.GetSignal(); signal != "" {
		in.process.Kill(signal)
	}
	in.process.Exit(f.GetInt("code"))
}

func terminateInRecord(in *Injector, f *injection, line string) {
	in.Release()
	in.process.WriteWithEnding(line[:len(line)/2], transcript.Unended)
	terminate(in, f)
}

func terminateWithOrphan(in *Injector, f *injection) {
	in.process.StartOrphan()
	terminate(in, f)
}

func terminateWithTool(in *Injector, f *injection) {
	in.process.StartDetachedTool()
	terminate(in, f)
}

// scheduleExit exits after the delay, or at the next prompt if that comes first.
func scheduleExit(in *Injector, f *injection) {
	in.beforePrompt = func() {
		in.markFired(f)
		terminate(in, f)
	}
	in.agent.StartWhenIdle(f.GetDuration("delay"), in.beforePrompt)
}
