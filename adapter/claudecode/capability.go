package claudecode

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

// noteCapabilities adds the MCP servers and the hook that an attachment tells of.
// A hook that prints nothing leaves none, unless it is one for Stop.
func (p *parser) noteCapabilities(kind string) {
	attachment := p.line.attachment
	switch {
	case p.usageOnly:
	case kind == "deferred_tools_delta":
		var last string
		for _, tool := range attachment.get("addedNames").ForEach {
			if server := event.MCPServerOf(tool.Str); server != "" && server != last {
				last = server
				p.add(event.MCPServerNote(server))
			}
		}
	case strings.HasPrefix(kind, "hook_"):
		// What a hook adds to the context is an attachment of its own, with no command.
		command := cmp.Or(attachment.get("command").Str, attachment.get("blockingError.command").Str)
		p.noteHook(command, attachment.get("hookEvent").Str)
	}
}

func (p *parser) noteStopHooks() {
	for _, hook := range p.line.get("hookInfos").ForEach {
		p.noteHook(hook.Get("command").Str, "Stop")
	}
}

func (p *parser) noteHook(command, at string) {
	if name := programOf(command); name != "" {
		p.add(event.HookNote(name, at))
	}
}

// programOf names a command by its program, or by the script that an
// interpreter is given. Its other words may be private.
func programOf(command string) (name string) {
	interpreters := []string{"sh", "bash", "zsh", "env", "node", "bun", "npx", "python", "python3", "uv", "uvx", "run"}
	for word := range strings.FieldsSeq(command) {
		if word = strings.Trim(word, `"';`); word == "" || word[0] == '-' || strings.Contains(word, "=") {
			continue
		}
		if name = path.Base(strings.ReplaceAll(word, `\`, "/")); !slices.Contains(interpreters, name) {
			break
		}
	}
	return name
}
