package top

import (
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/display"
)

// Colours are of the terminal's own palette, which suits its background, light or dark.
//
// Lip Gloss is not used, nor Bubbles, which imports it: merely linked, it runs
// `tmux info` at the start of every amp command in a tmux pane.
var (
	normal  ansi.Style
	strong  = ansi.Style{}.Bold()
	faint   = ansi.Style{}.Faint()
	chosen  = ansi.Style{}.Bold().Reverse(true)
	urgent  = ansi.Style{}.ForegroundColor(ansi.IndexedColor(16)).BackgroundColor(ansi.IndexedColor(214))
	bad     = ansi.Style{}.Bold().ForegroundColor(ansi.Red)
	good    = ansi.Style{}.ForegroundColor(ansi.Green)
	working = ansi.Style{}.ForegroundColor(ansi.Cyan)
)

// nearlyFull is the percentage from which a context or a quota stands out.
const nearlyFull = 85

// paint is the way for text to the screen: it is made inert, and then styled.
func paint(style ansi.Style, text string) string {
	if text = display.Plain(text); len(style) == 0 || text == "" {
		return text
	}
	return style.Styled(text)
}

// wrap is paint for text that may take several lines.
func wrap(style ansi.Style, text string, width int) []string {
	lines := strings.Split(ansi.Wrap(display.Plain(text), max(width, 2), ""), "\n")
	for n, line := range lines {
		lines[n] = paint(style, line)
	}
	return lines
}

// fitting joins as many of the first parts as fit in width.
func fitting(parts []string, separator string, width int) string {
	for len(parts) > 1 && ansi.StringWidth(strings.Join(parts, separator)) > width {
		parts = parts[:len(parts)-1]
	}
	return strings.Join(parts, separator)
}

// look gives a state its style, and a mark that needs no colour.
func (a agent) look() (style ansi.Style, mark string) {
	switch {
	case a.Stale:
		return faint, " "
	case a.State == event.Waiting:
		return urgent, "!"
	case a.looping(), a.Reason == event.ReasonFailed:
		return bad, "!"
	case a.State == event.Completed:
		return good, " "
	case display.IsWorking(a.State):
		return working, " "
	default:
		return faint, " "
	}
}

func fullness(percent float64) ansi.Style {
	if percent >= nearlyFull {
		return bad
	}
	return normal
}

// meter draws a percentage in ten cells.
func meter(percent float64) string {
	full := max(min(int(percent/10+0.5), 10), 0)
	return paint(fullness(percent), strings.Repeat("━", full)) + paint(faint, strings.Repeat("┄", 10-full))
}
