package acp

import (
	"context"
	"errors"
	"fmt"
	"strings"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/pirig/pirig/client"
)

// The codes of JSON-RPC errors.
const (
	codeParse          = -32700
	codeInvalidRequest = -32600
	codeInvalidParams  = -32602
	codeInternal       = -32603
	codeAuthRequired   = -32000
	codeCancelled      = -32800
)

// The values of errorKind in an error's data.
const (
	kindUnknownSession = "unknown_session"
	kindBusy           = "session_busy"
	kindNotStored      = "session_not_stored"
	kindCwd            = "invalid_cwd"
	kindCursor         = "invalid_cursor"
	kindPrompt         = "invalid_prompt"
	kindMCPServer      = "invalid_mcp_server"
	kindSystemPrompt   = "invalid_system_prompt"
	kindModel          = "invalid_model"
	kindConfigValue    = "invalid_config_value"
	kindAuthMethod     = "unknown_auth_method"
	kindMessage        = "invalid_message"
	kindAuth           = "auth_error"
	kindTerminated     = "session_terminated"
	kindCancelled      = "cancelled"
	kindFailed         = "pi_error"
)

type errorData struct {
	Kind  string  `json:"errorKind"`
	Field *string `json:"field,omitzero"`
}

func newInvalidParamsError(kind, format string, args ...any) *sdk.RequestError {
	return sdk.NewRequestError(codeInvalidParams, fmt.Sprintf(format, args...), errorData{Kind: kind})
}

// commandErrorKinds sorts pi's refusals of a command by how they start, since they have no code.
var commandErrorKinds = []struct {
	prefix string
	code   int
	kind   string
}{
	{"No API key", codeAuthRequired, kindAuth},
	{"Authentication failed", codeAuthRequired, kindAuth},
	{"No model selected", codeInvalidParams, kindModel},
	{"Model not found", codeInvalidParams, kindModel},
}

// convertError returns err as the client is to see it, with pi's own message.
func convertError(err error) error {
	if err == nil {
		return nil
	}
	if known, ok := errors.AsType[*sdk.RequestError](err); ok {
		return known
	}
	code, kind, message := codeInternal, kindFailed, err.Error()
	if commandErr, ok := errors.AsType[*client.CommandError](err); ok {
		message = commandErr.Message
		for _, r := range commandErrorKinds {
			if strings.HasPrefix(message, r.prefix) {
				code, kind = r.code, r.kind
			}
		}
	}
	switch {
	case errors.Is(err, context.Canceled):
		code, kind = codeCancelled, kindCancelled
	case errors.Is(err, client.ErrClosed) && !errors.Is(err, client.ErrConnect):
		kind, message = kindTerminated, message+"\nLoad or resume the session to start pi again."
	}
	return sdk.NewRequestError(code, message, errorData{Kind: kind})
}
