package agent

import (
	"context"
	"fmt"
	"slices"

	"github.com/pirig/pirig/internal/bridgewire"
	"github.com/pirig/pirig/internal/fixture"
	"github.com/pirig/pirig/internal/pi/record"
	"github.com/pirig/pirig/internal/process"
)

// callBridge makes a call through pirig's MCP bridge, as its extension does in real pi, and ends the call.
// It is the only thing that a fixture can make the fake run.
func (b toolBatch) callBridge(call *fixture.Call) {
	config := b.readBridgeConfig(call)
	index := slices.IndexFunc(config.Tools, func(t bridgewire.Tool) bool { return t.Name == call.Name })
	if index < 0 {
		b.failWithoutRunning(call, record.EncodeTextResult("Tool "+call.Name+" not found"))
		return
	}
	ctx, cancel := context.WithCancel(b.conn.Process.Context)
	defer cancel()
	var replies []bridgewire.Reply
	postReply := func(reply bridgewire.Reply) { b.conn.Post(func() { replies = append(replies, reply) }) }
	if !b.isSignalled() {
		go func() { // ends when ctx does
			postReply(config.Call(ctx, config.Tools[index], call.Args, func(update bridgewire.Result) { postReply(bridgewire.Reply{Update: &update}) }))
		}()
	}
	for {
		b.conn.YieldToCommands(0, b.isSignalled)
		b.conn.WaitUntil(func() bool { return len(replies) > 0 || b.isSignalled() })
		reply := bridgewire.Cancelled(config.Tools[index])
		if !b.isSignalled() {
			reply, replies = replies[0], replies[1:]
		}
		if reply.Result != nil {
			b.emitEnd(call, record.Encode(reply.Result), reply.IsError, b.progress.GetCall(call.ID).StartTime)
			return
		}
		b.emitUpdate(call, record.Encode(reply.Update))
	}
}

func (b toolBatch) readBridgeConfig(call *fixture.Call) bridgewire.Config {
	path := b.Getenv(bridgewire.EnvConfig)
	config, err := bridgewire.ReadConfig(path)
	if path == "" {
		err = fmt.Errorf("%s is not set", bridgewire.EnvConfig)
	}
	if err != nil {
		b.conn.Fail(process.ExitBadSetting, fmt.Errorf("%s: the tool %s has bridge: true, but there is no MCP bridge (%w); "+
			"give its server with --mcp-config, ACP's mcpServers or package mcpbridge, or give the tool a result instead", b.getLocation(), call.Name, err))
	}
	return config
}
