package gate

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"mcp-companion/internal/text/printable"
	"mcp-companion/internal/text/rawjson"
	"mcp-companion/internal/text/shell"
	"mcp-companion/server/api"
)

// VS Code cuts a message at 1,000 characters, so a prompt must be shorter.
const (
	promptLimit = 960
	partLimit   = 64
	reasonLimit = 240
)

// Prompt is the question that a person is asked about a call.
type Prompt struct {
	// Message is one line with no links and no invisible characters.
	Message string
	// Choices are some of api's Answer constants.
	Choices []string
}

// NewPrompt builds the question for a call whose verdict is ask. The number is the one that `mcp-companion pending`
// knows the call by. Secrets must be masked in the arguments first: a shortened one could no longer be found.
func NewPrompt(call Call, verdict api.Verdict, workspaceName string, number int) Prompt {
	return Offers{}.Prompt(call, verdict, workspaceName, number)
}

// Offers are the further answers that a prompt may have. Like the grants, they are offered only for the mode's question.
type Offers struct {
	// Conversation is set where the caller has one.
	Conversation bool
	// ReadTools are the tools that api.AnswerAllowReads would grant.
	ReadTools []string
}

// Prompt is NewPrompt with the offers. A call with no instance is one of the agent's own tools.
func (o Offers) Prompt(call Call, verdict api.Verdict, workspaceName string, number int) Prompt {
	if !grantable(&call, verdict) {
		o = Offers{}
	}
	head := whoCallsWhat(&call, workspaceName)
	if verdict.By == api.ByRule {
		head += " " + truncate(escapeForEditor(verdict.Reason), reasonLimit)
	}
	if call.Changed {
		head += " " + DescribeChange(call.DiffersFromLock) + `: "` + promptCommand("accept", "--", call.Instance) + `" shows how, and accepts it.`
	}
	if len(o.ReadTools) > 0 {
		head += fmt.Sprintf(` This server does not say which tools only read. By their names %d do: %s ("%s" lists them all).`, len(o.ReadTools),
			truncate(escapeForEditor(strings.Join(o.ReadTools, ", ")), reasonLimit), promptCommand("allow", "--reads", "--dry-run", "--", call.Instance))
	}

	hint := " " + shortenedHint(number)
	arguments, complete := summarize(&call, promptLimit-utf16Length(head+" Arguments: "+hint))
	if complete {
		hint = ""
	}
	return Prompt{Message: head + " Arguments: " + arguments + hint, Choices: o.choices(&call, verdict)}
}

func shortenedHint(number int) string {
	return `Shortened: "` + promptCommand("pending", strconv.Itoa(number)) + `" shows all.`
}

func promptCommand(words ...string) string {
	return truncate(escapeForEditor(shell.Command(append([]string{"mcp-companion"}, words...)...)), 2*partLimit)
}

func promptPart(text string) string { return truncate(escapeForEditor(text), partLimit) }

func whoCallsWhat(call *Call, workspaceName string) string {
	text := fmt.Sprintf("%s wants to call %s", promptPart(cmp.Or(call.Client, "An agent")), promptPart(call.Tool))
	if call.Instance != "" {
		text += " on " + promptPart(call.displayName())
	}
	switch {
	case call.Workspace != "" && workspaceName != "" && workspaceName != call.Workspace:
		text += fmt.Sprintf(" in workspace %s (%s)", promptPart(workspaceName), promptPart(call.Workspace))
	case call.Workspace != "":
		text += " in workspace " + promptPart(call.Workspace)
	case call.Root != "":
		text += " in " + promptPart(call.Root)
	}
	return text + "."
}

func (o Offers) choices(call *Call, verdict api.Verdict) []string {
	choices := []string{api.AnswerAllowOnce}
	if o.Conversation {
		choices = append(choices, api.AnswerAllowConversation)
	}
	if grantable(call, verdict) {
		choices = append(choices, api.AnswerAllowTool, api.AnswerAllowServer)
	}
	if len(o.ReadTools) > 0 {
		choices = append(choices, api.AnswerAllowReads)
	}
	return append(choices, api.AnswerDeny)
}

// summarize fits a call's arguments into budget. It shortens the longest strings first, so that one long value cannot
// push the others out of view, and it never cuts a number.
func summarize(call *Call, budget int) (text string, complete bool) {
	if len(call.Arguments) == 0 {
		return "{}", true
	}
	if summary := escapeForEditor(call.Summary); summary != "" && utf16Length(summary) <= budget {
		return summary, true
	}
	const minStringLength = 16
	for limit := budget; ; limit = limit * 3 / 4 {
		text, cut, fits := abbreviate(call.Arguments, limit, budget)
		if fits || limit <= minStringLength {
			return text, fits && !cut
		}
	}
}

// abbreviate writes compact JSON with each string cut to limit, and stops before the token that would overrun budget.
func abbreviate(arguments json.RawMessage, limit, budget int) (text string, cut, fits bool) {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(arguments), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	var shown strings.Builder
	for start := int64(0); start == 0 || decoder.StackDepth() > 0; start = decoder.InputOffset() {
		token, shortened, err := nextToken(decoder, limit)
		if err != nil {
			return shown.String() + "…", cut, false
		}
		// Before the token there is only space and at most one comma or colon.
		piece := string(bytes.TrimSpace(arguments[start:decoder.InputOffset()])[:1])
		if piece != "," && piece != ":" {
			piece = ""
		}
		piece, cut = piece+token, cut || shortened
		if budget -= utf16Length(piece); budget < 1 {
			return shown.String() + "…", cut, false
		}
		shown.WriteString(piece)
	}
	return shown.String(), cut, true
}

// nextToken returns the next token as a prompt shows it. Of a long string it decodes only the start.
func nextToken(decoder *jsontext.Decoder, limit int) (text string, cut bool, err error) {
	if decoder.PeekKind() != '"' {
		token, err := decoder.ReadToken()
		return token.String(), false, err
	}
	raw, err := decoder.ReadValue()
	const longestEscape = len(`\u0000`)
	// On a string that is cut off, AppendUnquote returns what it has decoded so far.
	value, _ := jsontext.AppendUnquote(nil, raw[:min(len(raw), (limit+4)*longestEscape)])
	short := truncate(string(value), limit)
	quoted, _ := jsontext.AppendQuote(nil, short)
	return escapeForEditor(string(quoted)), short != string(value), err
}

// ShowArguments indents all of a call's arguments for a person, in the order and with the digits that were sent, and
// with invisible characters escaped.
func ShowArguments(arguments json.RawMessage) string {
	if len(arguments) == 0 {
		return "{}"
	}
	indented, err := rawjson.Indent(arguments)
	if err != nil {
		return printable.Escape(string(arguments))
	}
	return printable.EscapeLines(string(indented))
}
