// Package yamljson converts YAML to JSON.
package yamljson

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/token"

	"github.com/pirig/pirig/wire"
)

// The limits on what all aliases of one file add to it.
const (
	maxAliasBytes = 16 << 20
	maxAliasNodes = 250_000
)

// A yamlConverter writes YAML tokens as JSON with every value on its original line,
// so that one decoder, with one kind of error message, serves both formats.
//
// It uses the YAML library's lexer only. The library's parser takes quadratic time
// in the keys of a mapping, and quadratic memory in the nesting depth.
type yamlConverter struct {
	tokens     []*token.Token // not yet consumed
	tokenLine  int            // the line of the last consumed token
	output     []byte
	outputLine int

	depth, nodeCount       int
	anchors                map[string]anchor
	aliasBytes, aliasNodes int
}

// An anchor is the range of the output that holds an anchored value.
type anchor struct{ start, end, nodeCount int }

// Convert converts one YAML document to JSON. On an error it returns the line of the cause.
func Convert(text string) (json string, line int, err error) {
	c := yamlConverter{tokenLine: 1, outputLine: 1, anchors: map[string]anchor{}}
	for _, tok := range lexer.Tokenize(maskSurrogates(maskTabs(text))) {
		switch tok.Type {
		case token.InvalidType:
			return "", tok.Position.Line, describeInvalidToken(tok.Error)
		case token.CommentType:
		default:
			c.tokens = append(c.tokens, tok)
		}
	}
	if err := c.convertDocument(); err != nil {
		return "", c.tokenLine, err
	}
	return string(c.output), 0, nil
}

// describeInvalidToken returns the error for a message of the lexer, with the next step.
func describeInvalidToken(message string) error {
	switch {
	case strings.Contains(message, "'\t'"):
		message = "a tab cannot start a key or a value; indent with spaces"
	case strings.Contains(message, "reserved character"):
		message += "; put the value in quotes, or remove the line if it is a Markdown code fence"
	}
	return errors.New(message)
}

// peekType returns the type of the token at offset, or [token.UnknownType] after the last token.
func (c *yamlConverter) peekType(offset int) token.Type {
	if offset >= len(c.tokens) {
		return token.UnknownType
	}
	return c.tokens[offset].Type
}

func (c *yamlConverter) isNextType(types ...token.Type) bool {
	return slices.Contains(types, c.peekType(0))
}

// peekColumn returns the column of the next token, counted from 1, or 0 at the end of the document.
func (c *yamlConverter) peekColumn() int {
	if c.isNextType(token.UnknownType, token.DocumentHeaderType, token.DocumentEndType) {
		return 0
	}
	return c.tokens[0].Position.Column
}

func (c *yamlConverter) isNextOnSameLine() bool {
	return len(c.tokens) > 0 && c.tokens[0].Position.Line == c.tokenLine
}

// isNextKey reports whether the next token is followed by a colon.
func (c *yamlConverter) isNextKey() bool { return c.peekType(1) == token.MappingValueType }

// consumeToken removes the next token, which must exist.
func (c *yamlConverter) consumeToken() *token.Token {
	tok := c.tokens[0]
	c.tokens, c.tokenLine = c.tokens[1:], tok.Position.Line
	return tok
}

// consumeType removes the next token if it has the given type.
func (c *yamlConverter) consumeType(tokenType token.Type) bool {
	found := c.isNextType(tokenType)
	if found {
		c.consumeToken()
	}
	return found
}

// rejectToken returns the error for the next token, which is not the expected one.
func (c *yamlConverter) rejectToken(expected string) error {
	if len(c.tokens) == 0 {
		return fmt.Errorf("expected %s, found the end of the file", expected)
	}
	return fmt.Errorf("expected %s, found %.40q", expected, c.consumeToken().Value)
}

// alignOutput advances the output to the line of the next token.
func (c *yamlConverter) alignOutput() {
	for ; len(c.tokens) > 0 && c.outputLine < c.tokens[0].Position.Line; c.outputLine++ {
		c.output = append(c.output, '\n')
	}
}

