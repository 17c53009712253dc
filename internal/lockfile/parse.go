package lockfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"mcp-companion/internal/text/jsonc"
	"mcp-companion/internal/text/lazyregexp"
	"mcp-companion/internal/text/rawjson"
	"mcp-companion/internal/text/textfile"
)

// ErrNewer is the error for a lock that this version must neither read nor replace.
var ErrNewer = errors.New("a newer mcp-companion wrote it; upgrade this one")

const rewrite = "restore the file from version control, or run `mcp-companion sync --update-lock` to write it again"

var conflictMarker = lazyregexp.New(`(?m)^(<{7}|={7}|>{7})`)

// Parse reads a lock. Nil data, which stands for no file, is a lock with no servers. No error quotes the file.
func Parse(path string, data []byte, folders Folders) (Lock, error) {
	if data == nil {
		return Lock{}, nil
	}
	root, err := parseJSON(path, data)
	if err != nil {
		return nil, err
	}
	switch written, _ := strconv.Atoi(root.Get("version").Text()); {
	case written > version:
		return nil, fmt.Errorf("%s has version %d: %w", path, written, ErrNewer)
	case written != version:
		return nil, fmt.Errorf(`%s has no valid "version"; %s`, path, rewrite)
	}
	r, lock := reader{}, Lock{}
	for _, member := range r.members(root, "servers") {
		server := &Server{Entry: member.Value.Get("entry").Text(), Tools: map[string]Tool{}, folders: folders}
		for _, tool := range r.members(member.Value, "tools") {
			if !tool.Value.Is(jsonc.Object) {
				r.fail(tool.KeySpan, "a tool must be an object")
			}
			server.Tools[tool.Key] = folders.tool(r.object(tool.Value).With("name", rawjson.Quote(tool.Key)).Bytes())
		}
		lock[member.Key] = server
	}
	if r.err != nil {
		return nil, r.err
	}
	return lock, nil
}

func parseJSON(path string, data []byte) (*jsonc.Node, error) {
	if len(data) > maxSize {
		return nil, fmt.Errorf("%s is larger than the limit of %d MiB; %s", path, maxSize>>20, rewrite)
	}
	file, err := textfile.Decode(path, data)
	if err != nil {
		return nil, err
	}
	if at := conflictMarker().FindIndex(file.Text); at != nil {
		return nil, file.Errorf(at[0], "the file has a merge conflict; take either side, then run `mcp-companion sync --update-lock`")
	}
	if len(bytes.TrimSpace(file.Text)) == 0 {
		return nil, fmt.Errorf("%s is empty; %s", path, rewrite)
	}
	document, err := jsonc.Parse(path, data)
	if err != nil {
		return nil, fmt.Errorf("%w, or %s", err, rewrite)
	}
	return document.Root, nil
}

// reader keeps the first error.
type reader struct{ err error }

func (r *reader) fail(at textfile.Span, cause string) {
	if r.err == nil {
		r.err = &textfile.Error{Span: at, Message: cause + "; " + rewrite}
	}
}

// members returns those of the object under a key.
func (r *reader) members(parent *jsonc.Node, key string) []jsonc.Member {
	r.unique(parent)
	if !parent.Get(key).Is(jsonc.Object) {
		r.fail(parent.Span(), fmt.Sprintf("this needs %q, an object", key))
	}
	return r.unique(parent.Get(key))
}

// unique refuses a repeated key, which would show a reviewer one definition and lock another.
func (r *reader) unique(object *jsonc.Node) []jsonc.Member {
	members, seen := object.Members(), map[string]bool{}
	for _, member := range members {
		if seen[member.Key] {
			r.fail(member.KeySpan, "this key is there twice, as after a merge that kept both sides")
		}
		seen[member.Key] = true
	}
	return members
}

func (r *reader) object(node *jsonc.Node) (object rawjson.Object) {
	for _, member := range r.unique(node) {
		key := member.Key
		if key == textKey {
			r.fail(member.KeySpan, "this must be the only key of its object, and hold a list of strings")
		} else if looksLikeTextKey(key) {
			key = key[1:]
		}
		object = append(object, rawjson.Member{Name: key, Value: r.value(member.Value)})
	}
	return object
}

func (r *reader) value(node *jsonc.Node) json.RawMessage {
	switch lines := node.Get(textKey); {
	case lines.Is(jsonc.Array) && len(node.Members()) == 1:
		var text strings.Builder
		for _, line := range lines.Items() {
			if !line.Is(jsonc.String) {
				r.fail(line.Span(), "a string is expected here")
			}
			text.WriteString(line.Text())
		}
		return rawjson.Quote(text.String())
	case node.Is(jsonc.Object):
		return r.object(node).Bytes()
	case node.Is(jsonc.Array):
		var items []json.RawMessage
		for _, item := range node.Items() {
			items = append(items, r.value(item))
		}
		return rawjson.Array(items)
	default:
		return node.Raw()
	}
}
