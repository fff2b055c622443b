package acp

import (
	"context"
	"regexp"
	"slices"

	sdk "github.com/coder/acp-go-sdk"
	"github.com/tidwall/gjson"

	"github.com/pirig/pirig/wire"
)

// compactCommand exists only in pi's terminal UI. In RPC mode, pi would send it to the model as text.
var compactCommand = sdk.AvailableCommand{
	Name: "compact", Description: "Summarize the conversation to free context",
	Input: &sdk.AvailableCommandInput{Unstructured: &sdk.UnstructuredCommandInput{Hint: "optional instructions for the summary"}},
}

var compactPrompt = regexp.MustCompile(`(?s)^/compact(?:\s+(.*))?$`)

// announceCommands sends pi's slash commands, and /compact unless pi has a command of that name.
func (s *session) announceCommands(ctx context.Context) error {
	list, err := queryPiOptional[struct {
		Commands []struct {
			Name        string `json:"name"`
			Description string `json:"description"`
		} `json:"commands"`
	}](ctx, s, wire.CmdGetCommands)
	if err != nil {
		return err
	}
	var commands []sdk.AvailableCommand
	for _, c := range list.Commands {
		commands = append(commands, sdk.AvailableCommand{Name: c.Name, Description: c.Description})
	}
	s.piHasCompact.Store(slices.ContainsFunc(commands, func(c sdk.AvailableCommand) bool { return c.Name == compactCommand.Name }))
	if !s.piHasCompact.Load() {
		commands = append(commands, compactCommand)
	}
	s.sendDeferred(sdk.SessionUpdate{AvailableCommandsUpdate: &sdk.SessionAvailableCommandsUpdate{AvailableCommands: commands}})
	return nil
}

// runCompaction handles the prompt "/compact [instructions]".
func (s *session) runCompaction(ctx context.Context, instructions string) error {
	result, err := s.pi.Call(ctx, wire.CmdCompact, struct {
		Instructions string `json:"customInstructions,omitzero"`
	}{instructions})
	if ctx.Err() != nil {
		s.pi.Cancel()
	}
	if err == nil {
		s.notice(s.send, sdk.NoticeSeverityInfo, compactedNotice)
		s.sendCompactedUsage(gjson.Parse(string(result)))
	}
	return convertError(err)
}