func (c *yamlConverter) convertDocument() error {
	c.skipDocumentMarkers()
	if len(c.tokens) == 0 {
		return nil
	}
	if err := c.convertNode(0, false); err != nil {
		return err
	}
	if c.peekColumn() > 0 {
		return c.rejectToken("a key or a list item at the indentation of the previous one")
	}
	c.skipDocumentMarkers()
	if len(c.tokens) > 0 {
		c.consumeToken()
		return errors.New("the file must be one YAML document, and a second starts here")
	}
	return nil
}

// skipDocumentMarkers consumes "---", "..." and directives such as "%YAML 1.2".
func (c *yamlConverter) skipDocumentMarkers() {
	for c.isNextType(token.DocumentHeaderType, token.DocumentEndType, token.DirectiveType) {
		isDirective := c.consumeToken().Type == token.DirectiveType
		for isDirective && c.isNextOnSameLine() {
			c.consumeToken()
		}
	}
}

// inFlow is the parentColumn of a node between brackets or braces, where indentation has no meaning.
const inFlow = -1

// convertNode converts one value, which may be empty. parentColumn is the column of its key or dash.
func (c *yamlConverter) convertNode(parentColumn int, isMappingValue bool) error {
	c.nodeCount++
	c.depth++
	defer func() { c.depth-- }()
	if c.depth > wire.MaxDepth {
		return fmt.Errorf("YAML is nested too deeply: the limit is %d levels", wire.MaxDepth)
	}
	if c.isNodeEmpty(parentColumn, isMappingValue) || !c.consumeType(token.AnchorType) {
		return c.convertContent(parentColumn, isMappingValue)
	}
	if len(c.tokens) == 0 {
		return c.rejectToken("an anchor name")
	}
	name := c.consumeToken().Value
	if c.isNextOnSameLine() && c.isNextKey() {
		return fmt.Errorf("the anchor &%s is on a key, which is not supported; put it on a line of its own", name)
	}
	start, nodeCount := len(c.output), c.nodeCount
	err := c.convertContent(parentColumn, isMappingValue)
	c.anchors[name] = anchor{start, len(c.output), c.nodeCount - nodeCount}
	return err
}

func (c *yamlConverter) isNodeEmpty(parentColumn int, isMappingValue bool) bool {
	switch {
	case parentColumn == inFlow:
		return c.isNextType(token.UnknownType, token.CollectEntryType, token.SequenceEndType, token.MappingEndType)
	case c.peekColumn() != parentColumn || c.peekColumn() == 0:
		return c.peekColumn() <= parentColumn
	case isMappingValue: // a list needs no indentation under its key
		return c.isNextKey()
	}
	return c.isNextType(token.SequenceEntryType)
}

// convertContent converts the part of a node that follows its anchor.
func (c *yamlConverter) convertContent(parentColumn int, isMappingValue bool) error {
	if c.isNodeEmpty(parentColumn, isMappingValue) {
		c.output = append(c.output, "null"...)
		return nil
	}
	c.alignOutput()
	column := c.peekColumn()
	convertItem := func() error { return c.convertNode(inFlow, false) }
	switch {
	case c.consumeType(token.SequenceStartType):
		return c.convertFlowCollection("[]", token.SequenceEndType, convertItem)
	case c.consumeType(token.MappingStartType):
		return c.convertFlowCollection("{}", token.MappingEndType, func() error { return c.convertMember(inFlow) })
	case c.consumeType(token.AliasType):
		return c.expandAlias()
	case !c.isNextKey() && !c.isNextType(token.SequenceEntryType):
		return c.convertScalar()
	case isMappingValue && c.isNextOnSameLine():
		return errors.New(`a list or a mapping cannot start on the line of its key; put text that contains ": " or starts with "- " in quotes`)
	case c.isNextType(token.SequenceEntryType):
		hasItem := func() bool { return c.peekColumn() == column && c.consumeType(token.SequenceEntryType) }
		return c.convertBlockCollection("[]", hasItem, func() error { return c.convertNode(column, false) })
	}
	hasMember := func() bool { return c.peekColumn() == column && c.isNextKey() }
	memberColumn := column
	if parentColumn == inFlow {
		memberColumn = inFlow
	}
	return c.convertBlockCollection("{}", hasMember, func() error { return c.convertMember(memberColumn) })
}

