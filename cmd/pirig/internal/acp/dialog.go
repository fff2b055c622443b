package acp

import (
	"cmp"
	"context"
	"regexp"
	"strconv"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/pirig/pirig/client"
)

// handleDialog forwards an extension's dialog to the client.
func (s *session) handleDialog(ctx context.Context, d client.Dialog) client.Answer {
	select {
	case <-s.started:
	default:
		return client.Answer{} // the client does not know the session yet
	}
	if takesText := d.Method == "input" || d.Method == "editor"; takesText && s.agent.getElicitationSupport().Form != nil {
		return s.requestText(ctx, d)
	}
	var options []sdk.PermissionOption
	answers := map[sdk.PermissionOptionId]client.Answer{}
	addOption := func(id sdk.PermissionOptionId, label string, answer client.Answer) {
		options = append(options, sdk.PermissionOption{OptionId: id, Name: label, Kind: classifyOption(label)})
		answers[id] = answer
	}
	switch d.Method {
	case "confirm":
		addOption("yes", "Yes", client.Confirm(true))
		addOption("no", "No", client.Confirm(false))
	case "select":
		for i, label := range d.Options {
			addOption(sdk.PermissionOptionId(strconv.Itoa(i)), label, client.Value(label))
		}
	case "editor": // a permission request cannot take text
		addOption("keep", "Keep the text", client.Value(d.Prefill))
	default:
		addOption("empty", "Leave it empty", client.Value(""))
	}
	if d.Method != "confirm" {
		addOption("cancel", "Cancel", client.Answer{})
	}
	return answers[s.requestPermission(ctx, cmp.Or(oneLine(d.Title), d.Method), options, d.Title, d.Message, d.Placeholder, d.Prefill)]
}

var (
	rejectingLabel  = regexp.MustCompile(`(?i)^[^\pL]*(always )?(no|never|not now|don['’]?t|do not|deny|disallow|reject|refuse|decline|block|cancel|abort|stop|skip|quit)([^\pL\d]|$)`)
	persistentLabel = regexp.MustCompile(`(?i)\b(always|never|ask (me )?again|for (this|the) session)\b`)
)

// classifyOption derives an option's kind from its English label, since pi's options have no kind.
func classifyOption(label string) sdk.PermissionOptionKind {
	switch rejects, persists := rejectingLabel.MatchString(label), persistentLabel.MatchString(label); {
	case rejects && persists:
		return sdk.PermissionOptionKindRejectAlways
	case rejects:
		return sdk.PermissionOptionKindRejectOnce
	case persists:
		return sdk.PermissionOptionKindAllowAlways
	}
	return sdk.PermissionOptionKindAllowOnce
}

// requestPermission shows the request as a tool call of its own, and returns the ID of the selected option or "".
func (s *session) requestPermission(ctx context.Context, title string, options []sdk.PermissionOption, details ...string) (selected sdk.PermissionOptionId) {
	content := []sdk.ToolCallContent{}
	for _, text := range details {
		if text != "" && text != title {
			content = append(content, sdk.ToolContent(sdk.TextBlock(truncateText(text, maxTextBytes))))
		}
	}
	id := sdk.ToolCallId(s.newID("dialog"))
	s.send(sdk.StartToolCall(id, title, sdk.WithStartKind(sdk.ToolKindOther), sdk.WithStartStatus(sdk.ToolCallStatusPending)))
	response, err := s.agent.conn.RequestPermission(ctx, sdk.RequestPermissionRequest{
		SessionId: s.id, Options: options, ToolCall: sdk.ToolCallUpdate{ToolCallId: id, Title: sdk.PatchSet(title), Content: sdk.PatchSet(content)},
	})
	status := sdk.ToolCallStatusFailed
	if err == nil && response.Outcome.Selected != nil {
		selected = response.Outcome.Selected.OptionId
		status = sdk.ToolCallStatusCompleted
	}
	s.send(sdk.UpdateToolCall(id, sdk.WithUpdateStatus(status)))
	return selected
}

// requestText shows an input or editor dialog as a form with one optional field.
func (s *session) requestText(ctx context.Context, d client.Dialog) client.Answer {
	const fieldName = "text"
	field := &sdk.ElicitationPropertySchemaString{Type: "string", Title: new("Text")}
	if d.Placeholder != "" {
		field.Description = &d.Placeholder
	}
	if d.Prefill != "" {
		field.Default = &d.Prefill
	}
	schema := sdk.ElicitationSchema{Type: "object", Properties: map[string]sdk.ElicitationPropertySchema{fieldName: {String: field}}}
	response, err := s.agent.conn.CreateElicitation(ctx, s.newFormRequest(cmp.Or(d.Title, d.Method), schema))
	if err != nil || response.Accept == nil {
		return client.Answer{}
	}
	if text := response.Accept.Content[fieldName].String; text != nil {
		return client.Value(string(*text))
	}
	return client.Value("") // clients omit an empty field
}

func (s *session) newFormRequest(message string, schema sdk.ElicitationSchema) sdk.CreateElicitationRequest {
	return sdk.CreateElicitationRequest{Form: &sdk.CreateElicitationForm{
		Mode: "form", Message: message, RequestedSchema: schema, Session: &sdk.ElicitationSessionScope{SessionId: s.id},
	}}
}
