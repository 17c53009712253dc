package activity

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"

	"mcp-companion/internal/text/rawjson"
)

// maxPayload keeps a few huge calls from pushing all others out of the store.
const maxPayload = 1 << 20

// payload is what is kept of a call's arguments or of its result.
type payload struct {
	json    json.RawMessage
	dropped []droppedMember
}

// droppedMember was too large to keep. With no name, it is the whole payload.
type droppedMember struct {
	name  string
	bytes int
}

// keep copies an object, less as many of its largest members as it takes to fit. It never cuts a value, since part of a
// secret could no longer be masked. members are the object's, if it has been split already.
func keep(data json.RawMessage, members rawjson.Object) payload {
	if len(data) <= maxPayload {
		return payload{json: bytes.Clone(data)}
	}
	const maxDropped, maxName = 20, 200
	if members == nil {
		members, _ = rawjson.ParseObject(data)
	}
	size, dropped := len(data), []droppedMember(nil)
	for len(members) > 0 && len(dropped) < maxDropped {
		largest := slices.MaxFunc(members, func(a, b rawjson.Member) int { return cmp.Compare(len(a.Value), len(b.Value)) })
		if len(largest.Name) > maxName {
			break
		}
		members, size = members.Without(largest.Name), size-len(largest.Value)
		dropped = append(dropped, droppedMember{largest.Name, len(largest.Value)})
		if size <= maxPayload {
			return payload{members.Bytes(), dropped}
		}
	}
	return payload{dropped: []droppedMember{{bytes: len(data)}}}
}

// mask is the only way in which a payload leaves the store.
func (h History) mask(held payload) payload {
	if len(held.json) > maxPayload {
		// The call still runs.
		held = keep(held.json, nil)
	}
	var masked payload
	if held.json != nil {
		masked.json = h.Masker.MaskPromptJSON(held.json)
	}
	for _, member := range held.dropped {
		masked.dropped = append(masked.dropped, droppedMember{h.Masker.MaskPrompt(member.name), member.bytes})
	}
	return masked
}