// convertBlockCollection writes elements between the two brackets while hasElement returns true.
func (c *yamlConverter) convertBlockCollection(brackets string, hasElement func() bool, convertElement func() error) error {
	c.output = append(c.output, brackets[0])
	for index := 0; hasElement(); index++ {
		if index > 0 {
			c.output = append(c.output, ',')
		}
		if err := convertElement(); err != nil {
			return err
		}
	}
	c.output = append(c.output, brackets[1])
	return nil
}

// convertFlowCollection converts the comma-separated elements that follow an opening bracket.
func (c *yamlConverter) convertFlowCollection(brackets string, endType token.Type, convertElement func() error) error {
	startLine, isFirst := c.tokenLine, true
	hasElement := func() bool {
		isSeparated := isFirst || c.consumeType(token.CollectEntryType)
		isFirst = false
		return isSeparated && !c.isNodeEmpty(inFlow, false)
	}
	err := c.convertBlockCollection(brackets, hasElement, convertElement)
	if err != nil || c.consumeType(endType) {
		return err
	}
	return c.rejectToken(fmt.Sprintf("%q for the %q on line %d", brackets[1:], brackets[:1], startLine))
}

// convertMember converts a key and its value. Between braces, a key without a colon has the value null.
func (c *yamlConverter) convertMember(column int) error {
	c.alignOutput()
	if c.consumeType(token.MergeKeyType) {
		return errors.New("merge keys (<<) are not supported; an alias can stand for a whole value")
	}
	if !isScalarToken(c.tokens[0]) {
		return c.rejectToken("a key")
	}
	key := c.consumeToken()
	if column != inFlow && (!c.isNextOnSameLine() || strings.Contains(strings.TrimSpace(key.Origin), "\n")) {
		return fmt.Errorf("the key %.40q spans several lines; a colon may be missing", key.Value)
	}
	c.output = append(wire.AppendQuote(c.output, getTokenText(key)), ':')
	if !c.consumeType(token.MappingValueType) && !c.isNodeEmpty(column, true) {
		return c.rejectToken(`":"`)
	}
	return c.convertNode(column, true)
}

func (c *yamlConverter) expandAlias() error {
	if len(c.tokens) == 0 {
		return c.rejectToken("an alias name")
	}
	name := c.consumeToken().Value
	target, ok := c.anchors[name]
	if !ok {
		return fmt.Errorf("no anchor &%s precedes this alias", name)
	}
	c.nodeCount += target.nodeCount
	c.aliasNodes += target.nodeCount
	c.aliasBytes += target.end - target.start
	if c.aliasNodes > maxAliasNodes || c.aliasBytes > maxAliasBytes {
		return fmt.Errorf("aliases expand to more than %d values or %d MiB", maxAliasNodes, maxAliasBytes>>20)
	}
	c.output = append(c.output, strings.ReplaceAll(string(c.output[target.start:target.end]), "\n", "")...)
	return nil
}

func (c *yamlConverter) convertScalar() error {
	switch {
	case c.isNextType(token.TagType):
		return fmt.Errorf("the tag %s is not supported; quote the value to make it text", c.consumeToken().Value)
	case c.consumeType(token.LiteralType) || c.consumeType(token.FoldedType):
		text := ""
		if c.isNextType(token.StringType) {
			text = getTokenText(c.consumeToken())
		}
		c.output = wire.AppendQuote(c.output, text)
	case isScalarToken(c.tokens[0]):
		c.output = appendScalar(c.output, c.consumeToken())
	default:
		return c.rejectToken("a value")
	}
	return nil
}
