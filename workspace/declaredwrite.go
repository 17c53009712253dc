package workspace

import (
	"bytes"
	"slices"

	"mcp-companion/internal/text/jsonc"
	"mcp-companion/internal/text/rawjson"
	"mcp-companion/server/api"
)

// JSON returns the entry as a binding has it, indented.
func (d Declaration) JSON() []byte {
	text, _ := rawjson.Indent(jsonc.Encode(d))
	return text
}

// Check returns what a teammate would read if a binding had the declaration under key, with its problems and warnings.
func (d Declaration) Check(key string) *Declared {
	return readEntry(jsonc.Member{Key: key, Value: d.node()})
}

func (d Declaration) node() *jsonc.Node {
	document, err := jsonc.Parse(BindingFile, d.JSON())
	if err != nil {
		// Only a text above the limit for files gets here. The empty entry is refused.
		return Declaration{}.node()
	}
	return document.Root
}

// Declare writes an entry into the binding of the project at root, which is created if need be. Of an entry that is there,
// only the values that differ are rewritten, so its comments stay.
func Declare(root, key string, declaration Declaration) error {
	d, old, err := openBindingEdit(root)
	if err != nil {
		return err
	}
	var before *jsonc.Node
	if entry := old.Entry(key); entry != nil {
		if err := entry.Err(); err != nil {
			return api.Invalid("%s The file was left as it is; fix or delete that entry first.", sentence(err.Error()))
		}
		written := entry.Declaration
		if written.Transport() != declaration.Transport() {
			// The file may spell out the default, which would not fit the new kind.
			written.Type = written.Transport()
		}
		before = written.node()
	}
	d.update([]string{DeclaredKey, key}, before, declaration.node())
	if d.err != nil {
		return api.Invalid("%s The file was left as it is.", sentence(d.err.Error()))
	}
	switch written := ParseBinding(d.path, d.text).Entry(key); {
	case written == nil:
		return api.Invalid("%s already declares %d servers, which is the most; remove one first", d.path, maxDeclared)
	case written.Err() != nil:
		return api.Invalid("%s was left as it is, since the entry would have an error: %s", d.path, written.Problems[0].Message)
	}
	return d.save()
}

// update makes the edits that turn the value at path from before, which may be nil, into after.
func (d *bindingEdit) update(path []string, before, after *jsonc.Node) {
	switch {
	case after == nil:
		d.edit(func(document *jsonc.Document) ([]byte, error) { return document.Delete(path) })
	case before.Is(jsonc.Object) && after.Is(jsonc.Object):
		for _, member := range after.Members() {
			d.update(append(slices.Clip(path), member.Key), before.Get(member.Key), member.Value)
		}
		for _, member := range before.Members() {
			if after.Get(member.Key) == nil {
				d.update(append(slices.Clip(path), member.Key), member.Value, nil)
			}
		}
	case before == nil || !bytes.Equal(before.Raw(), after.Raw()):
		d.edit(func(document *jsonc.Document) ([]byte, error) { return document.Set(path, after.Raw()) })
	}
}
