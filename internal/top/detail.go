package top

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/display"
)

const (
	labelWidth = 10
	// recentSteps is how many messages and tool calls an agent's page has.
	recentSteps = 40
)

// labelled wraps text beside its label. It is empty for no text.
func labelled(labelStyle ansi.Style, label string, style ansi.Style, text string, width int) []string {
	if text == "" {
		return nil
	}
	lines := wrap(style, text, width-labelWidth)
	for n, line := range lines {
		lines[n] = paint(labelStyle, fmt.Sprintf("%-*s", labelWidth, label)) + line
		label = ""
	}
	return lines
}

func joined(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ", ")
}

// detail starts with why the agent needs its user, since a small screen shows no more.
func (a agent) detail(now time.Time, width int) []string {
	style, _ := a.look()
	heading := []string{paint(strong, a.ID) + "  " + paint(style, a.state()), display.Duration(now.Sub(a.since()))}
	lines := []string{fitting(heading, " for ", width)}
	add := func(label string, style ansi.Style, text string) {
		lines = append(lines, labelled(faint, label, style, text, width)...)
	}
	if a.why() != a.Title {
		add("Now", strong, a.why())
	}
	if a.loop != nil {
		if !strings.Contains(a.why(), a.loop.Summary) {
			add("Loop", bad, a.loop.Summary)
		}
		label := "Evidence"
		for _, call := range a.loop.Evidence {
			add(label, normal, describeCall(call))
			add("", faint, call.OutputPreview)
			label = ""
		}
	}
	if !strings.Contains(a.why(), a.budget) {
		add("Budget", bad, a.budget)
	}
	add("Host", normal, a.Host)
	add("Title", normal, a.Title)
	add("Project", normal, joined(a.ProjectPath, a.Branch))
	add("Agent", normal, joined(strings.TrimSpace(a.DisplayName+" "+a.Version), a.Model))
	add("Cost", normal, joined(cmp.Or(display.Cost(a.Stats.Usage), "unknown"), display.Burn(a.Instance)))
	add("Tokens", normal, a.tokens())
	add("Context", normal, a.context())
	add("Work", normal, fmt.Sprintf("model calls %d, tool calls %d, tool errors %d", a.Stats.RequestCount, a.Stats.ToolCallCount, a.Stats.ToolErrorCount))
	add("Control", normal, a.control())
	add("Session", normal, a.SessionID)
	if a.Terminal != nil {
		add("Terminal", normal, joined(a.Terminal.Tmux, a.Terminal.TTY))
	}
	label := "Subagents"
	for _, s := range a.Subagents {
		add(label, normal, joined(cmp.Or(s.Role, s.ID), string(s.State), s.Title, s.Model))
		label = ""
	}
	if steps := a.steps(now, width); len(steps) > 0 {
		lines = slices.Concat(lines, []string{"", paint(faint, "Latest first")}, steps)
	}
	return lines
}

func (a agent) tokens() string {
	total, s := display.Tokens(a.Instance), a.Stats
	if s.TotalTokens == 0 {
		return cmp.Or(total, "unknown")
	}
	return fmt.Sprintf("%s: %s input, %s cache read, %s cache write, %s output", total,
		display.Count(s.InputTokens), display.Count(s.CacheReadTokens), display.Count(s.CacheWriteTokens), display.Count(s.OutputTokens))
}

func (a agent) context() string {
	switch c := a.Context; {
	case c == nil:
		return "unknown"
	case c.WindowTokens == 0:
		return display.Count(c.UsedTokens) + " of an unknown window"
	default:
		return fmt.Sprintf("%s, %s of %s", display.Context(a.Instance), display.Count(c.UsedTokens), display.Count(c.WindowTokens))
	}
}

func (a agent) control() string {
	if a.Host != "" {
		return display.Remote(a.Instance)
	}
	if !a.Haltable {
		return "watched only; halting needs `amp run` or `amp hooks install`"
	}
	return joined("can be halted and steered", display.Via(a.Instance))
}

func describeCall(call event.ToolCall) string {
	text := call.Name + " " + cmp.Or(call.Summary, call.InputPreview)
	switch {
	case call.Status == event.ToolPending:
		return text + " (running)"
	case call.ExitCode != nil && *call.ExitCode != 0:
		return fmt.Sprintf("%s (exit %d)", text, *call.ExitCode)
	case call.Status == event.ToolError:
		return text + " (" + cmp.Or(string(call.Outcome), "failed") + ")"
	default:
		return text
	}
}

// steps is the latest messages and tool calls, newest first.
func (a agent) steps(now time.Time, width int) (lines []string) {
	type step struct {
		at    event.Millis
		style ansi.Style
		text  string
	}
	var steps []step
	for _, message := range a.Session.Messages {
		style := normal
		if message.Role == event.User {
			style = strong
		}
		steps = append(steps, step{message.Timestamp, style, string(message.Role) + ": " + message.ContentPreview})
	}
	for _, call := range a.Session.ToolCalls {
		style := faint
		if call.Status == event.ToolError {
			style = bad
		}
		steps = append(steps, step{call.Timestamp, style, describeCall(call)})
	}
	slices.SortStableFunc(steps, func(a, b step) int { return cmp.Compare(a.at, b.at) })
	for _, s := range slices.Backward(steps[max(len(steps)-recentSteps, 0):]) {
		lines = append(lines, labelled(faint, display.Duration(now.Sub(s.at.Time()))+" ago", s.style, s.text, width)...)
	}
	return lines
}
