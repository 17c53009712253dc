package main

import (
	"cmp"
	"context"
	"encoding/json"
	"strings"

	"mcp-companion/server/api"
)

// readInputs returns the values of --input flags, by id.
func (a *app) readInputs(ctx context.Context, flags []string) (map[string]string, error) {
	values := map[string]string{}
	var piped []string
	for _, input := range flags {
		if id, value, given := strings.Cut(input, "="); given {
			values[id] = value
		} else if !a.interactive() { // a terminal is asked for it anyway
			piped = append(piped, id)
		}
	}
	if len(piped) == 0 {
		return values, nil
	}
	text, err := a.readStdin(ctx)
	lines := strings.Split(strings.TrimRight(strings.ReplaceAll(text, "\r\n", "\n"), "\n"), "\n")
	if err == nil && (len(lines) != len(piped) || text == "") {
		return nil, usagef("stdin must have one line for each --input that has no value")
	}
	for i := range min(len(lines), len(piped)) {
		values[piped[i]] = lines[i]
	}
	return values, err
}

// answerQuestions repeats an import or a sync until the host has no more questions, and returns the final report.
// params gives the request with the answers so far.
func (a *app) answerQuestions(
	ctx context.Context, method string, ask func(context.Context, *api.ImportQuestion) (string, error),
	params func(digest string, answers map[string]string) any,
) (api.ImportReport, json.RawMessage, error) {
	digest, answers := "", map[string]string{}
	for {
		var result api.ImportReport
		raw, err := fetch[json.RawMessage](ctx, a, method, params(digest, answers))
		if err = cmp.Or(err, json.Unmarshal(raw, &result)); err != nil || result.Question == nil {
			return result, raw, err
		}
		answer, err := ask(ctx, result.Question)
		if err = cmp.Or(ctx.Err(), err); err != nil {
			return result, nil, err
		}
		digest, answers[result.Question.ID] = result.Digest, answer
	}
}
