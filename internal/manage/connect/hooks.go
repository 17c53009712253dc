package connect

import (
	"encoding/json"
	"strings"
	"time"

	"mcp-companion/internal/claudehook"
	"mcp-companion/internal/manage/connect/journal"
	"mcp-companion/internal/text/jsonc"
	"mcp-companion/internal/text/lazyregexp"
	"mcp-companion/internal/text/shell"
	"mcp-companion/server/api"
)

// hooksClient is the one client whose hooks can answer its own prompt.
const hooksClient = claudehook.Client

// hookEvents are those that `mcp-companion hook` handles. One with no matcher fires for every tool.
var hookEvents = []struct {
	name, matcher string
	// waits is set where the hook waits for the user.
	waits bool
}{
	{name: "UserPromptSubmit"},
	{name: "PreToolUse", matcher: "mcp__.*"},
	{name: "PermissionRequest", waits: true},
	{name: "PostToolUse"},
	{name: "PostToolUseFailure"},
	{name: "Stop"},
}

// hookTimeout keeps a hook that hangs from holding up the agent for long.
const hookTimeout = 10 * time.Second

type hookGroup struct {
	Matcher string        `json:"matcher,omitempty"`
	Hooks   []hookCommand `json:"hooks"`
}

type hookCommand struct {
	Type    string `json:"type"`
	Command string `json:"command"`
	// Timeout is in seconds.
	Timeout int64 `json:"timeout"`
}

// installedHook is a hook in the user's settings that runs the companion.
type installedHook struct {
	event string
	// program is empty if only a shell could tell.
	program string
	at      api.Span
	// group is the item of the event's list that has the hook. It is nil if that has other hooks too.
	group json.RawMessage
}

var hookLine = lazyregexp.New(`^(.*mcp-companion(?:\.exe)?['"]?) hook ` + hooksClient + `\b`)

func (p *plan) installedHooks() []installedHook {
	if p.client.ID != hooksClient {
		return nil
	}
	file, err := p.edits.open(p.place.Settings)
	if err != nil {
		return nil // reading the rules reports it
	}
	var found []installedHook
	for _, event := range file.Root.Get("hooks").Members() {
		for _, group := range event.Value.Items() {
			hooks := group.Get("hooks").Items()
			for _, hook := range hooks {
				match := hookLine().FindStringSubmatch(hook.Get("command").Text())
				if match == nil {
					continue
				}
				installed := installedHook{event: event.Key, program: unquote(match[1]), at: hook.Get("command").Span()}
				if len(hooks) == 1 {
					installed.group = group.Raw()
				}
				found = append(found, installed)
			}
		}
	}
	return found
}

// unquote returns the word that shell.Command would write that way, or else "".
func unquote(quoted string) string {
	word := strings.ReplaceAll(strings.Trim(quoted, `'"`), `'\''`, `'`)
	if shell.Command(word) != quoted {
		return ""
	}
	return word
}

func hookPlace(event string) journal.Place {
	return journal.Place{Path: []string{"hooks", event}, Item: true}
}

// writeHooks adds the hooks beside the user's own. One that the user has edited stays, unless its program is gone.
func (p *plan) writeHooks() error {
	file, err := p.edits.open(p.place.Settings)
	if err != nil {
		return err
	}
	present := map[string]bool{}
	for _, hook := range p.installedHooks() {
		if hook.group == nil || !isMissing(hook.program) {
			present[hook.event] = true
		} else if err := file.Remove(choiceTag, hookPlace(hook.event), hook.group); err != nil {
			return err
		}
	}
	words := []string{p.program, "hook", hooksClient}
	if p.Home != p.defaultHome() {
		words = append(words, "--home", p.Home)
	}
	for _, event := range hookEvents {
		timeout := hookTimeout
		if event.waits {
			timeout = p.longestWait()
		}
		group := hookGroup{event.matcher, []hookCommand{{"command", shell.Command(words...), int64(timeout / time.Second)}}}
		if !present[event.name] {
			if err := file.Put(choiceTag, hookPlace(event.name), jsonc.Encode(group)); err != nil {
				return err
			}
		}
	}
	if off := file.Root.Get("disableAllHooks"); off.Bool() {
		p.advise(off.Span(), api.SeverityWarning, "this setting switches every hook off; remove it for the companion's hooks to run")
	}
	return nil
}

// removeHooks takes out those that the journal has left, because the user has edited them.
func (p *plan) removeHooks() error {
	for _, hook := range p.installedHooks() {
		if hook.group == nil {
			p.advise(hook.at, api.SeverityWarning, "this hook runs the companion, in one group with your own; delete it by hand")
			continue
		}
		file, err := p.edits.open(p.place.Settings)
		if err == nil {
			err = file.Remove(choiceTag, hookPlace(hook.event), hook.group)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
