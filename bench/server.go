package main

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"

	"mcp-companion/internal/mcpwire"
	"mcp-companion/internal/text/rawjson"
)

// serveCommand makes this program the server under test: `bench serve [TOOLS [LABEL]]`. It has the tools "small" and
// "large", and more up to TOOLS. A label other than hugeLabel only tells one instance from another.
const serveCommand = "serve"

// payload is a tool of the server, and how to tell its answer.
type payload struct {
	tool string
	size int
}

var (
	small = payload{"small", len(marker)}
	large = payload{"large", 1 << 20}
	// huge is the large tool of a server that was started with hugeLabel. With its escapes it comes to 63 MiB.
	huge = payload{"large", 63 << 20 * 81 / 84}
)

const hugeLabel = "huge"

// marker ends the text of every result.
const marker = "pong"

func (p payload) result() json.RawMessage {
	const line = "Each line of this text is about as long as a line of code, and has \"quotes\" too.\n"
	text := strings.Repeat(line, p.size/len(line)+1)[:p.size-len(marker)] + marker
	return fmt.Appendf(nil, `{"content":[{"type":"text","text":%s}]}`, rawjson.Quote(text))
}

func toolList(count int) json.RawMessage {
	tools := make([]json.RawMessage, max(count, 2))
	for i := range tools {
		name := "tool_" + strconv.Itoa(i)
		if i < 2 {
			name = []string{small.tool, large.tool}[i]
		}
		tools[i] = fmt.Appendf(nil, `{"name":%q,"description":"Returns a fixed text, whatever it is given.",`+
			`"inputSchema":{"type":"object","properties":{"text":{"type":"string"}}},"annotations":{"readOnlyHint":true}}`, name)
	}
	return fmt.Appendf(nil, `{"tools":%s}`, rawjson.Array(tools))
}

// serve does as little as a server can, so that what is measured is the way to it.
func serve(args []string) {
	tools := 0
	if len(args) > 0 {
		tools, _ = strconv.Atoi(args[0])
	}
	smallResult, largeResult := small.result(), sync.OnceValue(large.result)
	if slices.Contains(args, hugeLabel) {
		largeResult = huge.result
	}
	in, out := mcpwire.NewReader(os.Stdin), mcpwire.NewWriter(os.Stdout)
	for {
		line, err := in.ReadLine()
		if err != nil {
			return
		}
		request, err := mcpwire.Parse(line)
		if err != nil || !request.IsRequest() {
			continue
		}
		params, _ := rawjson.ParseObject(request.Params)
		answer := mcpwire.Message{ID: request.ID}
		switch request.Method {
		case "tools/call":
			if answer.Result = smallResult; params.Text("name") == large.tool {
				answer.Result = largeResult()
			}
		case "initialize":
			answer.Result = fmt.Appendf(nil, `{"protocolVersion":%s,"capabilities":{"tools":{}},"serverInfo":{"name":"bench","version":"1"}}`,
				params.Get("protocolVersion"))
		case "tools/list":
			answer.Result = toolList(tools)
		case "ping":
			answer.Result = json.RawMessage(`{}`)
		default:
			answer.Error = mcpwire.Errorf(mcpwire.CodeMethodNotFound, "method not found").Raw
		}
		if out.Write(answer) != nil {
			return
		}
	}
}
