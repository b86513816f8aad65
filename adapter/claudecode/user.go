package claudecode

import (
	"slices"
	"strconv"
	"strings"

	"github.com/agent-monitor-proxy/amp/bus/event"
)

const (
	interruptMarker = "[Request interrupted by user"
	notificationTag = "<task-notification>"
)

// An input is what a message in the user's role really is.
type input int

const (
	inputNone input = iota
	inputPrompt
	inputInterrupt
	// inputAutomatic sets the agent to work with no person behind it.
	inputAutomatic
)

// classify reads the content of a user line or of a queued command, and hands
// any tool results in it to result.
func (l *line) classify(content value, result func(*block)) (input, string) {
	var texts []string
	var results, images bool
	eachBlock(content, func(b *block) {
		switch {
		case b.kind == "tool_result":
			results = true
			result(b)
		case b.kind != "text":
			images = true
		case !content.isArray() || !hasPrefix(b.text.str(), "<system-reminder>", "<ide_"):
			texts = append(texts, b.text.text())
		}
	})
	text := strings.Join(texts, "\n")
	typed := l.person && !results
	switch {
	case !typed && strings.HasPrefix(text, interruptMarker):
		return inputInterrupt, text
	case results, l.generated, len(texts) == 0 && !images, text == "/compact",
		hasPrefix(text, "<command-name>", "<command-message>", "<local-command-", "<bash-input>", "<bash-stdout>", "<bash-stderr>"):
		return inputNone, ""
	case l.automatic, !typed && hasPrefix(text, notificationTag, "<teammate-message"):
		return inputAutomatic, text
	}
	return inputPrompt, text
}

func hasPrefix(s string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(s, prefix) })
}

func (p *parser) user() {
	l := &p.line
	if origin := p.statedOrigin(); origin != "" {
		p.Fork.Origin = origin
	}
	p.turn().Asked = l.at
	if p.usageOnly && l.opensWithResult() {
		return
	}
	p.addInput(l.classify(l.message.member("content"), p.addToolResult))
}

func (p *parser) attachment() {
	l := &p.line
	switch kind := l.attachment.get("type").Str; kind {
	case "model":
		info := p.surroundings()
		info.Model = "" // the user's choice replaces all that was known of the window
		if name := l.attachment.get("identity.modelId").Str; name != "" {
			p.describe(withModel(info, name, 0))
		}
	case "queued_command": // what arrived in the middle of a turn
		mode := l.attachment.get("commandMode").Str
		l.automatic = (mode != "" && mode != "prompt") || isAutomatic(l.attachment.get("origin.kind").Str)
		l.generated = l.attachment.get("isMeta").Bool()
		p.addInput(l.classify(l.attachment.member("prompt"), func(*block) {}))
	default:
		p.noteCapabilities(kind)
	}
}

func (p *parser) addInput(kind input, text string) {
	switch kind {
	case inputNone:
	case inputInterrupt:
		p.endTurn(event.Interrupted, "")
	case inputAutomatic:
		p.findOrigin()
		p.openTurn(false)
		for _, notification := range strings.Split(text, notificationTag)[1:] {
			p.endSubagent(element(notification, "task-id"), element(notification, "status"))
		}
	case inputPrompt:
		p.findOrigin()
		p.describe(p.surroundings())
		p.openTurn(true)
		p.add(event.Record{Kind: event.KindPrompt, ID: p.line.id(), Text: text})
	}
}

// element returns what the first <name> in text encloses.
func element(text, name string) string {
	_, rest, _ := strings.Cut(text, "<"+name+">")
	value, _, _ := strings.Cut(rest, "<")
	return value
}

func (p *parser) addToolResult(b *block) {
	if b.id == "" {
		return
	}
	l := &p.line
	tool := &event.ToolUse{Output: contentText(b.body)}
	outcome := event.Succeeded
	switch {
	case !b.failed:
		if ranToSuccess(string(l.result)) {
			tool.ExitCode = new(0)
		}
	case l.cutShort, strings.HasPrefix(tool.Output, interruptMarker):
		outcome = event.Interrupted
	case l.denied, strings.HasPrefix(tool.Output, "The user doesn't want to"):
		outcome = event.Denied
	default:
		outcome, tool.ExitCode = event.Failed, exitCode(tool.Output)
	}
	if p.endsSubagents && strings.Contains(string(l.result), `"agentId"`) {
		p.endSubagent(l.result.get("agentId").Str, l.result.get("status").Str)
	}
	p.add(event.Record{Kind: event.KindToolCall, ID: strings.Clone(b.id), End: l.at, Outcome: outcome, Tool: tool})
}

// ranToSuccess reports whether result is that of a shell command that exited
// with 0: not one left in the background, nor one whose other code was excused.
func ranToSuccess(result string) bool {
	return strings.HasPrefix(result, `{"stdout"`) &&
		!strings.Contains(result, `backgroundTaskId":`) &&
		!strings.Contains(result, `returnCodeInterpretation":`)
}

func exitCode(output string) *int {
	first, _, _ := strings.Cut(output, "\n")
	digits, found := strings.CutPrefix(first, "Exit code ")
	if code, err := strconv.Atoi(digits); found && err == nil {
		return &code
	}
	return nil
}
