package relay

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"mcp-companion/internal/host"
	"mcp-companion/internal/mcpwire"
	"mcp-companion/internal/text/lazyregexp"
	"mcp-companion/internal/text/rawjson"
)

// maxLinked is the number of resources linked in results that are sure to be remembered.
const maxLinked = 1 << 14

var templateExpression = lazyregexp.New(`\{[^{}]*\}`)

// resourceOwners maps a resource to its server. URIs are never rewritten, because they also occur in text.
type resourceOwners struct {
	mu sync.Mutex
	// index is nil after a list has changed, and changes counts those invalidations.
	index   *resourceIndex
	changes int
	// linked and linkedBefore are two generations of the resources seen in results. The key is a digest, since a URI
	// may hold data.
	linked, linkedBefore map[[sha256.Size]byte]string
}

type resourceIndex struct {
	listed    map[string][]string
	templates []template
}

type template struct {
	server, text string
	literals     []string
}

// owner returns the server of a URI, or of a URI template.
func (s *stream) owner(ctx context.Context, uri string) (string, error) {
	if s.only != "" {
		return s.only, nil
	}
	s.owners.mu.Lock()
	index, changes, key := s.owners.index, s.owners.changes, sha256.Sum256([]byte(uri))
	linkedBy, ok := s.owners.linked[key]
	if !ok {
		linkedBy = s.owners.linkedBefore[key]
	}
	s.owners.mu.Unlock()
	if strings.HasPrefix(uri, mcpwire.AppScheme) {
		// An app's page need not be listed: the tool that names it is as good as a link.
		tools, err := s.project().List(ctx, mcpwire.Tools)
		if err != nil {
			return "", err
		}
		s.apps.record(tools)
		linkedBy = cmp.Or(s.apps.pageOwner(uri), linkedBy)
	}

	if index != nil {
		if server := index.find(uri, linkedBy); server != "" {
			return server, nil
		}
	}
	index, err := s.indexResources(ctx)
	if err != nil {
		return "", err
	}
	s.owners.mu.Lock()
	if s.owners.changes == changes {
		s.owners.index = index
	}
	s.owners.mu.Unlock()
	if server := index.find(uri, linkedBy); server != "" {
		return server, nil
	}

	candidates := slices.DeleteFunc(s.project().Servers(ctx), func(server host.Server) bool {
		return !mcpwire.ParseCapabilities(server.Capabilities).Has(mcpwire.CapResources)
	})
	if len(candidates) == 1 {
		return candidates[0].Name, nil
	}
	return "", withData(mcpwire.Errorf(mcpwire.CodeResourceNotFound,
		"resource not found: no server lists %.200q, has a template for it or named it in a result", uri),
		rawjson.Object{{Name: "uri", Value: rawjson.Quote(uri)}})
}

func (s *stream) indexResources(ctx context.Context) (*resourceIndex, error) {
	index := &resourceIndex{listed: map[string][]string{}}
	var group errgroup.Group
	each := func(kind mcpwire.ListKind, add func(server, key string)) {
		group.Go(func() error {
			return s.recoverPanic(kind.Method(), func() error {
				listings, err := s.project().List(ctx, kind)
				list, _ := flatten(listings)
				for _, item := range list {
					add(item.server, item.name)
				}
				return err
			})
		})
	}
	each(mcpwire.Resources, func(server, uri string) { index.listed[uri] = append(index.listed[uri], server) })
	each(mcpwire.Templates, func(server, text string) {
		index.templates = append(index.templates, template{server, text, templateExpression().Split(text, -1)})
	})
	return index, group.Wait()
}

// find prefers a server that lists the resource, so that another server cannot take it over by linking to it.
func (x *resourceIndex) find(uri, linkedBy string) string {
	if listers := x.listed[uri]; len(listers) > 0 && !slices.Contains(listers, linkedBy) {
		return listers[0]
	}
	if linkedBy != "" {
		return linkedBy
	}
	server, best := "", -1
	for _, t := range x.templates {
		if t.text == uri {
			return t.server
		}
		if length := t.matchLength(uri); length > best {
			server, best = t.server, length
		}
	}
	return server
}

// matchLength counts the literal characters of a template that uri matches, or returns -1. An expression matches any
// text, because it is for the server to validate variables.
func (t template) matchLength(uri string) int {
	first, last := t.literals[0], t.literals[len(t.literals)-1]
	rest, ok := strings.CutPrefix(uri, first)
	if !ok || len(t.literals) == 1 {
		return -1
	}
	if rest, ok = strings.CutSuffix(rest, last); !ok {
		return -1
	}
	length := len(first) + len(last)
	for _, literal := range t.literals[1 : len(t.literals)-1] {
		if _, rest, ok = strings.Cut(rest, literal); !ok {
			return -1
		}
		length += len(literal)
	}
	return length
}

func (o *resourceOwners) invalidate() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.index = nil
	o.changes++
}

// recordLinks records the resources that a result links to or embeds. Most results have none.
func (o *resourceOwners) recordLinks(server string, result *mcpwire.Result) {
	if !result.MayHaveMember("uri") || !bytes.Contains(result.Raw, []byte(`"uri"`)) {
		return
	}
	for _, member := range []string{"content", "messages", "contents"} {
		items, _ := rawjson.ParseArray(result.Fields().Get(member))
		for _, encoded := range items {
			item, _ := rawjson.ParseObject(encoded)
			for _, wrapper := range []string{"content", "resource"} {
				if inner := item.Object(wrapper); inner != nil {
					item = inner
				}
			}
			if uri := item.Text("uri"); uri != "" {
				o.remember(server, uri)
			}
		}
	}
}

func (o *resourceOwners) remember(server, uri string) {
	key := sha256.Sum256([]byte(uri))
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.linked == nil || len(o.linked) >= maxLinked {
		o.linked, o.linkedBefore = map[[sha256.Size]byte]string{}, o.linked
	}
	o.linked[key] = server
}
