package top

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/agent-monitor-proxy/amp/bus/event"
	"github.com/agent-monitor-proxy/amp/internal/client"
	"github.com/agent-monitor-proxy/amp/internal/display"
)

// roomy is the height from which the screen spends lines on spacing.
const roomy = 16

func (m *model) View() tea.View {
	head, foot := m.head(), m.foot()
	room := max(m.height-len(head)-len(foot), 0)
	body := make([]string, room)
	if m.page == listPage {
		copy(body, m.list(room))
	} else {
		copy(body, m.scrolled())
	}
	lines := slices.Concat(head, body, foot)
	lines = lines[:min(len(lines), m.height)]
	for n, line := range lines {
		lines[n] = ansi.Truncate(line, m.width, "…")
	}

	view := tea.NewView(strings.Join(lines, "\n"))
	view.AltScreen, view.WindowTitle = true, "amp top"
	if waiting := m.count(isWaiting); waiting > 0 && m.outage == nil {
		view.WindowTitle = fmt.Sprintf("(%d) amp top", waiting)
	}
	if m.typing != nothing && len(lines) > 1 {
		_, column := m.input()
		view.Cursor = tea.NewCursor(column, len(lines)-2)
	}
	return view
}

func isWaiting(state event.State) bool { return state == event.Waiting }

func (m *model) count(counts func(event.State) bool) (n int) {
	for _, i := range m.Instances {
		if counts(i.State) && !i.Stale {
			n++
		}
	}
	return n
}

// head covers every agent, whatever the filter.
func (m *model) head() []string {
	parts := []string{paint(strong, "amp")}
	if m.daemon != nil {
		if label := m.daemon.Health.Label; label != "" {
			parts[0] += " " + paint(faint, "("+label+")")
		}
		parts = append(parts, m.totals()...)
	}
	lines := []string{fitting(parts, "  ", m.width)}
	if m.outage != nil {
		lines = append(lines, paint(bad, "Reconnecting; this is not current.")+" "+paint(normal, m.advice()))
	} else if m.height >= roomy {
		lines = append(lines, "")
	}
	return lines
}

func (m *model) advice() string {
	if errors.Is(m.outage, client.ErrNoDaemon) {
		return "Start amp with `amp start`."
	}
	return m.outage.Error()
}

func (m *model) totals() []string {
	need := paint(faint, "none waiting")
	if waiting := m.count(isWaiting); waiting > 0 {
		need = paint(urgent, fmt.Sprintf(" %d waiting ", waiting))
	}
	parts := []string{need}
	if len(m.Instances) > 0 {
		parts = append(parts, fmt.Sprintf("%d of %d working", m.count(display.IsWorking), len(m.Instances)), paint(strong, cmp.Or(display.Cost(m.Summary.Usage), "cost unknown")))
	}
	burn, more, stale := 0.0, "", 0
	for _, i := range m.Instances {
		if i.Stale {
			stale++
		} else if rate := i.Stats.BurnUSDPerHour; rate != nil {
			burn += *rate
		} else {
			more = "+"
		}
	}
	if burn > 0 {
		parts = append(parts, display.Dollars(burn)+more+"/h")
	}
	if stale > 0 {
		parts = append(parts, paint(faint, fmt.Sprintf("%d stale", stale)))
	}
	if !m.daemon.Owned() {
		parts = append(parts, paint(faint, "no token: read-only"))
	}
	return parts
}

// foot ends with the field, if one is open, and the keys.
func (m *model) foot() (lines []string) {
	if m.notice.text != "" {
		style := strong
		if m.notice.failed {
			style = bad
		}
		lines = wrap(style, m.notice.text, m.width)
		lines = lines[:min(len(lines), max(m.height-4, 1))]
	}
	if m.typing != nothing {
		input, _ := m.input()
		lines = append(lines, input)
	} else if filter := m.filter.String(); filter != "" && m.page == listPage {
		lines = append(lines, paint(faint, fmt.Sprintf("%d of %d match ", len(m.agents), len(m.Instances)))+paint(strong, filter))
	}
	var keys []string
	for _, b := range m.offered() {
		keys = append(keys, paint(strong, b.key)+" "+paint(faint, b.does))
	}
	return append(lines, fitting(keys, "  ", m.width))
}

func (m *model) input() (line string, cursor int) {
	label := "Filter: "
	if m.typing == aHint {
		label = "Hint: "
	}
	text, cursor := m.field().view(m.width - len(label))
	return paint(strong, label) + text, len(label) + cursor
}

// text is all of a page that scrolls, and how many of its lines show at once.
func (m *model) text() (lines []string, room int) {
	room = max(m.height-len(m.head())-len(m.foot()), 0)
	if m.page == helpPage {
		lines = help(m.width)
	} else if a, running := m.current(); running {
		lines = a.detail(m.now, m.width)
	} else {
		lines = wrap(normal, m.selected+" has exited. `amp sessions` has its history.", m.width)
	}
	if len(lines) > room && room > 1 {
		room-- // For the line that tells of the rest.
	}
	return lines, room
}

func (m *model) scrolled() []string {
	lines, room := m.text()
	if len(lines) <= room {
		return lines
	}
	first := min(m.scroll, len(lines)-room)
	return append(lines[first:first+room], position(first, room, len(lines)))
}

func position(first, shown, all int) string {
	return paint(faint, fmt.Sprintf("── %d-%d of %d", first+1, first+shown, all))
}

func help(width int) (lines []string) {
	for _, b := range bindings {
		lines = append(lines, labelled(strong, b.key, normal, b.does, width)...)
	}
	lines = append(lines, "")
	for _, b := range []binding{
		{"!", "Waits for you, has failed, or loops"},
		{"?", "A guess"},
		{"-", "Unknown, or none"},
		{"+", "At least this much: some calls have no price or no usage"},
		{"COST", "An estimate at API prices, since the agent started"},
		{"BURN", "Its rate over the last ten minutes"},
		{"SUB", "Subagents at work"},
	} {
		lines = append(lines, labelled(strong, b.key, normal, b.does, width)...)
	}
	return lines
}
