package cli

import (
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/pirig/pirig/client/mcpbridge"
	"github.com/pirig/pirig/internal/sys/terminal"
)

// startBridge connects the servers of --mcp-config, if it was given. They run in
// --cwd or the current directory, even when pi's own is a temporary one.
func startBridge(cmd *cobra.Command, config, cwd, piDir string) (*mcpbridge.Bridge, error) {
	var servers []mcpbridge.Server
	var err error
	if cmd.Flags().Changed("mcp-config") {
		if servers, err = mcpbridge.ReadConfig(config); err != nil {
			return nil, fmt.Errorf("--mcp-config: %w", err)
		}
	}
	for i, s := range servers {
		if !filepath.IsAbs(s.Dir) {
			if servers[i].Dir, err = filepath.Abs(filepath.Join(cwd, s.Dir)); err != nil {
				return nil, err
			}
		}
	}
	bridge, err := mcpbridge.Start(cmd.Context(), servers, mcpbridge.Options{Dir: piDir, OnError: func(server string, err error) {
		fmt.Fprintln(cmd.ErrOrStderr(), terminal.EscapeMultiline(fmt.Sprintf("pirig: MCP server %q: %v", server, err)))
	}})
	if err != nil {
		return nil, &exitError{exitFailed, err}
	}
	return bridge, nil
}
