package server

import (
	"cmp"
	"path/filepath"
	"strings"
	"time"

	"github.com/pirig/pirig/internal/fixture"
	"github.com/pirig/pirig/internal/pi/js"
	"github.com/pirig/pirig/internal/pi/record"
	"github.com/pirig/pirig/replay/internal/connection"
	"github.com/pirig/pirig/replay/internal/state"
	"github.com/pirig/pirig/scenario"
	"github.com/pirig/pirig/transcript"
	"github.com/pirig/pirig/wire"
)

// execute serves a command by pi's logic. recorded is the same command in the recording, or nil.
func (s *Server) execute(c *record.Command, recorded *fixture.Input) {
	configured := s.selectResponse(c)
	switch {
	case !c.IsValid:
		s.fail(c, "Failed to parse command: "+js.SyntaxError(c.Line))
	case strings.TrimSpace(c.Line) == "null":
		s.conn.Process.WriteStderr("TypeError: Cannot read properties of null (reading 'id')\n")
		s.conn.Process.Exit(1)
	case !s.state.Knows(c.Name):
		if !s.player.RepeatResponse(c) {
			s.fail(c, "Unknown command: "+js.FormatValue(c.Get("type")))
		}
	case configured.Error != "":
		s.fail(c, configured.Error)
	case c.Name == wire.CmdBash:
		s.runBash(c, recorded, wire.Raw(cmp.Or(configured.Data, configured.Merge)))
	case configured.Data != "":
		s.respond(c, state.Result{Data: wire.Raw(configured.Data)})
	default:
		s.dispatch(c, recorded != nil)
	}
}

// selectResponse returns the scenario's response to c once its delay has passed.
func (s *Server) selectResponse(c *record.Command) scenario.Response {
	configured := s.responses.Select(c)
	c.DataPatch = wire.Raw(configured.Merge)
	if configured.Delay > 0 {
		s.conn.Sleep(time.Duration(configured.Delay))
	}
	return configured
}

// dispatch is the table of commands. Those that are not listed take effect at once.
func (s *Server) dispatch(c *record.Command, isRecorded bool) {
	switch {
	case c.Name == wire.CmdPrompt || c.Name == wire.CmdSteer || c.Name == wire.CmdFollowUp:
		s.serveMessage(c)
	case c.Name == wire.CmdAbort && s.conn.IgnoresAbort():
		s.conn.CountAbort()
		s.respond(c, state.Result{})
	case c.Name == wire.CmdAbort:
		s.stopRun(c, connection.AfterPromises, func() { s.respond(c, state.Result{}) })
	case c.Name == wire.CmdAbortRetry && s.state.Run.Phase == state.Retrying:
		s.player.Diverge()
		s.agent.AbortRetry(c)
	case c.Name == wire.CmdCompact:
		s.state.IsDetached = !s.state.Has(wire.CompactionRefusesPrompts)
		s.stopRun(c, connection.Immediately, func() { s.agent.Compact(c) })
	case c.ReplacesSession():
		s.replaceSession(c)
	case c.Name == wire.CmdGetCommands:
		s.respond(c, state.Result{Data: s.listSlashCommands()})
	default:
		if c.Name == wire.CmdClearQueue && s.state.CountListedMessages() > 0 {
			s.player.Diverge()
		}
		result := s.state.ApplyCommand(c)
		if result.Err == nil && result.Data != "null" {
			s.player.ObserveSelection(c, isRecorded)
		}
		s.respond(c, result)
	}
}

func (s *Server) respond(c *record.Command, result state.Result) {
	s.conn.Respond(append(result.Events, c.EncodeResponse(result.Data, result.Err))...)
}

func (s *Server) fail(c *record.Command, message string) {
	s.respond(c, state.Result{Err: js.Error(message)})
}

func (s *Server) stopRun(c *record.Command, priority connection.Priority, then func()) {
	s.player.Diverge()
	s.conn.StopRun(c, priority, then)
}

// runBash runs nothing. The outcome is an empty success, changed by the recorded one and then by the configured one.
func (s *Server) runBash(c *record.Command, recorded *fixture.Input, outcome wire.Raw) {
	if recorded != nil {
		outcome = record.ApplyPatch(record.GetRaw(recorded.Response, "data"), outcome)
	}
	if outcome == "" {
		s.conn.Process.AddNote(transcript.NoteFallback, "the fixture has no result for "+c.String())
	}
	s.respond(c, s.state.ApplyBash(c, outcome, ""))
}

func (s *Server) replaceSession(c *record.Command) {
	getNext, result := s.state.PrepareSessionChange(c)
	if result.Err != nil {
		s.respond(c, result)
		return
	}
	priority := connection.AfterFileAccess
	if !s.state.Has(wire.SwitchAborts) && (s.state.Run.IsActive || s.state.Compaction != nil) {
		s.state.IsDisposed, priority = true, connection.Immediately
		if s.state.Compaction != nil {
			s.state.Compaction.IsCancelled = true
		}
	}
	s.stopRun(c, priority, func() {
		s.state.OpenSession(getNext())
		s.continueScenario()
		s.respond(c, result)
	})
}

// listSlashCommands returns the data of get_commands: the recorded one, or a scenario's commands, pi's own and the skills.
func (s *Server) listSlashCommands() wire.Raw {
	var commands []record.SlashCommand
	addCommand := func(name, description, path, source string) {
		info := record.SourceInfo{Path: path, Source: source, Scope: "temporary", Origin: "top-level"}
		commands = append(commands, record.SlashCommand{Name: name, Description: description, Source: "extension", SourceInfo: info})
	}
	for _, command := range s.fixture.SlashCommands {
		addCommand(command.Name, command.Description, s.fixture.Path, "cli")
	}
	if s.state.Has(wire.MCPCommand) {
		addCommand("llama", "Models of llama.cpp", "builtin:llama.cpp", "builtin")
		addCommand("mcp", "MCP servers", "builtin:mcp", "builtin")
	} else if s.state.Has(wire.LlamaCommand) {
		addCommand("llama", "Models of llama.cpp", "<inline:llama.cpp>", "inline")
	}
	for _, loaded := range s.skills {
		info := record.SourceInfo{Path: loaded.Path, Source: "local", Scope: "temporary", Origin: "top-level", BaseDir: filepath.Dir(loaded.Path)}
		commands = append(commands, record.SlashCommand{Name: loaded.Command, Description: loaded.Description, Source: "skill", SourceInfo: info})
	}
	return cmp.Or(s.fixture.CommandList, record.EncodeMember("commands", commands))
}
