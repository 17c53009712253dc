package pool

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"strings"

	"mcp-companion/internal/mcpwire"
	"mcp-companion/internal/text/rawjson"
)

// resource is a URI of the server that agents see under that name.
type resource struct{ server, uri string }

// subscription is the one that a server gets for all holders of a URI.
type subscription struct {
	holders map[*Holder]struct{}
	last    *subscribeOp
}

// subscribeOp is one resources/subscribe or resources/unsubscribe. All who need it wait for the same answer.
type subscribeOp struct {
	session   Session
	subscribe bool
	cancel    context.CancelFunc
	done      chan struct{}
	// err is set before done is closed.
	err error
}

func (op *subscribeOp) wait(ctx context.Context) error {
	if op == nil {
		return nil
	}
	select {
	case <-op.done:
		return op.err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Subscribe has the holder notified of updates of a resource, also after its server restarts or is replaced. Calls are
// counted.
func (l *Lease) Subscribe(ctx context.Context, uri string) error {
	r := resource{l.spec.ServedAs, uri}
	err := l.holder.addSubscription(l.Server, r).wait(ctx)
	if err != nil {
		l.holder.removeSubscription(r)
	}
	return l.recordLoginState(l.session, err)
}

// Unsubscribe takes back one Subscribe. It starts no server, and needs none.
func (h *Holder) Unsubscribe(ctx context.Context, server, uri string) error {
	var err error
	for _, op := range h.removeSubscription(resource{server, uri}) {
		if op != nil && !op.subscribe {
			err = cmp.Or(err, op.wait(ctx))
		}
	}
	return err
}

func (h *Holder) addSubscription(s *Server, r resource) *subscribeOp {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.subscribed[r]++
	_, held := h.held[s]
	return s.setSubscribed(h, r.uri, held)
}

func (h *Holder) removeSubscription(r resource) (ops []*subscribeOp) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.subscribed[r] > 1 {
		h.subscribed[r]--
		return nil
	}
	delete(h.subscribed, r)
	for s := range h.held {
		if s.spec.ServedAs == r.server {
			ops = append(ops, s.setSubscribed(h, r.uri, false))
		}
	}
	return ops
}

// setSubscribed adds a holder to a URI or removes it, and returns the request that tells the server, if there is one.
func (s *Server) setSubscribed(holder *Holder, uri string, subscribed bool) *subscribeOp {
	s.mu.Lock()
	defer s.mu.Unlock()
	sub := s.subscriptions[uri]
	switch {
	case sub == nil && !subscribed:
		return nil
	case sub == nil:
		sub = &subscription{holders: map[*Holder]struct{}{}}
		s.subscriptions[uri] = sub
	}
	if !subscribed {
		delete(sub.holders, holder)
		return s.syncSubscriptionLocked(uri)
	}
	sub.holders[holder] = struct{}{}
	if sub.last != nil && sub.last.err != nil {
		// A refusal holds only for those who waited for it.
		sub.last = nil
	}
	return s.syncSubscriptionLocked(uri)
}

// syncSubscriptionLocked makes the session subscribed to a URI exactly if some holder is.
func (s *Server) syncSubscriptionLocked(uri string) *subscribeOp {
	sub := s.subscriptions[uri]
	previous, wanted := sub.last, len(sub.holders) > 0
	if previous != nil && previous.session != s.session {
		previous = nil
	}
	switch {
	case !wanted && (previous == nil || previous.err != nil):
		s.forgetSubscriptionLocked(uri)
		return nil
	case s.session == nil:
		return nil
	case previous != nil && previous.subscribe == wanted:
		return previous
	}
	ctx, cancel := context.WithCancel(s.run.ctx)
	op := &subscribeOp{session: s.session, subscribe: wanted, cancel: cancel, done: make(chan struct{})}
	if !s.pool.options.Tasks.Go(func() { s.sendSubscription(ctx, uri, op, previous) }) {
		return nil
	}
	sub.last = op
	return op
}

// sendSubscription sends op after the previous request for the same URI, so that the two cannot cross.
func (s *Server) sendSubscription(ctx context.Context, uri string, op, previous *subscribeOp) {
	defer op.cancel()
	if previous != nil {
		if previous.subscribe {
			previous.cancel()
		}
		<-previous.done
	}
	send := op.session.Unsubscribe
	if op.subscribe {
		send = op.session.Subscribe
	}
	err := s.pool.options.Tasks.Try(func() error { return send(ctx, uri) })
	if op.subscribe && err != nil && !errors.Is(err, context.Canceled) {
		s.pool.options.Log.Warn("a subscription failed", "server", s.spec.Name, "cause", err)
	}
	s.finishSubscription(uri, op, err)
}

func (s *Server) finishSubscription(uri string, op *subscribeOp, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	op.err = err
	close(op.done)
	if sub := s.subscriptions[uri]; sub != nil && sub.last == op && len(sub.holders) == 0 {
		s.forgetSubscriptionLocked(uri)
	}
}

func (s *Server) forgetSubscriptionLocked(uri string) {
	delete(s.subscriptions, uri)
	s.scheduleStopLocked()
}

// notifyHolders passes a notification that belongs to no request on to the holders that it concerns.
func (s *Server) notifyHolders(method string, params json.RawMessage) {
	var uri *string
	if method == mcpwire.NotifyResourceUpdated {
		fields, _ := rawjson.ParseObject(params)
		uri = new(fields.Text("uri"))
	}
	for holder := range s.listeners(uri) {
		if holder.options.Notify != nil {
			holder.options.Notify(s.spec.ServedAs, method, params)
		}
	}
}

// listeners returns the holders that have subscribed to a URI, or all of them for nil.
func (s *Server) listeners(uri *string) map[*Holder]struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	if uri == nil {
		return maps.Clone(s.holders)
	}
	holders := map[*Holder]struct{}{}
	for subscribed, sub := range s.subscriptions {
		// An update may name a part of the resource that was subscribed to.
		if strings.HasPrefix(*uri, subscribed) {
			maps.Copy(holders, sub.holders)
		}
	}
	return holders
}
