package pool

import (
	"cmp"
	"context"
	"errors"
	"io"

	"mcp-companion/internal/host/egress"
	"mcp-companion/internal/host/launch"
	"mcp-companion/internal/mcpwire"
	"mcp-companion/internal/secret"
	"mcp-companion/internal/text/printable"
	"mcp-companion/internal/upstream"
)

// Try starts a server of its own for a spec, lists its tools and stops it. It stores nothing, so the spec need not be of
// a saved instance. masker knows the spec's secrets. The log is the end of the server's stderr.
// requester is asked about its connections.
func (p *Pool) Try(ctx context.Context, spec *launch.Spec, masker *secret.Masker, requester egress.Requester) (tools []string, log string, err error) {
	var tail Tail
	// This tail has no file.
	tail.file.loaded.Do(func() {})
	known := p.options.Masker.Writer(&tail)
	stderr := masker.Writer(known)
	guard := p.newGuard(spec, true, func(line string) { tail.note(masker.Mask(line)) })
	defer guard.Track(ctx, requester).End()
	endQuestions := guard.Begin(ctx)
	tools, err = p.listOnce(ctx, spec, guard, stderr)
	endQuestions()
	_, _ = stderr.Flush(), known.Flush()
	if err != nil {
		err = &Failure{Server: spec.Name, Cause: explainStart(spec, guard, err), Stderr: printable.Strip(tail.excerpt(0))}
	}
	log, _, _ = tail.Since(0)
	return tools, printable.Strip(log), err
}

func (p *Pool) listOnce(ctx context.Context, spec *launch.Spec, guard *egress.Guard, stderr io.Writer) (tools []string, err error) {
	if spec, err = spec.WithSecrets(ctx); err != nil {
		return nil, err
	}
	limit := cmp.Or(spec.Instance.StartTimeout, p.limits().Start)
	ctx, cancel := guard.WithTimeout(ctx, limit)
	defer cancel()
	options := upstream.Options{Stderr: stderr, Timeout: limit, PreferLegacy: true}
	p.addGuard(&options, guard)
	if spec.Authorizer != nil {
		options.Authorizer = spec.Authorizer
	}
	var list *upstream.List
	session, err := p.options.Dial(ctx, spec.Launch, options)
	if err == nil {
		defer session.Close()
		list, err = session.List(ctx, mcpwire.Tools)
	}
	if err != nil && errors.Is(context.Cause(ctx), context.DeadlineExceeded) {
		return nil, ErrTimeout
	} else if err != nil {
		return nil, err
	}
	for _, item := range list.Items {
		tools = append(tools, item.Key)
	}
	return tools, nil
}
