package toolsearch

import (
	"encoding/json"
	"fmt"
	"strings"

	"mcp-companion/internal/text/printable"
	"mcp-companion/internal/text/rawjson"
	"mcp-companion/internal/text/toolname"
)

// The four tools that stand for all the others.
const (
	SearchTools   = "search_tools"
	DescribeTools = "describe_tools"
	CallReadTool  = "call_read_tool"
	CallTool      = "call_tool"
)

// IsSearchTool reports whether a name is one of the four.
func IsSearchTool(name string) bool {
	return name == SearchTools || name == DescribeTools || name == CallReadTool || name == CallTool
}

// OwnName returns the server's own name for the tool.
func (t Tool) OwnName() string { return toolname.Own(t.Definition) }

const (
	searchSchema = `{"type":"object","properties":{` +
		`"query":{"type":"string","description":"What you want to do, in a few words, or a tool's name"},` +
		`"server":{"type":"string","description":"Only this server. With no query, all of its tools"},` +
		`"limit":{"type":"integer","description":"How many tools at most"}}}`
	describeSchema = `{"type":"object","properties":{"names":{"type":"array","items":{"type":"string"},"description":"Full names from search_tools"}},"required":["names"]}`
	callSchema     = `{"type":"object","properties":{"name":{"type":"string","description":"A full name from search_tools"},` +
		`"arguments":{"type":"object","additionalProperties":true,"description":"That tool's arguments"}},"required":["name"]}`

	localRead = `{"readOnlyHint":true,"openWorldHint":false}`

	// maxServerList keeps the description of search_tools within the 1,024 characters that some providers allow.
	maxServerList = 750
)

// Definitions returns the four tools. The first names the servers, so that the model knows what there is to find.
func (s Settings) Definitions(servers []string) []json.RawMessage {
	define := func(name, description, schema, annotations string) json.RawMessage {
		return fmt.Appendf(nil, `{"name":%q,"description":%s,"inputSchema":%s,"annotations":%s}`, name, rawjson.Quote(description), schema, annotations)
	}
	return []json.RawMessage{
		define(SearchTools, "Finds tools of the user's MCP servers, which are not listed. Search before you conclude that a task cannot be done. "+
			"Gives each tool's full name and parameters. With no arguments, lists the servers."+s.nameServers(servers), searchSchema, localRead),
		define(DescribeTools, "Gives the whole definitions of tools that search_tools found, with the schemas of their arguments.", describeSchema, localRead),
		define(CallReadTool, "Calls a tool that search_tools marks [read-only], and refuses any other.", callSchema, `{"readOnlyHint":true}`),
		define(CallTool, "Calls any tool that search_tools found. For one marked [read-only], use call_read_tool.", callSchema, `{"readOnlyHint":false}`),
	}
}

// nameServers gives up the descriptions, and then the last names, to stay short.
func (s Settings) nameServers(servers []string) string {
	if len(servers) == 0 {
		return ""
	}
	described := make([]string, len(servers))
	for i, name := range servers {
		if described[i] = name; s.Descriptions[name] != "" {
			described[i] += fmt.Sprintf(" (%.80s)", printable.Escape(s.Descriptions[name]))
		}
	}
	list := strings.Join(described, ", ")
	if len(list) > maxServerList {
		list = strings.Join(servers, ", ")
	}
	if len(list) > maxServerList {
		list = list[:strings.LastIndex(list[:maxServerList], ", ")] + " and more"
	}
	return " Servers: " + list + "."
}

// Renamed returns the tool's definition with its full name.
func (t Tool) Renamed() json.RawMessage {
	definition, _ := rawjson.ParseObject(t.Definition)
	return definition.With("name", rawjson.Quote(t.Name)).Bytes()
}

// IsMarkedReadOnly reports what the server says of the tool. The gate has the last word on that.
func (t Tool) IsMarkedReadOnly() bool {
	definition, _ := rawjson.ParseObject(t.Definition)
	return string(definition.Object("annotations").Get("readOnlyHint")) == "true"
}
